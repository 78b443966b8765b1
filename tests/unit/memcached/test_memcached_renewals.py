"""What a run that only renews does to a set, and what a saved plan leaves to the next run."""

import pytest

from tests.support.memcached_plans import (
    BUNDLE,
    CA,
    CLIENT,
    SERVER,
    cert_manager_issues,
    instance,
    own_certificate,
    pods_still_rolling,
)
from tests.support.plan_tables import ABSENT, Row, deleted, edited, exists, later, ran, table
from tests.support.renewal_plans import Set, in_full, maintaining, plan_saved, with_planned
from tests.unit.memcached.test_memcached_certificate_plans import MUTUAL, NAMES, OWN, REISSUED, ROLL, ROLLING, TLS, tls

DUE = [ran(**TLS), later(days=61)]
ISSUER = tls(issuer="ca")
ISSUED = [exists("Issuer ca"), ran(**ISSUER), cert_manager_issues(), ran(**ISSUER)]
OPERATED = {"backend": "operator"} | instance(plain_port=True)
AS_OF_AN_EARLIER_RELEASE = edited(BUNDLE, {"metadata": {"annotations": {"berth.infra/timings": None}}})
EDITS = {
    "more replicas": TLS | instance(replicas=3),
    "another instance": TLS | {"instances": {"b": {}}},
    "a verify mode": TLS | MUTUAL,
    "other names": tls(cluster_domain="k8s.test"),
    "a shorter lifetime": tls(duration="30d", ca_duration="60d"),
    "a longer lifetime": tls(duration="300d", ca_duration="9000d"),
    "an earlier renewal": tls(renew_before="89d"),
    "a later renewal": tls(renew_before="1d"),
    "an issuer": ISSUER,
    "no TLS": {},
    "another backend": TLS | OPERATED,
    "a removal": ABSENT,
}


def check(row):
    Set(by_role=True).check(row)


@pytest.mark.parametrize("stored", [[], [AS_OF_AN_EARLIER_RELEASE]], ids=["with timings", "without"])
@pytest.mark.parametrize("task", EDITS.values(), ids=list(EDITS))
def test_no_edit_is_applied_with_or_without_a_renewal(task, stored):
    scene = Set(by_role=True)
    scene.check(Row(given=[ran(**TLS), *stored, later(days=59), maintaining], task=task))
    pods = scene.fact("StatefulSet a: spec template spec")
    then = {
        "server names": NAMES,
        "certificates_expire_at": "2030-06-01T00:00:00Z",
        "StatefulSet a: spec replicas": 1,
        "StatefulSet a: spec template spec": pods,
    }
    scene.check(Row(given=[later(days=2)], task=task, writes=REISSUED, outcome=ROLLING, then=then))


MAINTAINED = {
    "nothing is made": Row(given=[maintaining], task=TLS, outcome="absent"),
    "a set without TLS has nothing to renew": Row(given=[ran(), later(days=900), maintaining], task=TLS),
    "the applied renew_before counts": Row(
        given=[ran(**tls(renew_before="80d")), later(days=11), maintaining], writes=REISSUED, outcome=ROLLING
    ),
    "so does a lifetime that was applied after the certificate was made": Row(
        given=[ran(**TLS), ran(**tls(duration="120d")), later(days=51), maintaining],
        writes=REISSUED,
        outcome=ROLLING,
        then={"certificates_expire_at": "2030-06-21T00:00:00Z"},
    ),
    "the clients' certificate too": Row(
        given=[ran(**TLS, **MUTUAL), later(days=61), maintaining],
        writes=[f"update {SERVER}", f"update {CLIENT}", ROLL],
        outcome=ROLLING,
    ),
    "infra-operator rolls its own pods": Row(
        given=[ran(**TLS, **OPERATED), later(days=61), maintaining], writes=[f"update {SERVER}"]
    ),
    "pods pick up what cert-manager has renewed": Row(
        given=[*ISSUED, cert_manager_issues(), maintaining], writes=[ROLL], outcome=ROLLING
    ),
    "and its new CA is trusted": Row(
        given=[*ISSUED, cert_manager_issues(ca="second"), maintaining],
        writes=[f"update {BUNDLE}", ROLL],
        outcome=ROLLING,
        then={"ca_rotation": "retiring"},
    ),
    "pods pick up the user's own": Row(
        given=[own_certificate("Secret mine"), ran(**OWN), own_certificate("Secret mine"), maintaining],
        writes=[ROLL],
        outcome=ROLLING,
    ),
    "but do not roll onto a missing Secret": Row(
        given=[own_certificate("Secret mine"), ran(**OWN), deleted("Secret mine"), maintaining]
    ),
    "a deleted certificate is not made again": Row(given=[ran(**TLS), deleted(SERVER), maintaining]),
    "nor is a deleted CA": Row(given=[ran(**TLS), deleted(CA), maintaining]),
    "which fails once it is needed": Row(given=[*DUE, deleted(CA), maintaining], outcome="failed: RenewalBlocked"),
    "a certificate that someone replaced is neither renewed nor served": Row(
        given=[ran(**TLS), own_certificate(SERVER), maintaining], outcome="failed: RenewalBlocked"
    ),
    "a full run finds nothing left to do": Row(given=[*DUE, maintaining, ran(), in_full], task=TLS),
}


