"""ip_pool_claim against a real API server, with only the rights that it asks for."""

import pytest

from tests.support import eventually
from tests.support.pools import GROUP, PAUSED, ips, is_pending, named, ok


@pytest.fixture(autouse=True)
def _nodes(yard):
    ok(yard.pool())


def test_a_claim_gets_the_objects_that_the_provider_would_make(yard):
    result = ok(yard.claim("a", labels={"tier": "gold"}))
    assert [result[key] for key in ("address", "ip", "prefix_length", "gateway", "pool")] == [
        *("10.30.0.2/24", "10.30.0.2", 24, "10.30.0.1", "nodes")
    ]
    claim, address = yard.get("IPAddressClaim", "a"), yard.get("IPAddress", "a")
    assert claim["metadata"]["finalizers"] == [f"{GROUP}/ReleaseAddress"]
    assert claim["status"]["addressRef"] == {"name": "a"}
    assert [(each["type"], each["status"]) for each in claim["status"]["conditions"]] == [("Ready", "True")]
    assert address["spec"]["poolRef"] == {"apiGroup": GROUP, "kind": "InClusterIPPool", "name": "nodes"}
    assert address["metadata"]["finalizers"] == [f"{GROUP}/ProtectAddress"] and not is_pending(address)
    owners = [(o["kind"], o["controller"], o["blockOwnerDeletion"]) for o in address["metadata"]["ownerReferences"]]
    assert owners == [("IPAddressClaim", True, True), ("InClusterIPPool", False, True)]
    assert yard.counts() == {"total": 253, "used": 1, "free": 252, "outOfRange": 0}


def test_claims_are_served_in_order_gaps_are_refilled_and_a_rerun_writes_nothing(yard):
    assert ips(yard.claim(claims=named(3))) == ["10.30.0.2", "10.30.0.3", "10.30.0.4"]
    assert [yard.claim("c1", state="absent", pool=None)["changed"] for _ in range(2)] == [True, False]
    assert yard.counts()["used"] == 2 and "c1" not in yard.all("IPAddressClaim")
    items = [{"name": "c0"}, {"name": "new"}, {"name": "c2"}]
    grown = yard.claim(claims=items)
    assert ips(grown) == ["10.30.0.2", "10.30.0.3", "10.30.0.4"]
    assert [claim["changed"] for claim in grown["claims"]] == [False, True, False]
    mark = yard.cluster.mark()
    again = yard.claim(claims=items)
    assert (again["changed"], ips(again), yard.writes(mark)) == (False, ips(grown), [])


def test_check_mode_predicts_addresses_and_releases(yard):
    ok(yard.claim("c0"))
    mark = yard.cluster.mark()
    planned = yard.claim(claims=named(3), check=True)
    assert ips(planned) == ["10.30.0.2", "10.30.0.3", "10.30.0.4"]
    assert [claim["changed"] for claim in planned["claims"]] == [False, True, True]
    released = yard.claim("c0", state="absent", check=True)
    assert (released["status"], released["changed"]) == ("absent", True)
    assert yard.writes(mark) == []
    assert ips(yard.claim(claims=named(3))) == ips(planned)


def test_a_missing_pool_means_waiting_and_in_check_mode_a_change_without_an_address(yard):
    waiting = yard.claim("a", pool="later")
    assert (waiting["status"], waiting["reason"], waiting["changed"]) == ("waiting", "PoolNotFound", False)
    planned = yard.claim("a", pool="later", namespace="not-there-yet", check=True)
    assert (planned["status"], planned["changed"], planned["address"]) == ("ready", True, None)
    assert yard.claim("a", pool="later", wait=True, wait_timeout=0)["reason"] == "WaitTimeout"
    assert yard.all("IPAddressClaim") == {}


def test_the_claims_that_fit_are_served_and_the_rest_fail_by_name_and_leave_nothing(yard):
    ok(yard.pool(addresses=["10.30.0.10-10.30.0.11"]))
    result = yard.claim(claims=named(3))
    assert ips(result) == ["10.30.0.10", "10.30.0.11", None]
    assert f"c2: InClusterIPPool {yard.namespace}/nodes has none of its 2 addresses free" in result["msg"]
    assert sorted(yard.all("IPAddressClaim")) == ["c0", "c1"]
    swapped = ok(yard.claim(claims=[{"name": "c2"}, {"name": "c0", "state": "absent"}]))
    assert ips(swapped) == ["10.30.0.10", None]


