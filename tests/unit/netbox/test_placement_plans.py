"""Where a new value goes, who gets a place that is asked for, and when an unconfirmed record may be confirmed.

"propose" creates an unconfirmed record at a place that Berth chose. "predict" is check mode's answer.
"""

import pytest

from tests.support.netbox_plans import PARENT, ask_for_place, claim, contest, place, record

A, RUN = "10.0.0.1", "10.0.0.1-10.0.0.4"
WEB, DB = claim(), claim("db")
ASKS, ADOPTS = claim(address=A), claim(address=A, adopt=True)
ADOPTS_RUN = claim(size=4, start_address=A, adopt=True)
ETH0 = {"name": "eth0", "device": "router"}

GIVEN_VALUES = {
    "free": (ASKS, [], "create"),
    "made by hand": (ASKS, [record(A)], "fail NotOwned"),
    "made by hand, adopted": (ADOPTS, [record(A)], f"keep {A}"),
    "a range made by hand, adopted": (ADOPTS_RUN, [record(RUN)], f"keep {RUN}"),
    "another claim's": (ADOPTS, [record(A, DB)], "fail ValueTaken"),
    "held for another claim": (ADOPTS, [record(A, DB, state="held")], "fail ValueTaken"),
    "proposed by another claim": (ADOPTS, [record(A, DB, state="unconfirmed")], "fail ValueTaken"),
    "preserved by another claim": (ASKS, [record(A, DB, state="released")], "fail NotOwned"),
    "preserved by another claim, adopted": (ADOPTS, [record(A, DB, state="released")], f"keep {A}; warn: taken over"),
    "netbox-operator's, adopted": (ADOPTS, [record(A, DB, by="operator")], f"keep {A}; warn: taken over"),
    "in NetBox twice": (ADOPTS, [record(A), record(A)], "fail ValueTaken"),
    "overlaps another range": (ADOPTS_RUN, [record("10.0.0.3-10.0.0.6")], "fail ValueTaken"),
    "a new range over an address": (ADOPTS_RUN, [record(A)], "fail ValueTaken"),
    "a range with a claimed address in it": (ADOPTS_RUN, [record(RUN), record(A, DB)], "fail ValueTaken"),
    "a range with an unclaimed address in it": (ADOPTS_RUN, [record(RUN), record(A)], f"keep {RUN}"),
    "of another NetBox tenant": (ADOPTS | {"tenant": "Acme"}, [record(A, tenant="Globex")], "fail NotOwned"),
    "of the claim's NetBox tenant": (ADOPTS | {"tenant": "Acme"}, [record(A, tenant="Acme")], f"keep {A}"),
    "its tenant is not named": (ADOPTS, [record(A, tenant="Globex")], f"keep {A}; warn: has another use"),
    "its interface is not named": (ADOPTS, [record(A, interface=ETH0)], f"keep {A}; warn: has another use"),
    "its interface is named": (ADOPTS | {"interface": ETH0}, [record(A, interface=ETH0)], f"keep {A}"),
    "the tenant's in another cluster": (
        ADOPTS | {"part_of": "acme", "cluster": "east"},
        [record(A, claim(part_of="acme", cluster="west"))],
        "fail WrongCluster",
    ),
}


@pytest.mark.parametrize(("asked", "occupants", "decision"), GIVEN_VALUES.values(), ids=list(GIVEN_VALUES))
def test_a_place_that_is_asked_for(asked, occupants, decision):
    assert ask_for_place(asked, occupants) == decision


LOW, HIGH = "10.0.0.1-10.0.0.2", "10.0.0.4-10.0.0.5"
PROPOSED = [record(run, claim("db", size=2), state="unconfirmed") for run in (LOW, HIGH)]
CONTESTS = {
    "no rival": ({}, "confirm"),
    "an older proposal": ({"older": PROPOSED[:1]}, "withdraw"),
    "newer proposals go first": ({"newer": PROPOSED}, f"delete {LOW}; delete {HIGH}"),
    "an older and a newer proposal": ({"older": PROPOSED[:1], "newer": PROPOSED[1:]}, "withdraw"),
    "confirmed, though its id is higher": ({"newer": [record(LOW, claim("db", size=2))]}, "withdraw"),
    "reserved by hand counts as confirmed": ({"newer": [record(LOW, status="reserved")]}, "withdraw"),
    "an address inside": ({"newer": [record(A)]}, "withdraw"),
    "an address inside, even a newer proposal": ({"newer": [record(A, DB, state="unconfirmed")]}, "withdraw"),
}


@pytest.mark.parametrize(("rivals", "decision"), CONTESTS.values(), ids=list(CONTESTS))
def test_a_proposed_range_is_confirmed_only_without_rivals(rivals, decision):
    assert contest(record(RUN, claim(size=4), state="unconfirmed"), **rivals) == decision


NET, SMALL, OTHER = record(PARENT), "10.0.0.0/30", "10.0.1.0/24"
PICKS = f"NetBox picks in {PARENT}"
RANGE, PREFIX = claim(size=4), claim(prefix_length=28)
SELECTS = claim(prefix_length=25, parent_prefix=None, parent_prefix_selector={"family": "IPv4"})
IN_SMALL = claim(parent_prefix=SMALL)
FULL = [record(SMALL), record(A), record("10.0.0.2")]
UNSETTLED = [record(SMALL), record(A), record("10.0.0.2", DB, state="unconfirmed")]
WITH_LOSER = [record(SMALL), record(A, DB), record("10.0.0.2", DB)]

