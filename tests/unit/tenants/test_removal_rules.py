"""How far an offboarding gets with its tags, what holds a namespace, and the settings' forms."""

from datetime import timedelta

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import Kind
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._tenants import contents, fleet
from ansible_collections.berth.infra.plugins.module_utils._tenants.offboarding import offboard
from ansible_collections.berth.infra.plugins.module_utils._tenants.sections import SECTIONS, STAGES

CLUSTER_SIDE = ["argocd", "memcached", "ingress", "pool_claims", "pools"]
ALL = [*CLUSTER_SIDE, "netbox_addresses", "netbox_ranges", "netbox_prefixes"]


@pytest.mark.parametrize(
    ("stages", "keys"),
    [
        (STAGES, ALL),
        (["offboard"], ALL),
        (set(STAGES) - {"netbox"}, CLUSTER_SIDE),
        (set(STAGES) - {"ingress"}, ["argocd", "memcached"]),
        (["offboard", "netbox"], []),
        (set(STAGES) - {"offboard"}, []),
    ],
)
def test_an_offboarding_stops_at_the_first_stage_that_is_left_out(stages, keys):
    assert [section.key for section in offboard.reached(stages) if section.key in ALL] == keys


def test_every_section_is_removed_and_none_of_the_cluster_after_one_of_netbox():
    order = offboard.reached(STAGES)
    assert sorted(order, key=SECTIONS.index) == list(SECTIONS)
    assert order == sorted(order, key=lambda section: not section.in_cluster)


def controlled_by(api_version, kind):
    return {"ownerReferences": [{"apiVersion": api_version, "kind": kind, "controller": True}]}


@pytest.mark.parametrize(
    ("plural", "metadata", "dispensable"),
    [
        ("secrets", {}, False),
        ("secrets", {"deletionTimestamp": "2026-01-01T00:00:00Z"}, True),
        ("pods", controlled_by("apps/v1", "StatefulSet"), True),
        ("secrets", controlled_by("external-secrets.io/v1", "ClusterExternalSecret"), False),
        ("persistentvolumeclaims", controlled_by("example.test/v1", "StatefulSet"), False),
        ("configmaps", {"name": "kube-root-ca.crt"}, True),
        ("secrets", {"name": "kube-root-ca.crt"}, False),
        ("rolebindings", {"name": "system:image-pullers"}, True),
        ("secrets", {"annotations": {"kubernetes.io/service-account.name": "builder"}}, True),
        ("secrets", {"annotations": {"kubernetes.io/service-account.name": "ci"}}, False),
        ("clusterserviceversions", {"labels": {"olm.copiedFrom": "operators"}}, True),
    ],
)
def test_what_does_not_hold_a_namespace(plural, metadata, dispensable):
    obj = {"metadata": {"name": "thing"} | metadata}
    assert contents.is_dispensable(Kind("", "v1", plural, ""), obj, {("apps", "StatefulSet")}) is dispensable


def read(**variables):
    claims = {"tenant_netbox_addresses": {"api": {"parent_prefix": "10.0.0.0/24"}}}
    return fleet.gather([("acme", claims | variables)], Mode())[0]


@pytest.mark.parametrize(
    ("text", "hold"),
    [("14d", timedelta(days=14)), (" 1h30m ", timedelta(minutes=90)), ("none", None), (0, None), ("", None)],
)
def test_the_tenants_hold_is_its_claims_default(text, hold):
    assert [claim.release_after for claim in read(tenant_release_after=text).claims] == [hold]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"tenant_release_after": 14}, "tenant_release_after '14' is not a duration"),
        ({"tenant_release_after": "2 weeks", "tenant_state": "absent"}, "is not a duration"),
        ({"tenant_move": "maybe"}, "tenant_move must be true or false"),
        ({"offboard_force": "maybe"}, "offboard_force must be true or false"),
        ({"tenant_connection": {"request_timeout": 86400}}, "use at most 600"),
        ({"tenant_pool_claims": {"a": {"pool": "p", "wait_timeout": 10**9}}}, "use at most 3600"),
    ],
)
def test_a_bad_setting_fails_the_tenant(variables, message):
    result = read(**variables).result()
    assert result["reason"] == "InvalidInput" and message in result["msg"]


def test_a_broken_section_does_not_keep_a_tenant_from_leaving_but_still_shows_that_it_has_a_cluster():
    record = read(tenant_state="absent", tenant_pools="[not, a, mapping]")
    assert (record.status, record.tenant.uses_cluster) == ("absent", True)
