"""Taking over from the in-cluster IPAM provider and handing back. BERTH_PEER_IPAM_PROVIDER names its binary."""

import os
import time
from contextlib import contextmanager

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.modules import reconcile
from tests.lab.processes import Server, flags, free_port
from tests.support import eventually
from tests.support.pools import NODES, Yard, ips, named, ok, provider_lease

BINARY = os.environ.get("BERTH_PEER_IPAM_PROVIDER")
CLAIM, POOL = "IPAddressClaim", "InClusterIPPool"
pytestmark = pytest.mark.skipif(not BINARY, reason="BERTH_PEER_IPAM_PROVIDER is not set")


@pytest.fixture(scope="module")
def scratch(lab, upstream_crds):
    with lab.scratch_cluster(controllers=False) as cluster:
        cluster.install_crds([upstream_crds / "cluster-api", upstream_crds / "ipam-in-cluster"])
        yield cluster


@pytest.fixture
def yard(scratch):
    made = Yard(scratch)
    made.make(POOL, "nodes", NODES | {"excludedAddresses": ["10.30.0.8/30"]})
    return made


@contextmanager
def provider(yard):
    """The real controller, without webhooks. It can elect a leader only inside a pod, so the test holds its Lease."""
    options = {
        "kubeconfig": yard.cluster.lab_kubeconfig,
        "namespace": yard.namespace,
        "webhook-port": 0,
        "diagnostics-address": f"127.0.0.1:{free_port()}",
        "health-probe-bind-address": f"127.0.0.1:{free_port()}",
        "insecure-diagnostics": "true",
    }
    server = Server(yard.cluster.folder, f"provider-{free_port()}").start([BINARY, *flags(options)])
    try:
        server.wait_until(lambda: server.log.read_text().count("Starting workers") >= 5)
        with provider_lease(yard.cluster):
            yield
            server.stop()
    finally:
        server.stop()


def berth(yard):
    args = {
        "kubeconfig": yard.kubeconfig,
        "namespaces": [yard.namespace],
        "kinds": [CLAIM, POOL, "InClusterPrefixPool"],
    }
    return ok(reconcile.MODULE.execute(args, Mode()))


def make_claims(yard, count, stem="c"):
    for claim in named(count, stem):
        yard.make_claim(claim["name"])


def served(yard, count):
    """The addresses, once exactly this many claims are bound and the pool has counted them."""
    eventually(lambda: yard.get(POOL, "nodes").get("status") and yard.counts()["used"] == count, 300, 0.05)
    eventually(lambda: sum("addressRef" in claim.get("status", {}) for claim in yard.all(CLAIM).values()) == count)
    held = yard.held()
    assert len(set(held.values())) == count
    return held


def test_berth_takes_over_without_a_write_and_goes_on(yard):
    yard.make("InClusterPrefixPool", "pods", {"prefixes": ["fd00::/56"], "excludedPrefixes": ["fd00::5"]})
    yard.make(POOL, "huge", {"addresses": ["fd01::/64"], "prefix": 64, "gateway": "fd01::1"})
    with provider(yard):
        make_claims(yard, 50)
        before = served(yard, 50)
        eventually(
            lambda: yard.get("InClusterPrefixPool", "pods").get("status") and yard.get(POOL, "huge").get("status")
        )
    mark = yard.cluster.mark()
    assert berth(yard)["changed"] is False
    assert (yard.writes(mark), yard.held()) == ([], before)
    yard.delete(CLAIM, "c0")
    berth(yard)
    make_claims(yard, 1, "new")
    berth(yard)
    assert served(yard, 50) == {"new0": before.pop("c0"), **before}


def test_the_provider_takes_over_from_berth_and_goes_on(yard):
    make_claims(yard, 25)
    berth(yard)
    ok(yard.claim(claims=named(25, "direct")))
    before, objects = served(yard, 50), yard.all("IPAddress")
    with provider(yard):
        make_claims(yard, 1, "new")
        assert served(yard, 51).items() >= before.items()
        assert {name: yard.all("IPAddress")[name] for name in ("c0", "direct0")}.items() <= objects.items()
        yard.delete(CLAIM, "direct0")
        del before["direct0"]
        assert served(yard, 50).items() >= before.items()


def test_berth_leaves_allocation_to_a_running_provider(yard):
    with provider(yard):
        mark = yard.cluster.mark()
        told = ok(yard.claim(claims=named(10), wait=True))
        assert ips(told) == [yard.held()[claim["name"]] for claim in named(10)]
        assert ok(yard.claim("c0", state="absent", wait=True))["status"] == "absent"
        assert {kind["reason"] for kind in berth(yard)["skipped_kinds"]} == {"OriginalRunning"}
        assert {(write.resource, write.subresource) for write in yard.writes(mark)} == {("ipaddressclaims", "")}
        served(yard, 9)


def test_how_long_each_side_takes_for_200_claims(yard, capsys):
    """Both start from 200 claims that wait on a paused pool, so neither pays for starting up or for making them."""

    def timed(site, serve):
        started = time.monotonic()
        site.edit(POOL, "nodes", annotations=None)
        serve(site)
        served(site, 200)
        return time.monotonic() - started

    def finalized(site):
        return all(claim["metadata"].get("finalizers") for claim in site.all(CLAIM).values())

    theirs, ours = yard, yard.neighbour()
    ours.make(POOL, "nodes", yard.get(POOL, "nodes")["spec"])
    for site in (theirs, ours):
        site.edit(POOL, "nodes", annotations={"cluster.x-k8s.io/paused": ""})
        make_claims(site, 200)
    with provider(theirs):
        eventually(lambda: finalized(theirs))
        provider_took = timed(theirs, lambda _: None)
    berth(ours)
    berth_took = timed(ours, berth)
    assert set(ours.held().values()) == set(theirs.held().values())
    with capsys.disabled():
        print(f"\n200 claims: the provider {provider_took:.1f} s, Berth {berth_took:.1f} s")
