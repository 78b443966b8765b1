"""A tenant's NetBox records know its management cluster. The lab's tenant `a` plays the wrong one."""

import re

import pytest

from ansible_collections.berth.infra.plugins.module_utils._ingress import definitions as ingress
from tests.support.fleet import serve
from tests.support.netbox import MODULES
from tests.support.proxy import Proxy

NO_CLUSTER = {"kubeconfig": None}


@pytest.fixture
def other(lab):
    return {"kubeconfig": lab.tenants["a"].config()}


def uid(cluster, namespace):
    return cluster.get(f"/api/v1/namespaces/{namespace}")["metadata"]["uid"]


def homes(fleet, namespace):
    return [(re.search(r"home=(\S+)", row["comments"]) or [0, None])[1] for row in fleet.rows(namespace)]


def forget_homes(fleet, namespace):
    """Leave the records as a release that stored no home did."""
    for row in fleet.rows(namespace):
        path = row["url"].partition("/api/")[2]
        fleet.lab.netbox.patch(path, {"comments": re.sub(r" home=\S+", "", row["comments"])})


def test_the_first_run_stores_the_home_and_another_cluster_or_none_is_refused(fleet, lab, management, other):
    acme = fleet.add_small("acme")
    assert fleet.serve(acme)["status"] == "ready"
    assert homes(fleet, acme) == [f"{uid(management, 'kube-system')}/{uid(management, acme)}"]
    before = fleet.state(acme)
    assert not fleet.serve(acme)["changed"]

    refusals = [
        fleet.serve(acme, via=other),
        fleet.serve(acme, via=other, check=True),
        fleet.remove(acme, via=other),
        fleet.remove(acme, via=other, offboard_force=True),
        fleet.remove(acme, via=other, skip=["netbox"]),
        fleet.remove(acme, via=other, listed=False),
        fleet.remove(acme, via=NO_CLUSTER),
        fleet.remove(acme, via=NO_CLUSTER, listed=False),
    ]
    for result in refusals:
        assert (result["failed"], result["changed"], result["reason"]) == (True, False, "WrongCluster"), result
        assert "tenant_move" in result["msg"] and uid(management, "kube-system") in result["msg"]
    assert fleet.state(acme) == before
    assert lab.tenants["a"].get(f"/api/v1/namespaces/{acme}") is None


def test_a_move_takes_every_record_along(fleet, lab, other):
    acme = fleet.add_small("acme")
    fleet.hosts[acme]["tenant_netbox_addresses"]["dropped"] = {"parent_prefix": fleet.parents["address"]}
    address = fleet.serve(acme)["netbox_addresses"]["api"]["address"]
    del fleet.hosts[acme]["tenant_netbox_addresses"]["dropped"]

    before = fleet.state(acme)
    preview = fleet.serve(acme, via=other, tenant_move=True, check=True)
    assert (preview["status"], preview["changed"], fleet.state(acme)) == ("ready", True, before)
    assert fleet.serve(acme, via=other, tenant_move=True)["netbox_addresses"]["api"]["address"] == address
    assert homes(fleet, acme) == [f"{uid(lab.tenants['a'], 'kube-system')}/{uid(lab.tenants['a'], acme)}"] * 2
    assert not fleet.serve(acme, via=other)["changed"]
    assert fleet.remove(acme)["reason"] == "WrongCluster"
    assert fleet.remove(acme, listed=False, tenant_move=True)["status"] == "absent"
    assert fleet.records(acme) == {}


def test_two_clusters_with_a_tenant_of_one_name_each_keep_to_their_own(fleet, other):
    acme = fleet.add_small("acme")
    theirs = {
        acme: fleet.hosts[acme] | {"tenant_netbox_addresses": {"vip": {"parent_prefix": fleet.parents["address"]}}}
    }
    fleet.serve(acme)
    # An earlier release served the other cluster.
    serve(theirs, fleet.connection(**other), skip=["netbox"])
    claim = {"name": "vip", "namespace": acme, "part_of": acme, "parent_prefix": fleet.parents["address"]}
    vip = MODULES["address"].execute(claim | fleet.netbox_connection)["address"]

    assert serve(theirs, fleet.connection(**other))[acme]["netbox_addresses"]["vip"]["address"] == vip
    assert len(set(homes(fleet, acme))) == 2
    assert not fleet.serve(acme)["changed"]
    result = fleet.remove(acme, listed=False)
    assert result["status"] == "absent" and "another cluster" in result["warnings"][0]
    assert list(fleet.records(acme).values()) == [vip]
    assert fleet.remove(acme)["reason"] == "WrongCluster"


def test_a_record_with_no_home_gets_one_only_where_the_tenants_objects_are(fleet, management, other):
    acme = fleet.add_small("acme")
    fleet.serve(acme)
    stored = homes(fleet, acme)
    forget_homes(fleet, acme)
    for via, listed in ((other, True), (other, False), (NO_CLUSTER, False)):
        assert fleet.remove(acme, via=via, listed=listed)["reason"] == "WrongCluster"
    result = fleet.serve(acme, via=other, skip=["ingress"])
    assert result["status"] == "ready" and "nothing in this cluster" in result["warnings"][0]
    dropped = fleet.serve(acme, via=other, skip=["ingress"], tenant_netbox_addresses={"api": {"state": "absent"}})
    assert dropped["reason"] == "WrongCluster"
    assert homes(fleet, acme) == [None]
    assert fleet.serve(acme)["changed"] and homes(fleet, acme) == stored


