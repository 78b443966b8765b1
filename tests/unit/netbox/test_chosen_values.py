"""Values that Berth chooses itself: beyond reserve_first, in what a pool keeps back, or as a saved plan says."""

import pytest

from tests.support.netbox_plans import PARENT, claim, decide, place, record

A, B, RUN = "10.0.0.1", "10.0.0.2", "10.0.0.1-10.0.0.4"
NET, V6, OTHER = record(PARENT), "2001:db8::/64", "10.0.1.0/24"
WEB, DB, NINE = claim(), claim("db"), claim(reserve_first=9)
KEPT = ["10.0.0.2-10.0.0.9"]
INNER = claim(kept_back=KEPT)
LOCK = {"lock": {"namespace": "locks"}}


def table(rows):
    return pytest.mark.parametrize(("asked", "in_netbox", "decision"), rows.values(), ids=list(rows))


RESERVED = {
    "the first after those kept back": ([NINE], [NET], ["propose 10.0.0.10"]),
    "one that is taken is skipped": ([NINE], [NET, record("10.0.0.10")], ["propose 10.0.0.11"]),
    "records in the kept part do not shift it": ([NINE], [NET, record(A)], ["propose 10.0.0.10"]),
    "a list gets one each": ([NINE, DB | {"reserve_first": 9}], [NET], ["propose 10.0.0.10", "propose 10.0.0.11"]),
    "each claim has its own limit": (
        [NINE, claim("db", reserve_first=1)],
        [NET],
        ["propose 10.0.0.10", f"propose {B}"],
    ),
    "zero leaves the choice to NetBox": ([claim(reserve_first=0)], [NET], [f"NetBox picks in {PARENT}"]),
    "a populated range is skipped": (
        [NINE],
        [NET, record("10.0.0.8-10.0.0.12", mark_populated=True)],
        ["propose 10.0.0.13"],
    ),
    "a utilized range is skipped": (
        [NINE],
        [NET, record("10.0.0.8-10.0.0.12", mark_utilized=True)],
        ["propose 10.0.0.13"],
    ),
    "a NetBox pool counts its network address": ([NINE], [record(PARENT, is_pool=True)], ["propose 10.0.0.9"]),
    "a parent range counts from its start": (
        [NINE | {"parent_prefix": None, "parent_range": "10.0.0.50-10.0.0.70"}],
        [record("10.0.0.50-10.0.0.70")],
        ["propose 10.0.0.59"],
    ),
    "IPv6": ([NINE | {"parent_prefix": V6}], [record(V6)], ["propose 2001:db8::a"]),
    "IPv6, far in": ([claim(parent_prefix=V6, reserve_first=2**48)], [record(V6)], ["propose 2001:db8::1:0:0:1"]),
    "the last usable address": ([claim(reserve_first=253)], [NET], ["propose 10.0.0.254"]),
    "never the broadcast address": ([claim(reserve_first=254)], [NET], ["fail Exhausted"]),
    "a given address may be one that is kept back": ([NINE | {"address": A}], [NET], [f"propose {A}"]),
}

KEPT_BACK = {
    "the lowest that is kept back": ([INNER], [NET], [f"propose {B}"]),
    "on to the next part": (
        [claim(kept_back=[f"{B}-{B}", "10.0.0.200-10.0.0.201"])],
        [NET, record(B)],
        ["propose 10.0.0.200"],
    ),
    "never beyond it": ([claim(kept_back=[f"{B}-{B}"])], [NET, record(B)], ["fail Exhausted"]),
    "with reserve_first as well": ([INNER | {"reserve_first": 4}], [NET], ["propose 10.0.0.5"]),
    "reserve_first leaves none of it": ([INNER | {"reserve_first": 9}], [NET], ["fail Exhausted"]),
    "a range": ([INNER | {"size": 4}], [NET, record("10.0.0.3")], ["propose 10.0.0.4-10.0.0.7"]),
    "a range does not reach out of it": (
        [INNER | {"size": 4}],
        [NET, record("10.0.0.4"), record("10.0.0.7")],
        ["fail Exhausted"],
    ),
    "a prefix is aligned": ([INNER | {"prefix_length": 30}], [NET], ["propose 10.0.0.4/30"]),
    "a given address inside": ([INNER | {"address": "10.0.0.9"}], [NET], ["propose 10.0.0.9"]),
    "a given address outside": ([INNER | {"address": A}], [NET], ["fail InvalidInput"]),
    "IPv6": ([claim(parent_prefix=V6, kept_back=["2001:db8::2-2001:db8::9"])], [record(V6)], ["propose 2001:db8::2"]),
}

