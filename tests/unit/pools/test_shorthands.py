"""What a pool stores for a left-out prefix, ``gateway: first`` or ``last``, and ``reserve_first``."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._pools.spec import POOL_OPTIONS, parse_pool

V4, V6 = ["10.0.0.0/24"], ["2001:db8::/64"]


def parse(options):
    return parse_pool(validate(POOL_OPTIONS, {"name": "p", "namespace": "n", **options}) | {"installation": "default"})


@pytest.mark.parametrize(
    ("options", "stored", "lowest"),
    [
        ({"addresses": V4}, {"prefix": 24}, "10.0.0.1"),
        ({"addresses": V4, "prefix": 16}, {"prefix": 16}, "10.0.0.1"),
        ({"addresses": V4, "gateway": "first"}, {"gateway": "10.0.0.1"}, "10.0.0.2"),
        ({"addresses": V4, "gateway": " Last "}, {"gateway": "10.0.0.254"}, "10.0.0.1"),
        ({"addresses": V6, "gateway": "last"}, {"gateway": "2001:db8::ffff:ffff:ffff:ffff"}, "2001:db8::1"),
        ({"addresses": ["10.0.0.0/31"], "gateway": "last", "allocate_reserved_addresses": True}, {}, "10.0.0.0"),
        (
            {"addresses": ["10.0.0.50-10.0.0.60"], "prefix": 24, "gateway": "first"},
            {"gateway": "10.0.0.1"},
            "10.0.0.50",
        ),
        (
            {"addresses": V4, "gateway": "first", "reserve_first": 9, "excluded_addresses": ["10.0.0.99"]},
            {"excludedAddresses": ["10.0.0.99", "10.0.0.1-10.0.0.9"]},
            "10.0.0.10",
        ),
        ({"addresses": V6, "reserve_first": 15}, {"excludedAddresses": ["2001:db8::1-2001:db8::f"]}, "2001:db8::10"),
        (
            {"addresses": ["10.0.0.20-10.0.0.29", "10.0.0.5-10.0.0.6"], "prefix": 24, "reserve_first": 3},
            {"excludedAddresses": ["10.0.0.5-10.0.0.6", "10.0.0.20"]},
            "10.0.0.21",
        ),
    ],
)
def test_the_pool_stores_plain_values(options, stored, lowest):
    spec = parse(options)
    assert stored.items() <= spec.wanted["spec"].items()
    assert str(spec.layout.ranges[0][0]) == lowest


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"addresses": [*V4, "10.0.1.0/24"]}, "prefix is required, unless addresses is one CIDR"),
        ({"addresses": ["10.0.0.1-10.0.0.9"], "gateway": "first"}, "prefix is required"),
        ({"addresses": ["10.0.0.300/24"], "gateway": "first"}, "addresses has '10.0.0.300/24', which is not valid"),
        ({"gateway": "first"}, "addresses must be a list"),
        ({"addresses": ["10.0.0.0/31"], "gateway": "first"}, "addresses has nothing to hand out"),
        ({"addresses": V4, "reserve_first": 254}, "leaves none of the pool's 254 addresses"),
        ({"addresses": V4, "reserve_first": -1}, "reserve_first cannot be negative"),
        ({"prefixes": ["fd00::/48"], "reserve_first": 1}, "Use excluded_prefixes"),
        ({"prefixes": ["fd00::/48"], "gateway": "first"}, "Write the gateway's address"),
    ],
)
def test_a_mistake_names_its_option(options, phrase):
    with pytest.raises(InvalidInput, match=phrase):
        parse(options)
