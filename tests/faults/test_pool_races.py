"""One run stalls at a chosen request while others work. Each race has one protection that decides it."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._pools.cluster import memory
from tests.support.pools import is_pending, ok, on, pool_account, posts_address, stalled, yard  # noqa: F401


@pytest.fixture(params=[memory.LONG, -1], ids=["listed-again", "caught-up"])
def site(yard, request, monkeypatch):  # noqa: F811
    monkeypatch.setattr(memory, "LONG", request.param)
    ok(yard.pool())
    return yard


def killed_before(site, request, name, **args):
    with stalled(site, None, dies=request) as doomed:
        assert doomed.claim(name, **args)["failed"]


def test_an_address_that_was_taken_meanwhile_is_given_up(site):
    with stalled(site, posts_address, lambda: ok(site.claim("z"))) as slow:
        assert slow.claim("a")["ip"] == "10.30.0.3"
    assert site.held() == {"a": "10.30.0.3", "z": "10.30.0.2"}


def test_a_global_pool_sees_a_rival_in_another_namespace(site):
    claim = {"pool": site.namespace, "pool_scope": "cluster"}
    ok(site.pool(site.namespace, scope="cluster"))
    with site.neighbour() as other, stalled(site, posts_address, lambda: ok(other.claim("a", **claim))) as slow:
        assert (slow.claim("a", **claim)["ip"], other.held()) == ("10.30.0.3", {"a": "10.30.0.2"})


def test_a_pending_address_of_a_killed_run_is_not_given_to_another(site):
    killed_before(site, on("PATCH", "ipaddresses/a"), "a")
    assert [holder["pending"] for holder in site.info()[0]["holders"]] == [True]
    assert [site.claim(name)["ip"] for name in ("b", "a")] == ["10.30.0.3", "10.30.0.2"]


def test_an_address_made_by_hand_is_not_reported_while_a_rival_may_be_confirmed(site):
    killed_before(site, on("PATCH", "ipaddresses/a"), "a")
    site.make_address("b", "10.30.0.2")
    with stalled(site, on("DELETE", "ipaddresses/a"), lambda: site.edit("IPAddress", "a", annotations=None)) as slow:
        assert slow.claim("b")["reason"] == "DuplicateAddress"


def test_a_loser_that_was_confirmed_meanwhile_is_not_deleted(site):
    killed_before(site, on("PATCH", "ipaddresses/a"), "a")
    site.make_address("by-hand", "10.30.0.2")
    meanwhile = [lambda: site.delete("IPAddress", "by-hand"), lambda: ok(site.claim("a"))]
    with stalled(site, on("DELETE", "ipaddresses/a"), *meanwhile) as slow:
        ok(slow.claim("b"))
    kept = site.get("IPAddress", "a")
    assert kept["spec"]["address"] == "10.30.0.2" and "deletionTimestamp" not in kept["metadata"]


def test_a_stalled_confirmation_does_not_confirm_a_later_proposal(site):
    def propose_a_duplicate():
        site.delete("IPAddress", "a")
        with stalled(site, posts_address, lambda: ok(site.claim("z")), dies=on("DELETE", "ipaddresses/a")) as doomed:
            doomed.claim("a")

    with stalled(site, on("PATCH", "ipaddresses/a"), propose_a_duplicate) as slow:
        assert slow.claim("a")["ip"] == "10.30.0.3"
    assert site.held() == {"a": "10.30.0.3", "z": "10.30.0.2"}


def test_a_stalled_release_does_not_take_the_address_of_a_later_claim(site):
    ok(site.claim("a"))
    site.delete("IPAddressClaim", "a")
    later = {}
    meanwhile = [lambda: ok(site.claim("a")), lambda: later.update(site.get("IPAddress", "a"))]
    with stalled(site, on("GET", "/ipaddresses"), *meanwhile) as slow:
        slow.serve("IPAddressClaim")
    assert site.get("IPAddress", "a") == later


def test_a_refused_claim_is_not_withdrawn_once_another_run_has_served_it(site):
    ok(site.pool(addresses=["10.30.0.2"]))
    killed_before(site, posts_address, "a")
    ok(site.claim("z"))
    with stalled(site, on("DELETE", "claims/a"), lambda: ok(site.pool()), lambda: ok(site.claim("a"))) as slow:
        assert slow.claim("a")["ip"] == "10.30.0.3"
    assert site.claim("a")["changed"] is False


def test_an_address_that_left_the_pool_meanwhile_is_not_confirmed(site):
    with stalled(site, posts_address, lambda: ok(site.pool(addresses=["10.30.0.128/25"]))) as slow:
        assert slow.claim("a")["ip"] == "10.30.0.128"


def test_a_pool_deleted_meanwhile_gives_no_address(site):
    with stalled(site, posts_address, lambda: ok(site.pool(state="absent"))) as slow:
        assert slow.claim("a")["reason"] == "PoolNotFound"
    assert site.held() == {}


def test_a_claim_that_lands_during_a_pools_deletion_keeps_the_pool(site):
    with stalled(site, on("DELETE", "pools/nodes"), lambda: site.make_address("a", "10.30.0.2")) as slow:
        assert slow.pool(state="absent")["reason"] == "PoolInUse"
    assert site.get("InClusterIPPool", "nodes")


@pytest.mark.parametrize("sweep", [{"name": "a", "state": "absent", "pool": None}, {"name": "other"}])
def test_an_address_confirmed_after_its_claim_was_gone_is_swept(site, sweep):
    ok(site.claim("a"))
    site.force_out("IPAddressClaim", "a")
    owners = site.get("IPAddress", "a")["metadata"]["ownerReferences"]
    site.edit("IPAddress", "a", ownerReferences=[owner for owner in owners if owner["kind"] != "IPAddressClaim"])
    assert ok(site.claim(**sweep))["changed"]
    assert "a" not in site.held() and site.counts()["used"] == len(site.held())


def test_a_sweep_spares_an_address_that_a_new_claim_has_adopted(site):
    ok(site.claim("a"))
    site.force_out("IPAddressClaim", "a")
    with stalled(site, on("PATCH", "ipaddresses/a"), lambda: ok(site.claim("a"))) as slow:
        slow.pool(state="absent")
    assert site.held() == {"a": "10.30.0.2"} and not is_pending(site.get("IPAddress", "a"))
    assert site.claim("a")["changed"] is False
