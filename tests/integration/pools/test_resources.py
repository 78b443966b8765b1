"""Claims and pools that others made, served by the controllers with exactly the rights that those ask for."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.berth.infra.plugins.module_utils._pools.controllers import CONTROLLERS
from tests.support.pools import GROUP, NODES, PAUSED, Yard, ready_of

CLAIM, POOL = "IPAddressClaim", "InClusterIPPool"


@pytest.fixture(scope="module")
def accounts(management, pool_account):
    return {
        each.versions[0].name: management.account(f"pools-{n}", list(each.rules)) for n, each in enumerate(CONTROLLERS)
    }


@pytest.fixture
def site(management, accounts):
    with Yard(management, accounts[CLAIM]) as yard:
        yard.make(POOL, "nodes", NODES)
        yield yard


@pytest.fixture
def serve_pools(site, accounts):
    return lambda kind=POOL, **args: site.serve(kind, kubeconfig=accounts[kind], **args)


def test_one_pass_serves_a_claim_and_the_next_writes_nothing(site, serve_pools):
    site.make_claim("a")
    site.cluster.patch(site.path(CLAIM, "a/status"), {"status": {"conditions": [{"type": "Theirs"}], "theirs": 1}})
    mark = site.cluster.mark()
    assert site.serve(CLAIM, check=True)["a"].values["ip"] == "10.30.0.2"
    assert serve_pools(check=True)["nodes"].changes
    assert site.writes(mark) == []
    assert site.serve(CLAIM)["a"].values["ip"] == "10.30.0.2"
    assert serve_pools()["nodes"].values["counts"]["used"] == site.counts()["used"] == 1
    claim = site.get(CLAIM, "a")
    assert claim["status"]["theirs"] == 1 and "labels" not in claim["metadata"]
    assert [condition["type"] for condition in claim["status"]["conditions"]] == ["Theirs", "Ready"]
    mark = site.cluster.mark()
    assert (site.serve(CLAIM)["a"].changes, serve_pools()["nodes"].changes, site.writes(mark)) == ((), (), [])


def test_a_broken_resource_says_why_once_and_holds_up_no_other(site, serve_pools):
    site.make(POOL, "broken", {"addresses": ["x"], "prefix": 24})
    site.make(POOL, "full", {"addresses": ["10.30.0.0"], "prefix": 24})
    for pool in ("broken", "full", "missing", "nodes"):
        site.make_claim(pool, pool=pool)
    site.make_claim("clusterless", spec={"clusterName": "gone"})
    site.make_claim("wishful", annotations={"berth.infra/requested-address": "x"})
    ignored = [site.make_claim("theirs", kind="InfobloxIPPool"), site.make(CLAIM, "empty", {})]
    outcomes = site.serve(CLAIM)
    assert {name: (outcome.reason, ready_of(site.get(CLAIM, name))) for name, outcome in outcomes.items()} == {
        "broken": ("PoolInvalid", "PoolNotReady"),
        "full": ("PoolExhausted", "PoolExhausted"),
        "missing": ("PoolNotFound", "PoolNotReady"),
        "clusterless": ("ClusterNotFound", "AllocationFailed"),
        "wishful": ("InvalidInput", "AllocationFailed"),
        "nodes": ("Ready", "Ready"),
        "theirs": ("Ignored", None),
        "empty": ("Ignored", None),
    }
    assert [site.get(CLAIM, "theirs"), site.get(CLAIM, "empty")] == ignored
    assert [outcome.reason for outcome in serve_pools().values()] == ["PoolInvalid", "Ready", "Ready"]
    mark = site.cluster.mark()
    site.serve(CLAIM)
    assert site.writes(mark) == []


def test_a_waiting_claim_goes_on_once_its_pool_is_unpaused_and_has_room(site):
    site.make(POOL, "one", NODES | {"addresses": ["10.30.0.7"]}, annotations={PAUSED: ""})
    site.make_claim("a", pool="one")
    assert site.serve(CLAIM)["a"].reason == "PoolPaused"
    assert site.get(CLAIM, "a")["metadata"]["finalizers"] == [f"{GROUP}/ReleaseAddress"]
    site.edit(POOL, "one", annotations=None)
    site.make_claim("b", pool="one")
    assert [outcome.reason for outcome in site.serve(CLAIM).values()] == ["Ready", "PoolExhausted"]
    site.delete(CLAIM, "a")
    assert [outcome.status for outcome in site.serve(CLAIM).values()] == ["absent", "ready"]
    assert (site.held(), ready_of(site.get(CLAIM, "b"))) == ({"b": "10.30.0.7"}, "Ready")


def test_a_deleted_pool_waits_for_its_addresses_and_skips_the_grace_period(site, serve_pools):
    site.cluster.patch(site.path(POOL, "nodes"), {"spec": {"addressReuseGracePeriodSeconds": 3600}})
    site.make_claim("a")
    serve_pools(), site.serve(CLAIM), site.delete(CLAIM, "a")
    assert site.serve(CLAIM)["a"].reason == "GracePeriod"
    site.delete(POOL, "nodes")
    assert serve_pools()["nodes"].reason == "PoolInUse"
    assert site.serve(CLAIM)["a"].status == serve_pools()["nodes"].status == "absent"
    assert site.all(POOL) == site.all(CLAIM) == site.held() == {}


def test_release_spares_a_namesake_that_is_not_the_claims(site):
    site.make_address("a", "10.30.0.2", pool="other")
    site.make_claim("a")
    assert site.serve(CLAIM)["a"].reason == "AddressConflict"
    site.delete(CLAIM, "a")
    assert site.serve(CLAIM)["a"].status == "absent"
    assert site.held() == {"a": "10.30.0.2"}


def test_an_adopted_address_keeps_its_other_owners(site):
    theirs = site.cluster.post(f"/api/v1/namespaces/{site.namespace}/configmaps", {"metadata": {"name": "owner"}})
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": theirs["metadata"]["uid"]}
    site.make_address("a", "10.30.0.77", ownerReferences=[owner])
    site.make_claim("a")
    assert site.serve(CLAIM)["a"].values["ip"] == "10.30.0.77"
    assert [o["kind"] for o in site.get("IPAddress", "a")["metadata"]["ownerReferences"]] == ["ConfigMap", CLAIM, POOL]


def test_a_prefix_pool_is_counted_in_blocks(site, serve_pools):
    site.make("InClusterPrefixPool", "pods", {"prefixes": ["fd00::/56"]})
    site.make_claim("a", pool="pods", kind="InClusterPrefixPool")
    assert site.serve(CLAIM)["a"].values["address"] == "fd00::/64"
    serve_pools("InClusterPrefixPool")
    assert site.counts("pods", "InClusterPrefixPool") == {"total": 256, "used": 1, "free": 255, "outOfRange": 0}


def test_overlapping_passes_agree(site):
    for index in range(12):
        site.make_claim(f"c{index}")
    with ThreadPoolExecutor(3) as threads:
        passes = list(threads.map(lambda _: site.serve(CLAIM), range(3)))
    held = site.held()
    assert len(set(held.values())) == 12
    assert [{name: outcome.values["ip"] for name, outcome in each.items()} for each in passes] == [held] * 3
