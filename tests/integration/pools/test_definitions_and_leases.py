"""On a cluster with Berth's compact definitions: clusterctl's labels, kinds that go missing, and whose Lease counts."""

from contextlib import contextmanager
from datetime import timedelta

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core import clock
from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError
from ansible_collections.berth.infra.plugins.module_utils._core.kube import leaders, lease
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import CRD, LEASE
from ansible_collections.berth.infra.plugins.module_utils._installation import definitions
from ansible_collections.berth.infra.plugins.module_utils._pools.definitions import DEFINITIONS, RULES
from ansible_collections.berth.infra.plugins.module_utils._pools.serve import claims
from tests.support import eventually
from tests.support.installed import install_definitions
from tests.support.pools import GROUP, PLURALS, Yard, ips, named, ok, provider_lease
from tests.support.proxy import Proxy

CLAIM, ADDRESS, POOL = "IPAddressClaim", "IPAddress", "InClusterIPPool"
CLUSTERCTL = "clusterctl.cluster.x-k8s.io"
PROVIDER_LEASE = f"7bb7acb4.{GROUP}"
FUTURE = {"renewTime": "9999-12-31T23:59:59.000000Z"}


@pytest.fixture(scope="module")
def scratch(lab):
    with lab.scratch_cluster(controllers=False) as cluster:
        install_definitions(cluster, DEFINITIONS)
        yield cluster, cluster.account("pools", list(RULES))


@pytest.fixture
def yard(scratch, monkeypatch):
    monkeypatch.setattr(claims, "PROVIDER_PATIENCE", 0)
    made = Yard(*scratch)
    ok(made.pool())
    return made


def definition_path(kind):
    return f"{CRD.path()}/{PLURALS[kind]}.{GROUP}"


def labels_of(obj):
    return obj["metadata"].get("labels", {})


def move(source, target, foreign=()):
    """Copy what clusterctl move would: labelled objects and all under a labelled hierarchy, each after its owners.

    The definitions of the ``foreign`` kinds count as Cluster API's own, which have no label that forces a move.
    """
    uids, hierarchy = {}, set()
    for kind in (POOL, CLAIM, ADDRESS):
        of_kind = {CLUSTERCTL: ""} if kind in foreign else labels_of(source.cluster.get(definition_path(kind)))
        for name, obj in source.all(kind).items() if CLUSTERCTL in of_kind else ():
            metadata, labels = obj["metadata"], of_kind | labels_of(obj)
            owners = metadata.get("ownerReferences", [])
            if f"{CLUSTERCTL}/move-hierarchy" in labels or any(owner["uid"] in hierarchy for owner in owners):
                hierarchy.add(metadata["uid"])
            wanted = metadata["uid"] in hierarchy or f"{CLUSTERCTL}/move" in labels
            if wanted and all(owner["uid"] in uids for owner in owners):
                kept = {key: metadata.get(key) for key in ("labels", "annotations", "finalizers")}
                kept["ownerReferences"] = [owner | {"uid": uids[owner["uid"]]} for owner in owners]
                uids[metadata["uid"]] = target.make(kind, name, obj["spec"], **kept)["metadata"]["uid"]


@pytest.mark.parametrize("foreign", [(), (CLAIM, ADDRESS)])
def test_after_a_move_no_live_address_is_dealt_again(yard, foreign):
    ok(yard.claim(claims=named(2)))
    yard.make_address("reserved", "10.30.0.4", labels={f"{CLUSTERCTL}/move": ""} if foreign else {})
    target = yard.neighbour()
    move(yard, target, foreign)
    ok(target.pool())
    moved = ok(target.claim(claims=[{"name": "new"}, *named(2)]))
    assert ips(moved) == ["10.30.0.5", "10.30.0.2", "10.30.0.3"] and "warnings" not in moved
    assert target.get(CLAIM, "c0")["status"]["addressRef"] == {"name": "c0"}


def test_setup_labels_its_own_older_definitions_and_no_others(yard):
    older, replaced, foreign = POOL, "GlobalInClusterIPPool", "GlobalInClusterPrefixPool"
    cluster, unlabelled = yard.cluster, {CLUSTERCTL: None, f"{CLUSTERCTL}/move-hierarchy": None}
    before = cluster.patch(definition_path(older), {"metadata": {"labels": unlabelled}})
    cluster.patch(definition_path(foreign), {"metadata": {"labels": None}})
    (version,) = cluster.get(definition_path(replaced))["spec"]["versions"]
    version["schema"]["openAPIV3Schema"]["properties"] = {"spec": {"type": "object"}}
    cluster.patch(definition_path(replaced), {"metadata": {"labels": unlabelled}, "spec": {"versions": [version]}})

    def setup():
        outcomes = definitions.install(yard.context(kubeconfig=cluster.config()), DEFINITIONS)
        return [change.title.split()[1] for outcome in outcomes for change in outcome.changes]

    assert (setup(), setup()) == ([f"{PLURALS[older]}.{GROUP}"], [])
    after = cluster.get(definition_path(older))
    assert after["spec"] == before["spec"] and labels_of(after).keys() - labels_of(before).keys() == unlabelled.keys()