FIVE = {"address": "10.0.0.5/32", "ip": "10.0.0.5", "vrf": None}
GETS_FIVE = claim(planned=FIVE)
GETS_BLOCK = claim(prefix_length=28, planned={"prefix": "10.0.0.32/28"})
GETS_RUN = claim(size=4, planned={"start_ip": "10.0.0.5", "end_ip": "10.0.0.8"})
CHANGED = ["fail PlanChanged"]
PLANNED = {
    "an address, though a lower one is free": ([GETS_FIVE], [NET], ["propose 10.0.0.5"]),
    "a prefix": ([GETS_BLOCK], [NET], ["propose 10.0.0.32/28"]),
    "a range": ([GETS_RUN], [NET], ["propose 10.0.0.5-10.0.0.8"]),
    "IPv6": ([claim(parent_prefix=V6, planned={"ip": "2001:db8::7"})], [record(V6)], ["propose 2001:db8::7"]),
    "the selector's match that the plan names": (
        [
            claim(prefix_length=28, parent_prefix=None, parent_prefix_selector={"family": "IPv4"})
            | {"planned": {"prefix": "10.0.1.0/28", "parent_prefix": OTHER}}
        ],
        [NET, record(OTHER)],
        ["propose 10.0.1.0/28"],
    ),
    "taken by another claim": ([GETS_FIVE], [NET, record("10.0.0.5", DB)], CHANGED),
    "taken by hand": ([GETS_FIVE], [NET, record("10.0.0.5")], CHANGED),
    "a plan never makes a claim adopt": ([GETS_FIVE | {"adopt": True}], [NET, record("10.0.0.5")], CHANGED),
    "a claim that asks for the value does": (
        [GETS_FIVE | {"address": "10.0.0.5", "adopt": True}],
        [NET, record("10.0.0.5")],
        ["adopt 10.0.0.5"],
    ),
    "in a populated range by now": ([GETS_FIVE], [NET, record("10.0.0.4-10.0.0.6", mark_populated=True)], CHANGED),
    "in a utilized range by now": ([GETS_FIVE], [NET, record("10.0.0.4-10.0.0.6", mark_utilized=True)], CHANGED),
    "in a utilized prefix by now": ([GETS_FIVE], [NET, record("10.0.0.0/28", mark_utilized=True)], CHANGED),
    "a prefix inside the planned one": ([GETS_BLOCK], [NET, record("10.0.0.36/30")], CHANGED),
    "a prefix around the planned one": ([GETS_BLOCK], [NET, record("10.0.0.0/25")], CHANGED),
    "an address inside the planned range": ([GETS_RUN], [NET, record("10.0.0.6")], CHANGED),
    "the parent has moved to a VRF": ([GETS_FIVE], [record(PARENT, vrf="red")], CHANGED),
    "outside the parent": ([claim(planned={"ip": "10.0.1.5"})], [NET, record(OTHER)], CHANGED),
    "the broadcast address": ([claim(planned={"ip": "10.0.0.255"})], [NET], CHANGED),
    "the parent itself": ([GETS_BLOCK | {"planned": {"prefix": PARENT}}], [NET], CHANGED),
    "kept back by reserve_first": ([GETS_FIVE | {"reserve_first": 9}], [NET], CHANGED),
    "not kept back by the pool": ([GETS_FIVE | {"kept_back": [f"{A}-{B}"]}], [NET], CHANGED),
    "not what the claim asks for": ([GETS_FIVE | {"address": A}], [NET], CHANGED),
    "of another length": ([GETS_BLOCK | {"prefix_length": 27}], [NET], CHANGED),
    "of another size": ([GETS_RUN | {"size": 5}], [NET], CHANGED),
    "a bad one fails alone": ([claim("db", planned={"ip": "x"}), GETS_FIVE], [NET], [*CHANGED, "propose 10.0.0.5"]),
}


