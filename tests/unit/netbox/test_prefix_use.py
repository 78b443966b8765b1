"""A prefix stays while a claim lies inside it. Every release here has ``force``, which does not override that."""

import pytest

from tests.support.netbox_plans import claim, record, release_values

A = "10.0.0.1"
OWN, OTHERS = claim("db", part_of="acme", cluster="east"), claim("db", part_of="globex")
NET = claim("net", prefix_length=26, part_of="acme", cluster="east")
OUTER, INNER = record("10.0.0.0/26", NET), record("10.0.0.0/28", NET | {"name": "inner", "prefix_length": 28})

CONTENTS = {
    "nothing": ([], "released", "released"),
    "an address of no claim": ([record(A)], "released", "released"),
    "a claim beside it": ([record("10.0.0.64", OTHERS)], "released", "released"),
    "a claim in another VRF": ([record(A, OTHERS, vrf="red")], "released", "released"),
    "a claimed prefix around it": ([record("10.0.0.0/25", OTHERS | {"prefix_length": 25})], "released", "released"),
    "its twin": ([OUTER], "released", "released"),
    "another tenant's address": ([record(A, OTHERS)], "InUse", "InUse"),
    "another tenant's range": ([record("10.0.0.1-10.0.0.4", OTHERS | {"size": 4})], "InUse", "InUse"),
    "another tenant's held address": ([record(A, OTHERS, state="held")], "InUse", "released"),
    "netbox-operator's address": ([record(A, OTHERS, by="operator")], "InUse", "InUse"),
    "the tenant's address": ([record(A, OWN)], "InUse", "InUse"),
    "the tenant's prefix": ([INNER], "InUse", "InUse"),
    "the tenant's held address": ([record(A, OWN, state="held")], "InUse", "released"),
    "the tenant's preserved address": ([record(A, OWN, state="released")], "InUse", "InUse"),
    "an address that awaits confirmation": ([record(A, OTHERS, state="unconfirmed")], "released", "released"),
    "its namesake's in another cluster": ([record(A, OWN | {"cluster": "west"})], "InUse", "InUse"),
    "its namesake's in another installation": ([record(A, OWN | {"installation": "lab"})], "InUse", "InUse"),
}


@pytest.mark.parametrize(("others", "at_once", "with_a_hold"), CONTENTS.values(), ids=list(CONTENTS))
def test_what_keeps_a_prefix(others, at_once, with_a_hold):
    assert release_values([OUTER], others) == [at_once]
    assert release_values([OUTER], others, release_after="1h") == [with_a_hold]


def test_a_prefix_whose_hold_has_ended_stays_around_a_value_that_is_still_held():
    expired = record("10.0.0.0/26", NET, state="held")
    assert release_values([expired], [record(A, OWN, state="held")], release_after="1h") == ["InUse"]


TOGETHER = {
    "the tenant's address": (OWN, "released"),
    "the tenant's address, which is to be held": (OWN | {"release_after": "1h"}, "InUse"),
    "another tenant's address": (OTHERS, "InUse"),
}


@pytest.mark.parametrize(("inner", "verdict"), TOGETHER.values(), ids=list(TOGETHER))
def test_a_prefix_goes_together_with_an_address_of_its_own_tenant(inner, verdict):
    assert release_values([OUTER, record(A, inner)], []) == [verdict, "released"]


NESTED = {
    "both go": ([], ["released", "released"]),
    "the inner one stays": ([record(A, OTHERS)], ["InUse", "InUse"]),
    "only the outer one stays": ([record("10.0.0.33", OTHERS)], ["InUse", "released"]),
}


@pytest.mark.parametrize(("others", "verdicts"), NESTED.values(), ids=list(NESTED))
def test_a_prefix_goes_together_with_one_inside_it(others, verdicts):
    assert release_values([OUTER, INNER], others) == verdicts
