"""Random pools, worked out once with netaddr and once by listing every address."""

import random
from contextlib import suppress
from ipaddress import ip_address, ip_network
from itertools import combinations

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError
from ansible_collections.berth.infra.plugins.module_utils._pools.kinds import POOL_KIND
from ansible_collections.berth.infra.plugins.module_utils._pools.model import layout
from ansible_collections.berth.infra.plugins.module_utils._pools.spec import Request
from tests.support.pools import occupancy_of

ADDRESSES, PREFIXES = (POOL_KIND["namespace", type_].ref("n", "p") for type_ in ("address", "prefix"))
SUBNETS = ["10.0.0.0/26", "0.0.0.0/26", "255.255.255.192/26", "fd00::/122", "::/122", "ffff:" * 7 + "ffc0/122"]
seeds = pytest.mark.parametrize("seed", range(4))


def entries(rng, subnet, count):
    """Entries in all three forms, and the addresses in them."""
    texts, members = [], set()
    for _ in range(count):
        low, high = sorted(rng.choices(range(subnet.num_addresses), k=2))
        cidr = f"{subnet[low]}/{subnet.max_prefixlen - rng.randrange(5)}"
        text, inside = rng.choice(
            [
                (str(subnet[low]), [subnet[low]]),
                (f"{subnet[low]}-{subnet[high]}", [subnet[index] for index in range(low, high + 1)]),
                (cidr, ip_network(cidr, strict=False)),
            ]
        )
        texts.append(text)
        members.update(inside)
    return texts, members


def address_pool(rng, subnet):
    (addresses, usable), (excluded, holes) = (entries(rng, subnet, rng.randrange(low, 4)) for low in (1, 0))
    gateway, reserved = rng.choice([None, rng.choice(list(subnet))]), rng.random() < 0.5
    edges = set() if reserved else {subnet[0], subnet[-1 if subnet.version == 4 else 0]}
    spec = {"addresses": addresses, "excludedAddresses": excluded, "allocateReservedIPAddresses": reserved}
    return spec | {"prefix": subnet.prefixlen, "gateway": gateway and str(gateway)}, usable - holes - edges - {gateway}


def drain(occupancy):
    taken = []
    with suppress(BerthError):
        while True:
            taken.append(ip_address(str(occupancy.take(("n", "c"), None))))
    return taken


@seeds
def test_an_address_pool_hands_out_exactly_its_free_addresses_lowest_first(seed):
    rng = random.Random(seed)
    for _ in range(100):
        subnet = ip_network(rng.choice(SUBNETS))
        spec, usable = address_pool(rng, subnet)
        held = rng.choices(list(subnet), k=rng.randrange(12))
        occupancy, free = occupancy_of(ADDRESSES, {"spec": spec}, map(str, held)), usable - set(held)
        strays = [address for address in held if address not in usable]
        assert tuple(occupancy.counts.values()) == (len(usable), len(held), len(free), len(strays)), spec
        assert occupancy.status["ipAddresses"]["outOfRange"] == len(set(strays))
        wish, granted = rng.choice(list(subnet)), False
        with suppress(BerthError):
            granted = occupancy.take(("n", "wish"), Request.parse(str(wish), "address")) is not None
        assert granted == (wish in free)
        assert drain(occupancy) == sorted(free - {wish}), spec


@seeds
def test_a_prefix_pool_hands_out_exactly_its_untouched_blocks_and_sees_every_collision(seed):
    rng, space = random.Random(seed), ip_network("fd00::/121")

    def block(shortest, longest):
        return rng.choice(list(space.subnets(new_prefix=rng.randint(shortest, longest))))

    for _ in range(60):
        length = rng.randint(123, 127)
        prefixes, held = [block(121, length) for _ in range(3)], [block(123, 128) for _ in range(rng.randrange(6))]
        excluded, holes = entries(rng, space, rng.randrange(2))
        spec = {"prefixes": list(map(str, prefixes)), "allocationPrefixLength": length, "excludedPrefixes": excluded}
        usable = {each for prefix in prefixes for each in prefix.subnets(new_prefix=length) if holes.isdisjoint(each)}
        free = sorted(each[0] for each in usable if not any(each.overlaps(other) for other in held))
        occupancy = occupancy_of(PREFIXES, {"spec": spec}, map(str, held))
        assert tuple(occupancy.counts.values()) == (
            len(usable),
            len(held),
            len(free),
            sum(h not in usable for h in held),
        )
        assert drain(occupancy) == free, spec
        pairs = {(f"h{a}", f"h{b}") for a, b in combinations(range(len(held)), 2) if held[a].overlaps(held[b])}
        assert {tuple(sorted((key[1], r.key[1]))) for key, found in occupancy.rivals.items() for r in found} == pairs


@seeds
def test_a_collision_spares_every_confirmed_occupant_or_else_one_pending_one_in_any_order(seed):
    rng = random.Random(seed)
    for _ in range(100):
        held = [f"10.0.0.{rng.randrange(4)}{rng.choice(['', '?', '?'])}" for _ in range(8)]
        occupancy = occupancy_of(ADDRESSES, {}, held)
        losers = {occupant.key for occupant in occupancy.losers}
        for address in {entry.rstrip("?") for entry in held}:
            left = [h.is_pending for h in occupancy.occupants if h.values["ip"] == address and h.key not in losers]
            assert left == ([False] * held.count(address) or [True])
        shuffled = type(occupancy)(ADDRESSES, {}, rng.sample(occupancy.occupants, len(held)))
        assert {occupant.key for occupant in shuffled.losers} == losers


def test_thousands_of_copies_of_one_address_leave_one_winner_and_few_pairs():
    occupancy = occupancy_of(ADDRESSES, {}, ["10.0.0.1?"] * 3000 + ["10.0.0.1"])
    assert {occupant.key for occupant in occupancy.losers} == {
        occupant.key for occupant in occupancy.occupants if occupant.is_pending
    }
    assert max(map(len, occupancy.rivals.values())) < 20


@seeds
def test_exactly_the_pools_that_share_an_address_get_a_warning(seed):
    rng = random.Random(seed)
    for _ in range(50):
        made = {ADDRESSES._replace(name=f"p{n}"): address_pool(rng, ip_network(rng.choice(SUBNETS))) for n in range(6)}
        sharing = {ref for a, b in combinations(made, 2) if made[a][1] & made[b][1] for ref in (a, b)}
        assert (
            set(layout.overlaps({ref: layout.parse(ref.kind, spec, {}) for ref, (spec, _) in made.items()})) == sharing
        )
