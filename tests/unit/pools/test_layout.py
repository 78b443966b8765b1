"""The address grammar, the provider's worked figures, and every rule that its webhooks enforce."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._pools.model import addresses, layout
from ansible_collections.berth.infra.plugins.module_utils._pools.spec import POOL_OPTIONS, parse_pool
from tests.support.pools import occupancy_of

CAP = 2**63 - 1
V4 = {"addresses": ["10.0.0.0/24"], "prefix": 24}
V6 = {"prefixes": ["fd00::/48"]}


def parsed(**options):
    return parse_pool(validate(POOL_OPTIONS, {"name": "p", "namespace": "n", **options}) | {"installation": "i"})


@pytest.mark.parametrize(
    ("options", "held", "first", "status"),
    [
        (V4 | {"gateway": "10.0.0.1"}, [], "10.0.0.2 10.0.0.3", (253, 0, 253, 0)),
        (V4 | {"gateway": "10.0.0.1", "allocate_reserved_addresses": "yes"}, [], "10.0.0.0 10.0.0.2", (255, 0, 255, 0)),
        (V4 | {"addresses": "10.0.0.9,10.0.0.1-10.0.0.2,10.0.0.2"}, [], "10.0.0.1 10.0.0.2 10.0.0.9", (3, 0, 3, 0)),
        (V4 | {"excluded_addresses": "10.0.0.0/28, 10.0.0.17-10.0.0.19"}, [], "10.0.0.16 10.0.0.20", (236, 0, 236, 0)),
        ({"addresses": "10.0.1.0/24", "prefix": 16}, [], "10.0.1.0", (256, 0, 256, 0)),
        (V4 | {"addresses": "10.0.0.77/30", "gateway": "192.168.0.1"}, [], "10.0.0.76", (4, 0, 4, 0)),
        ({"addresses": "10.0.0.0/31", "prefix": 31}, [], "", (0, 0, 0, 0)),
        ({"addresses": "10.0.0.5", "prefix": 32, "allocate_reserved_addresses": True}, [], "10.0.0.5", (1, 0, 1, 0)),
        ({"addresses": "0.0.0.0/0", "prefix": 0}, [], "0.0.0.1", (2**32 - 2, 0, 2**32 - 2, 0)),
        (V4 | {"addresses": "10.0.0.10-10.0.0.20"}, ["10.0.0.10", "10.0.0.12"], "10.0.0.11 10.0.0.13", (11, 2, 9, 0)),
        (V4 | {"addresses": "10.0.0.10/31"}, ["10.0.0.10", "10.0.0.98", "10.0.0.99"], "10.0.0.11", (2, 3, -1, 2)),
        ({"addresses": "fd00::/120", "prefix": 120, "gateway": "fd00::1"}, [], "fd00::2", (254, 0, 254, 0)),
        ({"addresses": "fd00::/64", "prefix": 64}, ["FD00:0::1"], "fd00::2", (CAP, 1, CAP - 1, 0)),
        (V6, [], "fd00:: fd00:0:0:1::", (65536, 0, 65536, 0)),
        ({"prefixes": "fd00::/62", "excluded_prefixes": "fd00:0:0:1::5"}, [], "fd00:: fd00:0:0:2::", (3, 0, 3, 0)),
        ({"prefixes": "fd00:0:1::/56, fd00::/56", "allocation_prefix_length": "/60"}, [], "fd00::", (32, 0, 32, 0)),
        (V6, ["fd00::/63", "fd01::/64", "junk/64"], "fd00:0:0:2::", (65536, 3, 65536, 3)),
    ],
)  # fmt: skip
def test_order_and_status_equal_the_providers(options, held, first, status):
    spec = parsed(**options)
    occupancy = occupancy_of(spec.ref, spec.wanted, held)
    assert tuple(occupancy.status["ipAddresses"].values()) == status
    assert [addresses.text(occupancy.take(("n", "c"), None)) for _ in first.split()] == first.split()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"prefix": 24}, "addresses must be a list with at least one entry"),
        ({"addresses": "10.0.0.1-10.0.0.9"}, "prefix is required"),
        (V4 | {"addresses": "10.0.0.9-10.0.0.2"}, "reversed; write 10.0.0.2-10.0.0.9"),
        (V4 | {"addresses": "10.0.0.0/255.255.255.0"}, "needs a prefix length"),
        (V4 | {"addresses": "10.0.0.0/024"}, "needs a prefix length"),
        (V4 | {"addresses": "10.0.0.0/33"}, "from 0 to 32"),
        (V4 | {"addresses": "10.0.0.010"}, "not an IPv4 or IPv6 address"),
        (V4 | {"addresses": [167772161]}, "not an IPv4 or IPv6 address"),
        (V4 | {"addresses": "10.0.0.1-20"}, "'20' is not an IPv4"),
        (V4 | {"addresses": "fe80::1%eth0"}, "zone"),
        (V4 | {"addresses": "::ffff:10.0.0.1"}, "write 10.0.0.1"),
        (V4 | {"addresses": "10.0.0.1-fd00::1"}, "mixes IPv4 and IPv6"),
        (V4 | {"excluded_addresses": "x"}, "excluded_addresses has 'x'"),
        (V4 | {"prefix": -1}, "prefix must be"),
        (V4 | {"prefix": 33}, "too long for IPv4"),
        (V4 | {"reuse_grace_period": -1}, "reuse_grace_period must be"),
        (V4 | {"gateway": "10.0.0.1/24"}, "must be one address"),
        (V4 | {"gateway": "router"}, "gateway has 'router'"),
        (V4 | {"gateway": "fd00::1"}, "gateway fd00::1 is IPv6"),
        (V4 | {"addresses": "10.0.0.1, fd00::1"}, "one family"),
        (V4 | {"excluded_addresses": "fd00::1"}, "excluded_addresses fd00::1 is IPv6"),
        (V4 | {"addresses": "10.0.1.5, 10.0.0.0/30"}, "10.0.1.5, which is not inside the subnet 10.0.0.0/24"),
        (V4 | {"addresses": "10.0.0.250-10.0.1.2"}, "not inside the subnet"),
        (V4 | {"addresses": "10.0.1.0/23"}, "not inside the subnet"),
        (V4 | {"addresses": "x", "gateway": "y"}, "'x'.*'y'"),
        (V4 | {"addresses": ["10.0.0.1"] * 10_001}, "the limit is 10000"),
        (V4 | {"namespace": None}, "namespace is required"),
        (V4 | {"excluded_prefixes": "fd00::/64"}, "excluded_prefixes does not go with addresses"),
        (V4 | V6, "addresses does not go with prefixes"),
        ({"prefixes": "fd00::-fd00::ff"}, "not a CIDR"),
        ({"prefixes": "10.0.0.0/8"}, "IPv6 only"),
        ({"prefixes": "fd00::1/48"}, "host bits"),
        ({"prefixes": "fd00::/65"}, "smaller than one /64"),
        (V6 | {"allocation_prefix_length": 0}, "allocation_prefix_length must be"),
        (V6 | {"allocation_prefix_length": 129}, "allocation_prefix_length must be"),
        (V6 | {"gateway": "10.0.0.1"}, "IPv6 only"),
        (V6 | {"excluded_prefixes": "10.0.0.1"}, "IPv6 only"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, said):
    with pytest.raises(InvalidInput, match=said):
        parsed(**options)


def test_untidy_forms_give_the_same_pool_as_clean_ones():
    untidy = parsed(addresses=" FD00:0::A - FD00::00FF\r\nFD00::100 / 120", prefix="/64", gateway="FD00::1 ")
    assert untidy == parsed(addresses=["fd00::a-fd00::ff", "fd00::100/120"], prefix=64, gateway="fd00::1")


@pytest.mark.parametrize("spec", [None, "x", {"addresses": "10.0.0.1"}, V4 | {"addresses": [" 10.0.0.1", {}]}])
def test_a_stored_pool_is_read_as_strictly_as_the_provider_reads_it(spec):
    assert layout.of_pool(parsed(**V4).ref, {"spec": spec}).reason == "PoolInvalid"


def test_a_prefix_pool_of_single_addresses_warns_and_again_for_its_gateway():
    assert len(parsed(**V6, allocation_prefix_length=128).layout.warnings) == 1
    assert len(parsed(**V6, allocation_prefix_length=128, gateway="fd00::1").layout.warnings) == 2


@pytest.mark.parametrize("address", ["::", "::1", "::1:2", "0.0.0.0", "fd00:0:1:2:3:4:5:6", "fd00::1:0:0:1"])
def test_an_address_is_stored_as_the_provider_writes_it(address):
    assert addresses.tidy(address.upper()) == address