def test_a_requested_address_is_granted_or_refused_without_a_trace(yard):
    served = ok(yard.claim(claims=[{"name": "plain"}, {"name": "fixed", "address": "10.30.0.2/24"}]))
    assert ips(served) == ["10.30.0.3", "10.30.0.2"]
    mark = yard.cluster.mark()
    for name, address, reason, word in [
        ("x", "10.30.0.3", "AddressInUse", "/plain"),
        ("x", "10.30.0.1", "AddressOutOfRange", "10.30.0.2-10.30.0.254"),
        ("x", "10.30.0.9/16", "AddressOutOfRange", "/24"),
        ("x", "fd00::9", "AddressOutOfRange", "fd00::9"),
        ("x", "10.30.0", "InvalidInput", "address"),
        ("fixed", "10.30.0.9", "ClaimChanged", "10.30.0.2"),
    ]:
        refused = yard.claim(name, address=address)
        assert refused["failed"] and refused["reason"] == reason and word in refused["msg"], refused
    assert yard.writes(mark) == []
    twice = yard.claim(claims=named(2), address="10.30.0.50")
    assert [claim["reason"] for claim in twice["claims"]] == ["Ready", "AddressInUse"]


def test_a_claim_cannot_move_to_another_pool(yard):
    ok(yard.claim("a"))
    ok(yard.pool("other"))
    assert yard.claim("a", pool="other")["reason"] == "ClaimChanged"
    assert yard.held() == {"a": "10.30.0.2"}


def test_pools_of_one_name_are_independent_and_a_global_one_spans_namespaces(yard):
    name = yard.namespace
    with yard.neighbour() as other:
        ok(
            yard.pool(
                pools=[{"name": name}, {"name": name, "namespace": other.namespace}, {"scope": "cluster"}], name=name
            )
        )
        assert [each.claim("local", pool=name)["ip"] for each in (yard, other)] == ["10.30.0.2", "10.30.0.2"]
        shared = [each.claim("far", pool=name, pool_scope="cluster")["ip"] for each in (yard, other)]
        assert shared == ["10.30.0.2", "10.30.0.3"]
        assert yard.counts(name, "GlobalInClusterIPPool")["used"] == 2
        assert len(yard.info(name=name, scope="cluster")[0]["holders"]) == 2


def test_huge_pools_and_prefix_pools_are_served(yard):
    ok(yard.pool("six", addresses=["FD00::/64"], prefix=64, gateway="fd00::1"))
    assert yard.claim("a", pool="six")["address"] == "fd00::2/64"
    assert yard.counts("six") == {"total": 2**63 - 1, "used": 1, "free": 2**63 - 2, "outOfRange": 0}
    assert yard.claim("a", pool="six")["changed"] is False
    ok(yard.pool("pods", prefixes=["fd01::/62"], excluded_prefixes=["fd01:0:0:1::5"]))
    blocks = yard.claim(claims=[*named(3), {"name": "last", "address": "fd01:0:0:3::"}], pool="pods")
    assert [claim["address"] for claim in blocks["claims"]] == ["fd01::/64", "fd01:0:0:2::/64", None, "fd01:0:0:3::/64"]
    assert "3 blocks" in blocks["msg"]


def test_a_paused_pool_neither_allocates_nor_releases(yard):
    ok(yard.claim("old"))
    ok(yard.pool(paused=True))
    mark = yard.cluster.mark()
    assert yard.claim("old")["ip"] == "10.30.0.2"
    assert [yard.claim("new")["reason"], yard.claim("old", state="absent")["reason"]] == ["PoolPaused"] * 2
    assert yard.writes(mark) == []
    ok(yard.pool())
    assert yard.claim("new")["ip"] == "10.30.0.3"


