"""What a run that only renews does to a registration, and what a saved plan leaves to the next run."""

import pytest

from tests.support.argocd_plans import ACCOUNT, ELSEWHERE, SERVER, TOKEN, at, no_token_controller, target_rejects_tokens
from tests.support.plan_tables import ABSENT, Row, deleted, edited, later, ran, table
from tests.support.renewal_plans import Registration, in_full, maintaining, plan_saved
from tests.unit.argocd import test_registration_plans as registration

DAY = {"token_lifetime": 86400}
DUE = [ran(**DAY), later(hours=13)]
RENEWED = {"token_expires_at": "2030-01-02T13:00:00Z", "entry": {"name": "acme", "server": SERVER}, "labels": {}}
EDITS = {
    "a label": DAY | {"labels": {"tier": "gold"}},
    "a project and a shard": DAY | {"project": "shops", "shard": 2},
    "fewer rights": DAY | {"namespaces": ["apps"]},
    "another lifetime": {"token_lifetime": 600},
    "no lifetime": {},
    "another system namespace": DAY | {"system_namespace": "other"},
    "a rotation": DAY | {"rotate_token": True},
    "another server": DAY | at(ELSEWHERE),
    "a proxy": DAY | at(SERVER, **{"proxy-url": "http://proxy.example.test"}),
    "a removal without a kubeconfig": ABSENT | {"cluster_kubeconfig": None},
}


def token_secret_deleted(scene):
    [name] = [name for name in scene.target.objects if name.startswith("Secret ")]
    scene.target.remove(name)


MAINTAINED = {
    "nothing is made": Row(given=[maintaining], outcome="absent"),
    "a long-lived token is never due": Row(given=[ran(), later(days=900), maintaining]),
    "a token that had to be requested is renewed for a year": Row(
        given=[no_token_controller, ran(), later(days=200), maintaining],
        writes=["update entry"],
        then={"token_expires_at": "2031-07-20T00:00:00Z"},
    ),
    "an expired one too": Row(given=[ran(**DAY), later(days=9), maintaining], writes=["update entry"]),
    "lost rights are not repaired": Row(
        given=[*DUE, deleted(registration.ROLE), maintaining], writes=["update entry"], then=RENEWED
    ),
    "a revoked token is not replaced": Row(
        given=[*DUE, token_secret_deleted, maintaining],
        outcome="failed: RenewalBlocked",
        then={"token_expires_at": "2030-01-02T00:00:00Z"},
    ),
    "nor is a deleted account": Row(given=[*DUE, deleted(ACCOUNT), maintaining], outcome="failed: RenewalBlocked"),
    "a token that the target refuses is not stored": Row(
        given=[*DUE, target_rejects_tokens, maintaining], outcome="failed: RenewalBlocked"
    ),
    "no way into the cluster is left": Row(
        given=[ran(**DAY, namespaces=["apps"]), later(hours=13), maintaining],
        task=at(ELSEWHERE),
        outcome="failed: RenewalBlocked",
    ),
    "a full run finds nothing left to do": Row(given=[*DUE, maintaining, ran(), in_full], task=DAY),
}


@table(MAINTAINED)
def test_a_run_that_only_renews(row):
    Registration().check(row)


@pytest.mark.parametrize("task", EDITS.values(), ids=list(EDITS))
def test_no_edit_is_applied_with_or_without_a_renewal(task):
    scene = Registration()
    scene.check(Row(given=[ran(**DAY), later(hours=11), maintaining], task=task))
    route = scene.config | {"bearerToken": None}
    scene.check(Row(given=[later(hours=2)], task=task, writes=["update entry"], then=RENEWED))
    assert scene.config | {"bearerToken": None} == route


ROTATE = {"rotate_token": True}
PLANNED = {
    "a renewal that falls due afterwards waits": Row(
        given=[ran(**DAY), later(hours=11), plan_saved, later(hours=2)], task=DAY
    ),
    "an edit does not bring it along": Row(
        given=[ran(**DAY), later(hours=11), plan_saved, later(hours=2)],
        task=DAY | {"labels": {"tier": "gold"}},
        writes=["annotate entry"],
        then={"token_expires_at": "2030-01-02T00:00:00Z"},
    ),
    "a planned one is made": Row(
        given=[*DUE, plan_saved, later(hours=2)],
        task=DAY,
        writes=["annotate entry", "update entry"],
        then={"token_expires_at": "2030-01-02T15:00:00Z"},
    ),
    "a plan from the future orders none": Row(given=[ran(**DAY), later(days=9), plan_saved, later(days=-9)], task=DAY),
    "a planned rotation is made": Row(
        given=[ran(), edited(TOKEN, {"metadata": {"creationTimestamp": "2030-01-01T00:00:00Z"}}), plan_saved],
        task=ROTATE,
        writes=registration.replaced(TOKEN, registration.token(2)),
    ),
    "but not again": Row(
        given=[
            ran(),
            edited(TOKEN, {"metadata": {"creationTimestamp": "2030-01-01T00:05:00Z"}}),
            plan_saved,
            later(hours=1),
        ],
        task=ROTATE,
    ),
}


@table(PLANNED)
def test_a_saved_plan(row):
    Registration().check(row)