@contextmanager
def unserved(yard, kind):
    def serve(served):
        versions = yard.cluster.get(definition_path(kind))["spec"]["versions"]
        yard.cluster.patch(definition_path(kind), {"spec": {"versions": [v | {"served": served} for v in versions]}})
        eventually(lambda: is_announced() == served == (yard.cluster.get(yard.path(kind)) is not None))

    def is_announced():
        root = yard.path(kind).partition("/namespaces")[0]
        return any(resource["kind"] == kind for resource in yard.cluster.get(root)["resources"])

    serve(False)
    try:
        yield
    finally:
        serve(True)


@pytest.mark.parametrize("kind", [CLAIM, ADDRESS, POOL])
def test_nothing_is_released_while_a_kind_is_not_served(yard, kind):
    ok(yard.claim("a"))
    with unserved(yard, kind):
        mark = yard.cluster.mark()
        assert yard.claim("a", state="absent")["reason"] == "KindNotInstalled"
        assert yard.pool(state="absent")["changed"] is False
        assert yard.writes(mark) == []


@pytest.mark.parametrize("skew", [4000, -4000])
def test_the_servers_clock_decides_on_leases_and_grace_periods(yard, monkeypatch, skew):
    ok(yard.pool(reuse_grace_period=3600))
    ok(yard.claim("old"))
    true_time = clock.now
    with provider_lease(yard.cluster):
        monkeypatch.setattr(clock, "now", lambda: true_time() + timedelta(seconds=skew))
        left = yard.claim("new")
    assert left["reason"] == "ProviderRunning" and f"leader holds Lease kube-public/{PROVIDER_LEASE}" in left["msg"]
    assert [yard.claim("old", state="absent")["reason"] for _ in range(2)] == ["GracePeriod"] * 2
    turn = LEASE.ref(yard.namespace, "turn")
    with lease.held(yard.context().kube, turn, seconds=600, wait=0):
        monkeypatch.setattr(clock, "now", true_time)
        with pytest.raises(BerthError, match="still held"), lease.held(yard.context().kube, turn, seconds=1, wait=0):
            pass


@pytest.mark.parametrize(
    ("times", "mark"),
    [(FUTURE, None), ({"leaseDurationSeconds": 2**31 - 1}, None), ({}, "pool"), ({}, "namespace")],
)
def test_a_lease_that_a_tenant_forges_is_not_taken_for_an_original(yard, times, mark):
    forger = yard.neighbour()
    yard.kubeconfig = yard.cluster.config()
    if mark == "pool":
        ok(forger.pool(part_of="acme"))
    if mark == "namespace":
        labels = {"berth.infra/tenant": "acme"}
        yard.cluster.patch(f"/api/v1/namespaces/{forger.namespace}", {"metadata": {"labels": labels}})
    with provider_lease(yard.cluster, forger.namespace, **times):
        served = ok(yard.claim("a"))
        assert served["ip"] == "10.30.0.2" and f"{forger.namespace}/{PROVIDER_LEASE}" in served["warnings"][0]
        with provider_lease(yard.cluster):
            held = leaders.held_leases(yard.context().kube, [PROVIDER_LEASE, "another"])
            believed = [(each.ref, each.holder) for each in held if not each.doubt]
            assert believed == [(LEASE.ref("kube-public", PROVIDER_LEASE), "leader")]


def test_a_lease_in_the_stock_namespace_always_counts(yard):
    stock = "capi-ipam-in-cluster-system"
    yard.cluster.post("/api/v1/namespaces", {"metadata": {"name": stock, "labels": {"berth.infra/tenant": "acme"}}})
    with provider_lease(yard.cluster, stock, **FUTURE):
        assert yard.claim("a")["reason"] == "ProviderRunning"


def test_a_gateways_refusal_does_not_show_that_no_provider_runs(yard):
    with Proxy(yard.cluster, lambda request: 403 if request.path.endswith("/leases") else None) as proxy:
        assert yard.through(proxy).claim("a")["failed"]
    assert yard.held() == {}


@pytest.mark.parametrize(
    "times", [FUTURE, {"leaseDurationSeconds": 2**31 - 1}, {"renewTime": "0000-01-01T00:00:00.000000Z"}]
)
def test_a_lease_with_absurd_times_is_taken_over(yard, times):
    turn = LEASE.ref(yard.namespace, PROVIDER_LEASE)
    with (
        provider_lease(yard.cluster, yard.namespace, **times),
        lease.held(yard.context().kube, turn, seconds=15, wait=0),
    ):
        assert yard.cluster.get(turn.path)["spec"]["holderIdentity"].startswith("berth-")
