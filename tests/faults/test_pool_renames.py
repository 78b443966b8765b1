"""A claim's rename, cut off at each request and raced. The API server's whole history shows who held the address."""

from collections import defaultdict

import pytest

from tests.support.pool_runs import History, Runs, arm, state
from tests.support.pools import is_pending, named, ok, on, pool_account, posts_address, stalled, yard  # noqa: F401
from tests.support.proxy import Proxy

KEPT = "10.30.0.9"
PREDECESSOR = "berth.infra/predecessor"


@pytest.fixture
def site(yard):  # noqa: F811
    """The claim a has an address that no new claim would get by chance. Its history is checked afterwards."""
    history = History(yard)
    ok(yard.pool())
    ok(yard.claim("a", address=KEPT))
    yard.history = history
    return yard


def holders_in_turn(site):
    """The claims that were bound to the kept address. Asserts that it was never free, and no address had two."""
    site.history.catch_up()
    holders, ip_of, bound = defaultdict(set), {}, {}
    for _, happened, obj in sorted(site.history.events, key=lambda event: event[0]):
        metadata = obj["metadata"]
        name = metadata["name"]
        if obj["kind"] == "IPAddressClaim":
            if obj.get("status", {}).get("addressRef") and metadata["uid"] not in bound:
                assert holders[ip_of[name]] == {name}, f"{name} was bound to an address that another holds"
                bound[metadata["uid"]] = name, ip_of[name]
        elif not is_pending(obj):
            ip = ip_of[name] = obj["spec"]["address"]
            if happened == "DELETED":
                holders[ip].remove(name)
                assert holders[KEPT], f"{KEPT} was free after {name}"
            elif name not in holders[ip]:
                assert holders[ip] <= {metadata.get("annotations", {}).get(PREDECESSOR)}, f"{ip} was given twice"
                holders[ip].add(name)
    return [name for name, ip in bound.values() if ip == KEPT]


def sweep(site, how, *, only_writes):
    """Rename back and forth, with one request broken each time."""
    ok(site.claim("b", previous_name="a"))
    turns = [{"name": "a", "previous_name": "b"}, {"name": "b", "previous_name": "a"}]
    with Proxy(site.cluster) as proxy:
        broken, undisturbed = site.through(proxy), []
        for turn in turns:
            proxy.clear()
            ok(broken.claim(**turn))
            undisturbed.append(state(site))
        points = [nth for nth, request in enumerate(proxy.requests, 1) if request.is_write or not only_writes]
        for count, nth in enumerate(points):
            turn = turns[count % 2]
            arm(proxy, nth, how)
            result = broken.claim(**turn)
            struck = proxy.requests[nth - 1]
            where = f"{how} at {struck.method} {struck.path}"
            assert struck.fault, where
            if how == "die" or (how == 409 and not struck.is_write):
                assert result.get("failed") or result["ip"] == KEPT, where
            else:
                assert (result["ip"], result["changed"]) == (KEPT, True), where
            [pool] = site.info()
            assert pool["counts"]["used"] == 1 and not any(holder["duplicate"] for holder in pool["holders"]), where
            assert site.claim("thief", address=KEPT)["reason"] == "AddressInUse", where
            if count % 4 < 2:
                site.serve("IPAddressClaim")
            assert site.claim(**turn)["ip"] == KEPT, where
            assert state(site) == undisturbed[count % 2], where
    assert len(holders_in_turn(site)) == len(points) + 4


def test_a_run_killed_at_any_write_keeps_the_address(site):
    sweep(site, "die", only_writes=True)


@pytest.mark.soak
@pytest.mark.parametrize("how", ["cut", "lose", 409, 429, 500, "die"])
def test_a_fault_at_any_request_keeps_the_address(site, how):
    sweep(site, how, only_writes=False)


@pytest.mark.parametrize("when", [posts_address, on("PATCH", "ipaddresses/b")], ids=["proposal", "confirmation"])
def test_of_two_new_names_one_gets_the_address(site, when):
    told = {}
    with stalled(site, when, lambda: told.update(c=site.claim("c", previous_name="a"))) as slow:
        told["b"] = slow.claim("b", previous_name="a")
    [winner] = [name for name, result in told.items() if result["ip"] == KEPT]
    assert holders_in_turn(site) == ["a", winner] and "a" not in site.held()


def test_a_stalled_rename_does_not_take_an_address_that_was_released_and_given_again(site):
    meanwhile = [lambda: ok(site.claim("a", state="absent")), lambda: ok(site.claim("z", address=KEPT))]
    with stalled(site, posts_address, *meanwhile) as slow:
        result = slow.claim("b", previous_name="a")
    assert site.held() == {"b": result["ip"], "z": KEPT} and result["ip"] != KEPT


def test_a_stalled_rename_does_not_remove_a_later_claim_of_the_old_name(site):
    meanwhile = [lambda: ok(site.claim("b", previous_name="a")), lambda: ok(site.claim("a"))]
    with stalled(site, on("DELETE", "claims/a"), *meanwhile) as slow:
        assert slow.claim("b", previous_name="a")["ip"] == KEPT
    assert site.held() == {"a": "10.30.0.2", "b": KEPT} and holders_in_turn(site) == ["a", "b"]


def test_the_old_claim_keeps_the_address_if_the_new_one_is_released_half_way(site):
    with stalled(site, None, dies=on("DELETE", "claims/a")) as doomed:
        assert doomed.claim("b", previous_name="a")["failed"]
    assert site.claim("b")["reason"] == "RenameUnfinished" and site.claim("a")["ip"] == KEPT
    ok(site.claim("b", state="absent"))
    assert site.held() == {"a": KEPT} and holders_in_turn(site) == ["a"]


def test_processes_that_rename_and_claim_at_once(site, tmp_path):
    """The pool has room for all, so that the last new claim would get the kept address if it were ever free."""
    ok(site.pool(addresses=["10.30.0.2-10.30.0.10"]))
    renames = [{"name": name, "previous_name": "a"} for name in "bbbc"]
    with Runs(tmp_path) as runs:
        told = runs.at_once(site, [*renames, {"claims": named(4, "x")}, {"claims": named(3, "y")}])
    for rename in renames:
        site.claim(**rename)
    _, winner = holders_in_turn(site)
    assert {item["name"] for item in told if item["ip"] == KEPT} == {winner}
    assert {item["reason"] for item in told if item["status"] != "ready"} <= {"RenameConflict"}
    held = site.held()
    assert held[winner] == KEPT and len(set(held.values())) == len(held) == 9 and "a" not in held
