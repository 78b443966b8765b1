"""What one run in check mode predicts over several batches. Each row: the batches, NetBox's records, the values."""

import pytest

from tests.support.netbox_plans import PARENT, claim, predict, record

A, B, RUN = "10.0.0.1", "10.0.0.2", "10.0.0.1-10.0.0.4"
NET, FIRST, V6 = record(PARENT), "10.0.0.0/28", "2001:db8::/48"
WEB, DB = claim(), claim("db")
NODES, LB = claim("nodes", prefix_length=28), claim("lb", size=4)
IN_FIRST = {"parent_prefix": FIRST}
FAR = "10.9.0.0/24"
MOVED = claim(parent_prefix=FAR, on_change="replace")


def gone(asked):
    return asked | {"state": "absent", "force": True}


FORECASTS = {
    "no address twice": ([[WEB], [DB]], [NET], [A, B]),
    "no prefix twice": ([[NODES], [NODES | {"name": "pods"}]], [NET], [FIRST, "10.0.0.16/28"]),
    "no range twice": ([[LB], [LB | {"name": "more"}]], [NET], [RUN, "10.0.0.5-10.0.0.8"]),
    "an address keeps out of a predicted range": ([[LB], [WEB]], [NET], [RUN, "10.0.0.5"]),
    "a range keeps out of a predicted address": ([[WEB], [LB]], [NET], [A, "10.0.0.2-10.0.0.5"]),
    "a predicted value is taken": ([[WEB], [DB | {"address": A}]], [NET], [A, "fail ValueTaken"]),
    "a predicted value is not another's planned one": (
        [[WEB], [DB | {"planned": {"ip": A}}]],
        [NET],
        [A, "fail PlanChanged"],
    ),
    "NetBox picks around what Berth chooses": ([[WEB, claim("db", kept_back=[RUN])]], [NET], [B, A]),
    "VRFs are counted apart": (
        [[WEB | {"vrf": "global"}], [DB | {"vrf": "red"}]],
        [NET, record(PARENT, vrf="red")],
        [A, f"{A} in VRF red"],
    ),
    "a claim that is served twice keeps its value": ([[WEB], [WEB], [DB]], [NET], [A, A, B]),
    "a claim that fails takes none": ([[WEB | {"parent_prefix": FAR}], [DB]], [NET], ["fail ParentNotFound", A]),
    "a parent fills up": (
        [[claim(name, parent_prefix="10.0.0.0/30")] for name in "abc"],
        [record("10.0.0.0/30")],
        [A, B, "fail Exhausted"],
    ),
    "an address in a predicted prefix": ([[NODES], [WEB | IN_FIRST]], [NET], [FIRST, A]),
    "with reserve_first": ([[NODES], [WEB | IN_FIRST | {"reserve_first": 9}]], [NET], [FIRST, "10.0.0.10"]),
    "with a plan": ([[NODES], [WEB | IN_FIRST | {"planned": {"ip": B}}]], [NET], [FIRST, B]),
    "a range in a predicted prefix": ([[NODES], [LB | IN_FIRST]], [NET], [FIRST, RUN]),
    "a prefix in one, and an address in that": (
        [[NODES], [claim("small", prefix_length=30) | IN_FIRST], [claim(parent_prefix="10.0.0.0/30")]],
        [NET],
        [FIRST, "10.0.0.0/30", A],
    ),
    "a predicted prefix has the addresses that were there": ([[NODES], [WEB | IN_FIRST]], [NET, record(A)], [FIRST, B]),
    "it shares its addresses with the one around it": ([[NODES], [WEB | IN_FIRST, DB]], [NET], [FIRST, A, B]),
    "it is in its parent's VRF": (
        [[NODES], [WEB | IN_FIRST]],
        [record(PARENT, vrf="red")],
        [f"{FIRST} in VRF red", f"{A} in VRF red"],
    ),
    "IPv6": (
        [[claim("nodes", parent_prefix=V6, prefix_length=64)], [claim(parent_prefix="2001:db8::/64")]],
        [record(V6)],
        ["2001:db8::/64", "2001:db8::1"],
    ),
    "a released address is free": ([[gone(WEB)], [DB]], [NET, record(A, WEB)], ["absent", A]),
    "a released prefix is free": (
        [[gone(NODES)], [NODES | {"name": "pods"}]],
        [NET, record(FIRST, NODES)],
        ["absent", FIRST],
    ),
    "a released range is free": ([[gone(LB)], [WEB]], [NET, record(RUN, LB)], ["absent", A]),
    "a preserved address is not": (
        [[gone(WEB) | {"preserve_in_netbox": True}], [DB]],
        [NET, record(A, WEB)],
        ["absent", B],
    ),
    "a released prefix is no parent": (
        [[gone(NODES)], [WEB | IN_FIRST]],
        [NET, record(FIRST, NODES)],
        ["absent", "fail ParentNotFound"],
    ),
    "a replaced value is free only after its batch": (
        [[MOVED | {"force": True}, DB], [claim("later")]],
        [NET, record(FAR), record(A, WEB)],
        ["10.9.0.1", B, A],
    ),
}


@pytest.mark.parametrize(("batches", "in_netbox", "values"), FORECASTS.values(), ids=list(FORECASTS))
def test_later_batches_see_what_earlier_ones_would_do(batches, in_netbox, values):
    assert predict(batches, in_netbox) == values
