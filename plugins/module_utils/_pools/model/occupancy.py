"""Who occupies what in one pool, as one consistent list of IPAddresses showed it. Pure.

This is where a race is judged. A new IPAddress is pending, and may be confirmed only while a list
that contains it shows no rival. Of two that collide, the later one's list always shows the earlier.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from ..._core.errors import BerthError
from ..._core.kube.kinds import Obj, Ref, is_terminating
from ..._core.libraries import optional
from .. import kinds
from ..kinds import Key
from ..reasons import PoolReason
from ..spec import Request
from . import layout
from .addresses import range_text
from .layout import Layout
from .occupant import Occupant, predecessors

with optional():
    from netaddr import IPAddress, IPNetwork, IPSet, iter_iprange

_STATUS_CAP = 2**63 - 1
_MOST_RIVALS = 16


class Occupancy:
    """One pool and its IPAddresses. It also hands out the free slots, lowest first, to the plans of one round."""

    def __init__(self, ref: Ref, pool: Obj | None, occupants: Sequence[Occupant]) -> None:
        self.ref, self.pool, self.occupants = ref, pool, occupants
        self.is_paused = kinds.is_annotated(pool, kinds.PAUSED)
        self.taken: dict[IPAddress, Key] = {}
        """The slots that this round's plans are about to fill, by their first address."""
        self.promised: dict[IPAddress, Key] = {}
        """The slots that a saved plan or a record keeps for claims, even for those that cannot take them yet."""
        self.owed: dict[Key, IPAddress] = {}
        """The addresses that claims had before they lost their objects, and get again."""
        self.withheld = IPSet()
        """What others use, as NetBox shows."""
        self.closed: BerthError | None = None
        """Set while it is not known what is owed or withheld. The pool then gives out nothing."""
        self.is_freeing = False
        """Whether this round removes an address, so that the pool may have more room in the next."""

    @cached_property
    def layout(self) -> Layout | BerthError:
        return layout.of_pool(self.ref, self.pool or {})

    @property
    def valid_layout(self) -> Layout:
        if isinstance(self.layout, BerthError):
            raise self.layout
        return self.layout

    # Renames

    @cached_property
    def _predecessors(self) -> dict[Key, Occupant]:
        return predecessors(self.occupants)

    @cached_property
    def _successors(self) -> dict[Key, Occupant]:
        """Of several that want one address, the best ranked."""
        heirs = [occupant for occupant in self.occupants if occupant.key in self._predecessors]
        worst_first = sorted(heirs, key=lambda heir: heir.rank, reverse=True)
        return {self._predecessors[heir.key].key: heir for heir in worst_first}

    def predecessor_of(self, occupant: Occupant) -> Occupant | None:
        return self._predecessors.get(occupant.key)

    def successor_of(self, occupant: Occupant) -> Occupant | None:
        return self._successors.get(occupant.key)

    def is_handed_over(self, occupant: Occupant) -> bool:
        """Whether a confirmed successor holds the address, so that removing this occupant releases nothing."""
        successor = self.successor_of(occupant)
        return successor is not None and not successor.is_pending and not is_terminating(successor.obj)

    # Collisions

    @cached_property
    def rivals(self) -> dict[Key, list[Occupant]]:
        """For each occupant that shares an address, those that it shares with: of very many, the ones that decide."""
        in_slot: dict[IPNetwork, list[Occupant]] = defaultdict(list)
        for occupant in self.occupants:
            if occupant.slot:
                in_slot[occupant.slot].append(occupant)
        nested = _overlapping(in_slot) if kinds.is_prefix_pool(self.ref.kind) else {}
        rivals: dict[Key, list[Occupant]] = {}
        for slot, occupants in in_slot.items():
            sharing = _deciding(occupants) + nested.get(slot, [])
            if len(sharing) == 1:
                continue
            deciding = _deciding(sharing)
            for occupant in occupants:
                if others := [other for other in deciding if not self._are_one_holder(occupant, other)]:
                    rivals[occupant.key] = others
        return rivals

    def _are_one_holder(self, one: Occupant, other: Occupant) -> bool:
        return one is other or self.predecessor_of(one) is other or self.predecessor_of(other) is one

    def confirmed_rival(self, occupant: Occupant) -> Occupant | None:
        return next((rival for rival in self.rivals.get(occupant.key, ()) if not rival.is_pending), None)

    def has_lost(self, occupant: Occupant) -> bool:
        """Whether it is pending and a collision went against it. It was never reported, so any run may delete it."""
        if not occupant.is_pending or is_terminating(occupant.obj):
            return False
        return any(rival.rank < occupant.rank for rival in self.rivals.get(occupant.key, ()))

    @cached_property
    def losers(self) -> list[Occupant]:
        return [occupant for occupant in self.occupants if self.has_lost(occupant)]

    # Free slots

    @cached_property
    def _occupied(self) -> IPSet:
        return IPSet(occupant.slot for occupant in self.occupants if occupant.slot)

    @cached_property
    def free(self) -> IPSet:
        return self.valid_layout.without(self._occupied)

    @cached_property
    def _free_slots(self) -> Iterator[IPAddress]:
        """The first address of each, lowest first."""
        size = self.valid_layout.slot_size
        offered = self.free - self.withheld if self.withheld else self.free
        return (first for cidr in offered.iter_cidrs() for first in iter_iprange(cidr[0], cidr[-1], size))

    def take(self, key: Key, request: Request | None) -> IPAddress:
        """Set aside the requested slot, or the lowest free one, and give its first address."""
        address = self._requested(key, request) if request else self._lowest_free()
        self.taken[address] = key
        return address

    def _lowest_free(self) -> IPAddress:
        for address in self._free_slots:
            if address not in self.taken and address not in self.promised:
                return address
        unit = "blocks" if kinds.is_prefix_pool(self.ref.kind) else "addresses"
        msg = f"{self.ref} has none of its {self.valid_layout.total} {unit} free. Add to it, or release some."
        raise BerthError(PoolReason.POOL_EXHAUSTED, msg)

    def _requested(self, key: Key, request: Request) -> IPAddress:
        valid = self.valid_layout
        slot = valid.slot_at(request.address)
        if slot is None or request.length not in (None, valid.prefix):
            msg = f"{self.ref} does not hand out {request}. It has {_some_ranges(valid)}, as /{valid.prefix}."
            raise BerthError(PoolReason.ADDRESS_OUT_OF_RANGE, msg)
        if user := self.user_of(slot, besides=key):
            msg = f"{request} of {self.ref} is held by {user}. Ask for another address."
            raise BerthError(PoolReason.ADDRESS_IN_USE, msg)
        return request.address

    def user_of(self, slot: IPNetwork, *, besides: Key) -> str | None:
        """Who has one of the pool's slots, is about to take it, or has been promised it."""
        if user := self.taken.get(slot.ip) or self._occupant_of(slot):
            return "/".join(user)
        if slot.ip in self.withheld:
            return "someone else's record in NetBox"
        promised_to = self.promised.get(slot.ip, besides)
        return None if promised_to == besides else "/".join(promised_to)

    def is_kept_from(self, key: Key, address: IPAddress) -> bool:
        """Whether NetBox has the address for someone else, so that a pending IPAddress on it must go."""
        promised_to = self.promised.get(address, key)
        is_owed_to_another = promised_to != key and self.owed.get(promised_to) == address
        return is_owed_to_another or address in self.withheld

    def _occupant_of(self, slot: IPNetwork) -> Key | None:
        if slot in self.free:
            return None
        return next(occupant.key for occupant in self.occupants if occupant.slot and _overlap(slot, occupant.slot))

    # Figures

    @cached_property
    def out_of_range(self) -> list[Occupant]:
        """The occupants of what the pool does not hand out. As with the provider, an unreadable block is one too."""
        valid = self.valid_layout
        counts_unreadable = kinds.is_prefix_pool(self.ref.kind)
        judged = (occupant for occupant in self.occupants if occupant.slot or counts_unreadable)
        return [occupant for occupant in judged if not valid.allows(occupant.slot)]

    @property
    def counts(self) -> dict[str, int]:
        """The true figures: ``free`` is how many more claims fit."""
        valid = self.valid_layout
        free = self.free.size // valid.slot_size
        used = len(self.occupants) - len(self._predecessors)
        return {"total": valid.total, "used": used, "free": free, "out_of_range": len(self.out_of_range)}

    @property
    def status(self) -> Obj:
        """The figures as the provider computes them, so that the two never undo each other's writes."""
        total, used = min(self.valid_layout.total, _STATUS_CAP), len(self.occupants)
        if kinds.is_prefix_pool(self.ref.kind):
            outside = len(self.out_of_range)
            free = max(0, total - used + outside)
        else:
            outside = len({occupant.slot for occupant in self.out_of_range})
            free = total - used
        return {"ipAddresses": {"total": total, "used": used, "free": free, "outOfRange": outside}}