@table(MAINTAINED)
def test_a_run_that_only_renews(row):
    check(row)


def test_a_change_of_ca_goes_through_its_steps_as_in_full_runs():
    applied = tls(ca_overlap="72h") | MUTUAL
    full, maintained = Set(by_role=True), Set(by_role=True)
    phases = []
    for scene in (full, maintained):
        scene.run_earlier(applied)
    for days in (580, 21, 2, 2, 2, 2):
        later(days=days)(full)
        full.run_earlier(applied)
        later(days=days)(maintained)
        maintaining(maintained)
        maintained.run_earlier(tls(ca_overlap="0"))
        assert sorted(map(maintained.describe, maintained.log)) == sorted(map(full.describe, full.log))
        phases.append(maintained.fact("ca_rotation"))
        maintained.check(Row(given=[in_full], task=applied))
    assert phases == [None, "trusting", "trusting", "retiring", "retiring", None]
    assert (maintained.trusted_cas, maintained.ca_keys) == (["signer"], ["tls.key"])


TRUSTING = [ran(**TLS), later(days=601), ran(**TLS)]
PLANNED = {
    "a renewal that falls due afterwards waits": Row(
        given=[ran(**TLS), later(days=59), plan_saved, later(days=2)], task=TLS
    ),
    "a planned one is made, and lasts from now": Row(
        given=[*DUE, plan_saved, later(days=2)],
        task=TLS,
        writes=REISSUED,
        outcome=ROLLING,
        then={"certificates_expire_at": "2030-06-03T00:00:00Z"},
    ),
    "a plan from the future orders none": Row(given=[*DUE, plan_saved, later(days=-60)], task=TLS),
    "a new CA waits too": Row(given=[ran(**TLS), later(days=599), ran(**TLS), plan_saved, later(days=2)], task=TLS),
    "as does its next step": Row(given=[*TRUSTING, plan_saved, later(days=2)], task=TLS),
    "also if only rolling pods had held it up": Row(
        given=[*TRUSTING, later(days=2), plan_saved, with_planned(ca_rotation="trusting")], task=TLS
    ),
    "a planned step waits for the pods all the same": Row(
        given=[*TRUSTING, later(days=2), plan_saved, with_planned(ca_rotation="retiring"), pods_still_rolling],
        task=TLS,
        outcome=ROLLING,
    ),
    "pods do not roll for what cert-manager renews afterwards": Row(
        given=[*ISSUED, later(days=1), plan_saved, later(days=1), cert_manager_issues()], task=ISSUER
    ),
    "but for what it renewed before": Row(
        given=[*ISSUED, later(days=1), cert_manager_issues(), plan_saved, later(days=1)],
        task=ISSUER,
        writes=[ROLL],
        outcome=ROLLING,
    ),
}


@table(PLANNED)
def test_a_saved_plan(row):
    check(row)
