"""What a pool's spec lets it hand out, and every rule that the spec must keep. Pure."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..._core.errors import BerthError, InvalidInput
from ..._core.kube.kinds import Kind, Obj, Ref
from ..._core.libraries import optional
from ..kinds import is_prefix_pool
from ..reasons import PoolReason
from . import addresses
from .addresses import WIDTH, range_text, text

with optional():
    from netaddr import IPAddress, IPNetwork, IPRange, IPSet

DEFAULT_LENGTH = 64
GRACE = "addressReuseGracePeriodSeconds"
_MOST_PROBLEMS = 10


@dataclass(frozen=True)
class Layout:
    """A pool's slots. A slot is what one claim gets: an address, or a block of a prefix pool."""

    usable: IPSet
    """Whole slots only."""
    host_bits: int
    """Of one slot, so 0 for an address."""
    prefix: int
    gateway: str | None
    warnings: tuple[str, ...] = ()

    @property
    def slot_size(self) -> int:
        return 1 << self.host_bits

    @cached_property
    def total(self) -> int:
        return int(self.usable.size) // self.slot_size

    @cached_property
    def ranges(self) -> list[IPRange]:
        """The usable addresses, lowest first."""
        return list(self.usable.iter_ipranges())

    def allows(self, slot: IPNetwork | None) -> bool:
        """Whether this is one of the pool's slots. It searches the ranges, as ``in`` on an ``IPSet`` is far slower."""
        if slot is None or slot.size != self.slot_size:
            return False
        index = bisect_right(self.ranges, slot.first, key=lambda usable: usable.first)
        return index > 0 and slot in self.ranges[index - 1]

    def slot_at(self, address: IPAddress) -> IPNetwork | None:
        """The usable slot that starts at this address, if there is one."""
        length = WIDTH[address.version] - self.host_bits
        if length < 0:
            return None
        slot = addresses.network(address, length)
        return slot if slot.ip == address and self.allows(slot) else None

    def without(self, occupied: IPSet) -> IPSet:
        """The slots that none of these addresses touch."""
        return _whole_slots(self.usable - occupied, self.host_bits)


def _whole_slots(members: IPSet, host_bits: int) -> IPSet:
    """An ``IPSet`` keeps the widest CIDRs that it can, so one that is smaller than a slot is part of no whole slot."""
    if not host_bits:
        return members
    return IPSet(cidr for cidr in members.iter_cidrs() if cidr.size >= 1 << host_bits)


class _Reader:
    """Reads a spec's fields and gathers what is wrong, so that one message can name it all."""

    def __init__(self, spec: Obj, names: Mapping[str, str]) -> None:
        self.spec, self.names = spec, names
        self.problems: list[str] = []
        self.first_of_version: dict[int, str] = {}
        """For each IP version that occurs, its first entry in words."""

    def refuse(self, field: str, problem: str) -> None:
        self.problems.append(f"{self.names.get(field, field)} {problem}.")

    def raise_problems(self) -> None:
        if not self.problems:
            return
        shown = self.problems[:_MOST_PROBLEMS]
        if more := len(self.problems) - len(shown):
            shown.append(f"There are {more} more errors.")
        raise InvalidInput(" ".join(shown))

    def entries(self, field: str, *, required: bool = False) -> dict[str, IPRange | IPNetwork]:
        """The valid entries of a list, by their text."""
        listed = self.spec.get(field) or []
        if not isinstance(listed, list) or (required and not listed):
            self.refuse(field, "must be a list with at least one entry")
            return {}
        return {written: entry for written in listed if (entry := self._entry(field, written))}

    def gateway(self) -> IPNetwork | None:
        written = self.spec.get("gateway")
        if not written:
            return None
        if "/" in str(written) or "-" in str(written):
            self.refuse("gateway", f"{str(written)[:80]!r} must be one address, without a prefix length")
            return None
        entry = self._entry("gateway", written)
        return IPNetwork(entry[0]) if entry else None

    def number(self, field: str, lowest: int, highest: int, default: int | None = None) -> int:
        value = default if self.spec.get(field) is None else self.spec[field]
        if type(value) is int and lowest <= value <= highest:
            return value
        self.refuse(field, f"must be a whole number from {lowest} to {highest}")
        return lowest

    def _entry(self, field: str, written: Any) -> IPRange | IPNetwork | None:
        try:
            entry = addresses.parse_entry(written)
        except ValueError as error:
            self.refuse(field, f"has {str(written)[:100]!r}, which is not valid: {error}")
            return None
        self.first_of_version.setdefault(entry.version, f"{self.names.get(field, field)} {written}")
        return entry


