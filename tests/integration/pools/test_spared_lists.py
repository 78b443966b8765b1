"""When a second list of IPAddresses is spared, and when it must not be."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._pools.cluster import memory
from tests.support.fleet import serve
from tests.support.pools import NODES, named, ok, on, posts_address, stalled
from tests.support.proxy import Proxy


def reads_of_addresses(proxy):
    reads = [request for request in proxy.requests if on("GET", "/ipaddresses")(request)]
    return ["watch" if request.is_watch else "list" for request in reads if "labelSelector" not in request.query]


@pytest.fixture
def large(yard, monkeypatch):
    ok(yard.pool())
    ok(yard.claim(claims=named(3)))
    monkeypatch.setattr(memory, "LONG", 2)
    return yard


def test_a_new_claim_in_a_large_pool_lists_it_once(large):
    with Proxy(large.cluster) as proxy:
        assert large.through(proxy).claim("new")["ip"] == "10.30.0.5"
    assert reads_of_addresses(proxy) == ["list", "watch"]
    assert large.counts()["used"] == 4


@pytest.mark.parametrize("fault", [403, 410, 500, "cut", "gateway-404"])
def test_a_failed_watch_is_replaced_by_a_list(large, fault):
    with Proxy(large.cluster) as proxy:
        proxy.fail(1, fault, when=lambda request: request.is_watch)
        assert ok(large.through(proxy).claim("new"))["ip"] == "10.30.0.5"
    assert reads_of_addresses(proxy) == ["list", "watch", "list"]


def test_the_events_show_an_address_that_was_made_by_hand_after_the_list(large):
    with stalled(large, posts_address, lambda: large.make_address("by-hand", "10.30.0.5")) as slow:
        assert slow.claim("new")["ip"] == "10.30.0.6"


def test_the_events_show_an_address_that_went_after_the_list(large):
    with stalled(large, posts_address, lambda: large.force_out("IPAddress", "c0")) as slow:
        ok(slow.claim("new"))
    assert large.counts()["used"] == len(large.held()) == 3


def test_counts_that_another_run_wrote_after_the_proposal_are_not_replaced_by_older_ones(large):
    def claim_another(request):
        if posts_address(request):
            ok(large.claim("later"))

    with Proxy(large.cluster, after=claim_another) as proxy:
        ok(large.through(proxy).claim("new"))
    assert reads_of_addresses(proxy) == ["list", "list"]
    assert large.counts()["used"] == 5


@pytest.mark.parametrize(
    ("drift", "is_work"),
    [
        (lambda yard: None, False),
        (lambda yard: yard.force_out("IPAddress", "node"), True),
        (lambda yard: yard.force_out("IPAddressClaim", "node"), True),
    ],
    ids=["none", "address-gone", "claim-gone"],
)
def test_the_role_reads_addresses_once_for_pools_and_claims_unless_there_is_work(yard, drift, is_work):
    hosts = {yard.namespace: {"tenant_pools": {"nodes": NODES}, "tenant_pool_claims": {"node": {"pool": "nodes"}}}}
    serve(hosts, {"kubeconfig": yard.cluster.config()})
    drift(yard)
    with Proxy(yard.cluster) as proxy:
        (result,) = serve(hosts, {"kubeconfig": proxy.kubeconfig}).values()
    assert (result["status"], result["changed"]) == ("ready", is_work)
    assert yard.held() == {"node": result["pool_claims"]["node"]["ip"]}
    assert (len(reads_of_addresses(proxy)) > 1) == is_work