def test_a_paused_claim_is_not_released(yard):
    ok(yard.claim("a"))
    yard.edit("IPAddressClaim", "a", annotations={PAUSED: "false"})
    assert yard.claim("a", state="absent")["reason"] == "ClaimPaused"
    assert "deletionTimestamp" not in yard.get("IPAddressClaim", "a")["metadata"]


def test_the_grace_period_holds_an_address_until_a_later_run(yard):
    ok(yard.pool(reuse_grace_period=3600))
    ok(yard.claim("a"))
    held = yard.claim("a", state="absent")
    assert (held["status"], held["reason"], held["changed"]) == ("waiting", "GracePeriod", True)
    assert yard.claim("a", state="absent")["changed"] is False
    assert yard.pool(state="absent")["status"] == "waiting"
    assert yard.claim("b")["ip"] == "10.30.0.3"
    ok(yard.pool(reuse_grace_period=1))
    assert yard.claim("a", state="absent", wait=True)["status"] == "absent"
    assert yard.held() == {"b": "10.30.0.3"}


def test_a_foreign_claim_stays_unless_it_is_adopted(yard):
    before = yard.make_claim("a")
    assert yard.claim("a", state="absent")["changed"] is False
    assert "adopt" in yard.claim("a")["msg"]
    assert yard.get("IPAddressClaim", "a") == before
    assert yard.claim("a", adopt=True)["ip"] == "10.30.0.2"
    assert yard.claim("a", state="absent", installation="other")["changed"] is False
    assert yard.claim("a")["changed"] is False


def test_an_address_without_a_claim_is_a_reservation_that_its_namesake_adopts(yard):
    yard.make_address("kept", "10.30.0.2")
    yard.make_address("unreadable", "10.30.0.x")
    yard.make_address("elsewhere", "10.30.0.3", pool="other")
    assert yard.claim("a")["ip"] == "10.30.0.3"
    assert yard.claim("kept", state="absent")["changed"] is False
    assert yard.claim("elsewhere")["reason"] == "AddressConflict"
    assert yard.claim("unreadable")["reason"] == "AddressInvalid"
    assert yard.claim("kept")["ip"] == "10.30.0.2"
    assert len(yard.get("IPAddress", "kept")["metadata"]["ownerReferences"]) == 2


def test_a_duplicate_that_others_made_fails_the_claim_and_nothing_is_deleted(yard):
    ok(yard.claim("a"))
    yard.make_address("by-hand", "10.30.0.2")
    failed = yard.claim("a")
    assert (failed["reason"], failed["ip"]) == ("DuplicateAddress", None) and "by-hand" in failed["msg"]
    assert yard.held() == {"a": "10.30.0.2", "by-hand": "10.30.0.2"}


def test_an_address_deleted_under_a_live_claim_stays_with_it(yard):
    ok(yard.claim("a"))
    yard.delete("IPAddress", "a")
    assert ips(yard.claim(claims=[{"name": "b"}, {"name": "a"}])) == ["10.30.0.3", "10.30.0.2"]
    assert yard.claim("a", state="absent")["status"] == "absent"
    assert yard.held() == {"b": "10.30.0.3"}


def test_an_address_removed_by_force_is_replaced_with_a_warning(yard):
    ok(yard.claim("a"))
    yard.force_out("IPAddress", "a")
    assert "removed by force" in ok(yard.claim("a"))["warnings"][0]


def test_a_claim_that_is_made_anew_as_by_a_restore_keeps_its_address(yard):
    ok(yard.claim(claims=named(2)))
    yard.force_out("IPAddressClaim", "c1")
    ok(yard.claim("c0", state="absent", check=True))
    assert yard.claim("c1")["ip"] == "10.30.0.3"
    uid = yard.get("IPAddressClaim", "c1")["metadata"]["uid"]
    eventually(lambda: uid in [owner["uid"] for owner in yard.get("IPAddress", "c1")["metadata"]["ownerReferences"]])


def test_someone_elses_finalizer_keeps_a_released_claim_waiting(yard):
    ok(yard.claim("a"))
    yard.edit("IPAddressClaim", "a", finalizers=[f"{GROUP}/ReleaseAddress", "example.test/hold"])
    assert yard.claim("a", state="absent")["reason"] == yard.claim("a")["reason"] == "Terminating"
    assert yard.held() == {}