def by_pool(pools: Mapping[Ref, Obj | None], occupants: Iterable[Occupant]) -> dict[Ref, Occupancy]:
    """The occupancy of each of these pools. None stands for a pool that does not exist."""
    in_pool: dict[Ref | None, list[Occupant]] = defaultdict(list)
    for occupant in occupants:
        in_pool[occupant.pool].append(occupant)
    return {ref: Occupancy(ref, pool, in_pool[ref]) for ref, pool in pools.items()}


def _overlap(one: IPNetwork, other: IPNetwork) -> bool:
    return one in other or other in one


def _overlapping(in_slot: Mapping[IPNetwork, list[Occupant]]) -> dict[IPNetwork, list[Occupant]]:
    """For each block, the deciding occupants of the wider and narrower blocks that it overlaps."""
    deciding = {block: _deciding(occupants) for block, occupants in in_slot.items()}
    found: dict[IPNetwork, list[Occupant]] = defaultdict(list)
    earlier: list[IPNetwork] = []
    for block in sorted(in_slot, key=IPNetwork.key):
        earlier = [other for other in earlier if _overlap(block, other)]
        for other in earlier:
            found[block] += deciding[other]
            found[other] += deciding[block]
        earlier.append(block)
    return found


def _deciding(occupants: list[Occupant]) -> list[Occupant]:
    """The best ranked, and the best ranked that are not being deleted. No verdict depends on the rest.

    Without this limit, n copies of one address would take memory for n * n pairs.
    """
    if len(occupants) <= _MOST_RIVALS:
        return occupants
    ranked = sorted(occupants, key=lambda occupant: occupant.rank)
    standing = [occupant for occupant in ranked[_MOST_RIVALS:] if not is_terminating(occupant.obj)]
    return ranked[:_MOST_RIVALS] + standing[:2]


def _some_ranges(valid: Layout) -> str:
    shown = ", ".join(map(range_text, valid.ranges[:3])) or "nothing"
    return f"{shown} and more" if len(valid.ranges) > 3 else shown