def test_a_tenant_with_no_cluster_section_needs_no_cluster(fleet):
    acme, legacy = fleet.add_small("acme", tenant_ingress=""), fleet.add_small("legacy", tenant_ingress={})
    for name in (acme, legacy):
        assert fleet.serve(name, via=NO_CLUSTER)["status"] == "ready"
    assert homes(fleet, acme) == ["none"]
    assert fleet.remove(acme, via=NO_CLUSTER, listed=False)["status"] == "absent"
    forget_homes(fleet, legacy)
    assert fleet.remove(legacy, via=NO_CLUSTER, listed=False)["reason"] == "WrongCluster"
    assert fleet.remove(legacy, via=NO_CLUSTER)["status"] == "absent"
    assert fleet.records(acme) == fleet.records(legacy) == {}


def test_what_an_offboarding_leaves_has_no_home_and_can_come_back_elsewhere(fleet, other):
    acme, globex = fleet.add_small("acme"), fleet.add_small("globex")
    address = fleet.serve(acme)["netbox_addresses"]["api"]["address"]
    fleet.hosts[acme]["tenant_netbox_addresses"]["api"]["preserve_in_netbox"] = True
    fleet.serve(globex)
    assert fleet.remove(acme)["status"] == "absent"
    assert fleet.remove(globex, skip=["netbox"])["reason"] == "StageNotSelected"
    assert homes(fleet, acme) == homes(fleet, globex) == ["none"]
    assert fleet.serve(acme, via=other)["netbox_addresses"]["api"]["address"] == address
    assert fleet.remove(acme)["reason"] == "WrongCluster"
    assert fleet.remove(globex, via=NO_CLUSTER, listed=False)["status"] == "absent"


def test_with_netbox_down_only_a_cluster_that_has_the_tenant_is_served(fleet, lab, management):
    known, new = fleet.add_small("known"), fleet.add_small("new")
    fleet.serve(known)
    fleet.hosts[known]["tenant_ingress"]["labels"] = {"tier": "gold"}
    with Proxy(lab.netbox, before=lambda request: 503) as down:
        results = serve(fleet.hosts, fleet.connection(netbox_url=down.url, request_timeout=5))
        assert results[known]["ingress"]["changed"] and results[known]["netbox_addresses"]["api"]["status"] == "failed"
        assert "--skip-tags netbox" in results[new]["msg"] and fleet.objects(new) == {}
        assert fleet.serve(new, via={"netbox_url": down.url}, skip=["netbox"])["status"] == "ready"


def test_with_the_cluster_down_claims_are_served_but_not_released(fleet, management):
    acme = fleet.add_small("acme")
    fleet.serve(acme)
    fleet.hosts[acme]["tenant_netbox_addresses"] = {
        "api": {"state": "absent"},
        "new": {"parent_prefix": fleet.parents["address"]},
    }
    with Proxy(management, before=lambda request: 503) as down:
        claims = fleet.serve(acme, via={"kubeconfig": down.kubeconfig, "request_timeout": 20})["netbox_addresses"]
    assert (claims["api"]["status"], claims["new"]["status"]) == ("failed", "ready")
    first, second = homes(fleet, acme)
    assert first == second


def test_an_account_confined_to_the_namespace_knows_the_home_by_it(fleet, management, unique):
    acme = fleet.add_small("acme")
    fleet.serve(acme)
    config = management.account(unique, [])
    subject = management.get(f"/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/lab-account-{unique}")["subjects"]
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "berth"}
    binding = {"metadata": {"name": "berth"}, "roleRef": role, "subjects": subject}
    management.post(f"/apis/rbac.authorization.k8s.io/v1/namespaces/{acme}/rolebindings", binding)
    result = fleet.serve(acme, via={"kubeconfig": config})
    assert (result["status"], result["changed"]) == ("ready", False), result
    blind = management.account(f"{unique}-blind", list(ingress.RULES))
    result = fleet.serve(acme, via={"kubeconfig": blind})
    assert result["status"] == "ready" and any("home was not checked" in warning for warning in result["warnings"])
    forget_homes(fleet, acme)
    assert fleet.serve(acme, via={"kubeconfig": config})["changed"]
    assert homes(fleet, acme) == [f"/{uid(management, acme)}"]


def test_an_edited_namespace_is_refused_until_the_inventory_says_what_is_meant(fleet, management):
    acme, bare = fleet.add_small("acme"), fleet.add_small("bare", tenant_netbox_addresses={})
    address = fleet.serve(acme)["netbox_addresses"]["api"]["address"]
    fleet.serve(bare)
    moved = f"{acme}-new"
    result = fleet.serve(acme, tenant_namespace=moved)
    assert (result["reason"], result["changed"]) == ("ClaimChanged", False) and "on_change: keep" in result["msg"]
    assert fleet.serve(bare, tenant_namespace=moved)["reason"] == "NamespaceChanged"
    only_cache = {"skip": ["ingress"], "tenant_memcached": {"instances": {"sessions": {}}}}
    assert fleet.serve(bare, tenant_namespace=moved, **only_cache)["reason"] == "NamespaceChanged"
    assert management.get(f"/api/v1/namespaces/{moved}") is None

    claim = fleet.hosts[acme]["tenant_netbox_addresses"]["api"]
    claim["on_change"] = "keep"
    fleet.hosts[acme]["tenant_ingress"]["namespace"] = acme
    assert fleet.serve(acme, tenant_namespace=moved)["netbox_addresses"]["api"]["address"] == address
    assert (fleet.records(acme), list(fleet.records(moved).values())) == ({}, [address])
    claim["on_change"] = "replace"
    replaced = fleet.serve(acme)["netbox_addresses"]["api"]["address"]
    assert replaced != address and (list(fleet.records(acme).values()), fleet.records(moved)) == ([replaced], {})
    management.remove_namespace(moved)