@table(RESERVED)
def test_reserve_first_keeps_back_the_lowest_addresses(asked, in_netbox, decision):
    assert place(asked, in_netbox, looks=2 if "fail Exhausted" in decision else 1) == decision


@table(KEPT_BACK)
def test_a_claim_in_a_pools_prefix_draws_only_from_what_is_kept_back(asked, in_netbox, decision):
    assert place(asked, in_netbox, looks=2 if "fail Exhausted" in decision else 1) == decision


@table(PLANNED)
def test_a_claim_gets_its_planned_value_or_none(asked, in_netbox, decision):
    assert place(asked, in_netbox) == decision


@table(
    {
        f"{number} {name}": row
        for number, rows in enumerate((RESERVED, KEPT_BACK, PLANNED))
        for name, row in rows.items()
    }
)
def test_check_mode_chooses_as_a_real_run_does(asked, in_netbox, decision):
    assert place(asked, in_netbox, check=True) == [
        said.replace(f"NetBox picks in {PARENT}", f"predict {A}") for said in decision
    ]


UNUSABLE = [
    {"ip": 5},
    {"ip": ["10.0.0.5"]},
    {"ip": "10.0.0.5\0"},
    {"ip": "1" * 10_000},
    {"ip": "2001:db8::5"},
    {"ip": "10.0.0.5", "address": "10.0.0.6/32"},
    {"ip": "10.0.0.5", "vrf": {}},
    {"prefix": "10.0.0.32/28"},
]


@pytest.mark.parametrize("planned", UNUSABLE, ids=lambda planned: ascii(planned)[:50])
def test_a_plan_with_no_usable_value_gives_none(planned):
    assert place([claim(planned=planned)], [NET]) == CHANGED


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize("asked", [NINE, INNER, GETS_FIVE, GETS_BLOCK, GETS_RUN])
def test_an_old_netbox_needs_lock(asked, check):
    assert place([asked], [NET], old=True, check=check) == ["fail NetBoxTooOld"]
    assert place([asked | LOCK], [NET], old=True, check=check) == place([asked], [NET])


STORED = {
    "reserve_first moves no claim": (NINE, [record(A, WEB)], f"keep {A}"),
    "nor does the pool": (INNER, [record(A, WEB)], f"keep {A}; warn: not kept back"),
    "a proposal that is not kept back": (INNER, [record(A, WEB, state="unconfirmed")], f"delete {A}; create"),
    "a held value that is kept back": (INNER, [record(B, WEB, state="held")], f"keep {B}"),
    "a held value that the pool may have given": (INNER, [record(A, WEB, state="held")], "fail ClaimChanged"),
    "a preserved one likewise": (INNER, [record(A, WEB, state="released")], "fail ClaimChanged"),
    "the plan was applied before": (GETS_FIVE, [record("10.0.0.5", WEB)], "keep 10.0.0.5"),
    "an apply was killed": (GETS_FIVE, [record("10.0.0.5", WEB, state="unconfirmed")], "confirm 10.0.0.5"),
    "another run gave another value": (GETS_FIVE, [record(A, WEB)], "fail PlanChanged"),
    "another run proposes another": (GETS_FIVE, [record(A, WEB, state="unconfirmed")], f"delete {A}; create"),
    "the planned proposal has lost": (
        GETS_FIVE,
        [record("10.0.0.5", WEB, state="unconfirmed"), record(A, WEB)],
        "delete 10.0.0.5; fail PlanChanged",
    ),
    "the same address in another VRF": (GETS_FIVE, [record("10.0.0.5", WEB, vrf="red")], "fail PlanChanged"),
    "a renamed claim with another value": (GETS_FIVE | {"previous_name": "db"}, [record(A, DB)], "fail PlanChanged"),
    "a release takes no value": (GETS_FIVE | {"state": "absent"}, [record(A, WEB)], f"release {A}; absent"),
}


@table(STORED)
def test_a_claim_that_has_a_record(asked, in_netbox, decision):
    assert decide(asked, in_netbox) == decision