def _address_pool(read: _Reader) -> Layout:
    entries = read.entries("addresses", required=True)
    kept_back = list(read.entries("excludedAddresses").values())
    gateway = read.gateway()
    prefix = read.number("prefix", 0, 128)
    read.number(GRACE, 0, 2**31 - 1, default=0)
    if len(first := read.first_of_version) > 1:
        read.problems.append(f"{first[4]} is IPv4 and {first[6]} is IPv6; a pool has one family.")
    read.raise_problems()

    subnet = _subnet(entries.values(), prefix)
    shown = f"{text(subnet.ip)}/{prefix}"
    for written, entry in entries.items():
        if entry.last > subnet.last:
            problem = f"has {written}, which is not inside the subnet {shown}; shorten prefix, or remove it"
            read.refuse("addresses", problem)
    read.raise_problems()

    if gateway:
        kept_back.append(gateway)
    if not read.spec.get("allocateReservedIPAddresses"):
        kept_back += [subnet[0], subnet[-1]] if subnet.version == 4 else [subnet[0]]
    warnings = []
    if gateway and gateway not in subnet and not range_text(gateway).startswith("fe80:"):
        warnings.append(f"its gateway {range_text(gateway)} is outside the subnet {shown}")
    usable = IPSet(entries.values()) - IPSet(kept_back)
    return Layout(usable, 0, prefix, read.spec.get("gateway") or None, tuple(warnings))


def _subnet(entries: Iterable[IPRange | IPNetwork], prefix: int) -> IPNetwork:
    """The subnet of the lowest address."""
    lowest = min(entries, key=lambda entry: entry.first)[0]
    if prefix > WIDTH[lowest.version]:
        raise InvalidInput(f"prefix {prefix} is too long for IPv4; use at most 32.")
    return addresses.network(lowest, prefix)


def _prefix_pool(read: _Reader) -> Layout:
    entries = read.entries("prefixes", required=True)
    excluded = read.entries("excludedPrefixes")
    gateway = read.gateway()
    length = read.number("allocationPrefixLength", 1, 128, default=DEFAULT_LENGTH)
    if 4 in read.first_of_version:
        read.problems.append(f"{read.first_of_version[4]} is IPv4; a prefix pool is IPv6 only.")
    read.raise_problems()

    host_bits = WIDTH[6] - length
    for written, entry in entries.items():
        if "/" not in written:
            read.refuse("prefixes", f"has {written}, which is not a CIDR; write it like fd00::/48")
        elif addresses.split_cidr(written)[0] != entry[0]:
            read.refuse("prefixes", f"has {written}, which has host bits set; start it at {text(entry[0])}")
        elif entry.size < 1 << host_bits:
            read.refuse("prefixes", f"has {written}, which is smaller than one /{length} block; use a shorter prefix")
    read.raise_problems()

    usable = _whole_slots(IPSet(entries.values()) - IPSet(excluded.values()), host_bits)
    warnings = []
    if not host_bits:
        warnings.append("it hands out single addresses, for which an address pool is meant")
        if gateway and gateway in usable:
            warnings.append(f"it can hand out its gateway {range_text(gateway)}; exclude that address")
    return Layout(usable, host_bits, length, read.spec.get("gateway") or None, tuple(warnings))


def parse(kind: Kind, spec: Obj, names: Mapping[str, str]) -> Layout:
    """The layout of a pool's ``spec``. ``names`` gives the fields the names under which the user wrote them."""
    read = _Reader(spec, names)
    return _prefix_pool(read) if is_prefix_pool(kind) else _address_pool(read)


def of_addresses(spec: Obj) -> Layout:
    """The layout of an address pool's ``spec``."""
    return _address_pool(_Reader(spec, {}))


def of_pool(ref: Ref, pool: Obj) -> Layout | BerthError:
    """The layout of a stored pool. It may never have met a webhook, so it is checked like any input."""
    spec = pool.get("spec")
    try:
        return parse(ref.kind, spec if isinstance(spec, dict) else {}, {})
    except InvalidInput as error:
        return BerthError(PoolReason.POOL_INVALID, f"{ref} is not valid: {error.msg}")


def overlaps(layouts: Mapping[Ref, Layout]) -> dict[Ref, str]:
    """A warning for each pool that shares addresses with another.

    Intersecting every two pools would take quadratic time. So all ranges are sorted, and each is compared with the
    earlier one that reaches highest.
    """
    ranges = [(usable, ref) for ref, layout in layouts.items() for usable in layout.ranges]
    ranges.sort(key=lambda pair: (pair[0].key(), pair[1]))
    if not ranges:
        return {}
    warnings: dict[Ref, str] = {}
    highest, its_pool = ranges[0]
    for usable, ref in ranges[1:]:
        if usable[0] in highest:
            shared = range_text(IPRange(usable[0], min(usable[-1], highest[-1])))
            warning = f"{its_pool} and {ref} overlap in {shared}, so each can hand out an address that the other has."
            warnings.setdefault(ref, warning)
            warnings.setdefault(its_pool, warning)
        if usable[-1] > highest[-1]:
            highest, its_pool = usable, ref
    return warnings