PLACES = {
    "an address": ([WEB], [NET], [PICKS]),
    "a prefix": ([PREFIX], [NET], [PICKS]),
    "NetBox skips a populated range itself": ([WEB], [NET, record(RUN, mark_populated=True)], [PICKS]),
    "an address may lie in an unmarked range": ([WEB], [NET, record(RUN)], [PICKS]),
    "an address may lie in a plain child prefix": ([WEB], [NET, record("10.0.0.0/28")], [PICKS]),
    "addresses keep out of a utilized range": (
        [WEB, DB],
        [NET, record(RUN, mark_utilized=True), record("10.0.0.6")],
        ["propose 10.0.0.5", "propose 10.0.0.7"],
    ),
    "an address keeps out of a utilized prefix": (
        [WEB],
        [NET, record("10.0.0.0/28", mark_utilized=True)],
        ["propose 10.0.0.16"],
    ),
    "a utilized parent serves a claim that names it": ([WEB], [record(PARENT, mark_utilized=True)], [PICKS]),
    "ranges take the lowest runs": (
        [RANGE, claim("db", size=2)],
        [NET],
        [f"propose {RUN}", "propose 10.0.0.5-10.0.0.6"],
    ),
    "a range skips a gap that is too short": ([RANGE], [NET, record("10.0.0.4")], ["propose 10.0.0.5-10.0.0.8"]),
    "a range keeps out of an unmarked range": ([RANGE], [NET, record(RUN)], ["propose 10.0.0.5-10.0.0.8"]),
    "a range keeps out of a utilized prefix": (
        [RANGE],
        [NET, record("10.0.0.0/28", mark_utilized=True)],
        ["propose 10.0.0.16-10.0.0.19"],
    ),
    "a given value": ([ASKS], [NET], [f"propose {A}"]),
    "a given value, adopted": ([ADOPTS], [NET, record(A)], [f"adopt {A}"]),
    "a given value that is taken": ([ASKS], [NET, record(A, DB)], ["fail ValueTaken"]),
    "a given value that another run of the claim has just got": ([ASKS], [NET, record(A, WEB)], ["look again"]),
    "the broadcast address": ([claim(address="10.0.0.255")], [NET], ["fail InvalidInput"]),
    "given values go before the rest": ([DB, ASKS], [NET], ["look again", f"propose {A}"]),
    "the first of two gets a given value": ([ASKS, claim("db", address=A)], [NET], [f"propose {A}", "look again"]),
    "a missing parent fails only its claim": ([IN_SMALL, DB], [NET], ["fail ParentNotFound", PICKS]),
    "the parent is in two VRFs": ([WEB], [NET, record(PARENT, vrf="red")], ["fail ParentAmbiguous"]),
    "vrf picks the parent": ([claim(vrf="red")], [NET, record(PARENT, vrf="red")], [f"{PICKS} in VRF red"]),
    "a selector fills one parent, then the next": (
        [SELECTS | {"name": name} for name in "abc"],
        [NET, record(OTHER)],
        [PICKS, PICKS, f"NetBox picks in {OTHER}"],
    ),
    "a selector passes over a utilized parent": (
        [SELECTS],
        [record(PARENT, mark_utilized=True), record(OTHER)],
        [f"NetBox picks in {OTHER}"],
    ),
}


@pytest.mark.parametrize(("claims", "in_netbox", "decisions"), PLACES.values(), ids=list(PLACES))
def test_where_new_claims_go(claims, in_netbox, decisions):
    assert place(claims, in_netbox) == decisions


NO_ROOM = {
    "a refusal does not prove it": (FULL[:2], 1, f"NetBox picks in {SMALL}"),
    "nor does one look": (FULL, 1, "look again"),
    "two looks do": (FULL, 2, "fail Exhausted"),
    "a proposal may yet be withdrawn": (UNSETTLED, 2, "look again"),
    "a loser may yet be deleted": (WITH_LOSER, 2, "look again"),
    "the wait for those ends": (UNSETTLED, 10, "fail Exhausted"),
}


@pytest.mark.parametrize(("in_netbox", "looks", "decision"), NO_ROOM.values(), ids=list(NO_ROOM))
def test_when_a_parent_counts_as_exhausted(in_netbox, looks, decision):
    assert place([IN_SMALL], in_netbox, refused=True, looks=looks) == [decision]


PREDICTIONS = {
    "the lowest free addresses": ([WEB, DB], [NET, record("10.0.0.2")], [f"predict {A}", "predict 10.0.0.3"]),
    "the first block that fits, aligned": (
        [claim("db", prefix_length=30), PREFIX],
        [NET],
        ["predict 10.0.0.0/30", "predict 10.0.0.16/28"],
    ),
    "not a value that the list asks for": ([DB, ASKS], [NET], ["predict 10.0.0.2", f"propose {A}"]),
    "one value asked for twice": ([ASKS, claim("db", address=A)], [NET], [f"propose {A}", "fail ValueTaken"]),
    "a value in a populated range": ([ASKS], [NET, record(RUN, mark_populated=True)], ["fail Rejected"]),
    "those that fit are served": (
        [IN_SMALL, IN_SMALL | {"name": "db"}],
        FULL[:2],
        ["predict 10.0.0.2", "fail Exhausted"],
    ),
    "an earlier task might make the parent": ([WEB], [], ["ready; warn: no parent yet"]),
}


@pytest.mark.parametrize(("claims", "in_netbox", "decisions"), PREDICTIONS.values(), ids=list(PREDICTIONS))
def test_what_check_mode_predicts(claims, in_netbox, decisions):
    assert place(claims, in_netbox, check=True) == decisions


def test_a_missing_parent_fails_in_the_tenant_roles_check_mode():
    assert place([WEB], [], check=True, exact=True) == ["fail ParentNotFound"]
