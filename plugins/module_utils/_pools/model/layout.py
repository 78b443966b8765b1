"""What a pool's spec lets it hand out, and every rule that the spec must keep. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..._core.errors import BerthError, InvalidInput
from ..._core.kube.kinds import Kind, Obj, Ref
from ..kinds import is_prefix_pool
from ..reasons import PoolReason
from . import addresses
from .addresses import Span

DEFAULT_LENGTH = 64
GRACE = "addressReuseGracePeriodSeconds"


@dataclass(frozen=True)
class Layout:
    """A slot is what one claim gets: an address, or a block of a prefix pool."""

    usable: tuple[Span, ...]
    slot_size: int
    prefix: int
    gateway: str | None
    warnings: tuple[str, ...] = ()

    @property
    def total(self) -> int:
        return sum(span.size for span in self.usable) // self.slot_size

    def slot(self, first: int) -> Span:
        return Span(first, first + self.slot_size - 1)

    def allows(self, span: Span | None) -> bool:
        if span is None or span.size != self.slot_size or span.first % self.slot_size:
            return False
        return addresses.covers(self.usable, span)

    def free(self, held: Iterable[Span]) -> list[Span]:
        return list(addresses.aligned(addresses.subtract(self.usable, held), self.slot_size))


class _Reader:
    """Reads a spec's fields and gathers what is wrong, so that one message can name it all."""

    def __init__(self, spec: Obj, names: Mapping[str, str]) -> None:
        self.spec, self.names = spec, names
        self.problems: list[str] = []
        self.families: dict[int, str] = {}

    def refuse(self, field: str, problem: str) -> None:
        self.problems.append(f"{self.names.get(field, field)} {problem}.")

    def finish(self) -> None:
        if self.problems:
            more = [f"There are {len(self.problems) - 10} more errors."] if len(self.problems) > 10 else []
            raise InvalidInput(" ".join(self.problems[:10] + more))

    def entries(self, field: str, *, required: bool = False) -> dict[str, Span]:
        listed = self.spec.get(field) or []
        if not isinstance(listed, list) or (required and not listed):
            self.refuse(field, "must be a list with at least one entry")
            return {}
        return {entry: span for entry in listed if (span := self._span(field, entry))}

    def gateway(self) -> Span | None:
        gateway = self.spec.get("gateway")
        if gateway and ("/" in str(gateway) or "-" in str(gateway)):
            self.refuse("gateway", f"{str(gateway)[:80]!r} must be one address, without a prefix length")
            return None
        return self._span("gateway", gateway) if gateway else None

    def whole(self, field: str, lowest: int, highest: int, default: int | None = None) -> int:
        value = default if self.spec.get(field) is None else self.spec[field]
        if type(value) is int and lowest <= value <= highest:
            return value
        self.refuse(field, f"must be a whole number from {lowest} to {highest}")
        return lowest

    def _span(self, field: str, entry: Any) -> Span | None:
        try:
            span = addresses.parse(entry)
        except ValueError as error:
            self.refuse(field, f"has {str(entry)[:100]!r}, which is not valid: {error}")
            return None
        self.families.setdefault(addresses.bits(span.first), f"{self.names.get(field, field)} {entry}")
        return span


def _addresses(read: _Reader) -> Layout:
    entries, excluded = read.entries("addresses", required=True), read.entries("excludedAddresses")
    gateway, prefix = read.gateway(), read.whole("prefix", 0, 128)
    read.whole(GRACE, 0, 2**31 - 1, default=0)
    if len(read.families) > 1:
        read.problems.append(f"{read.families[32]} is IPv4 and {read.families[128]} is IPv6; a pool has one family.")
    read.finish()
    lowest = min(entries.values()).first
    if prefix > addresses.bits(lowest):
        raise InvalidInput(f"prefix {prefix} is too long for IPv4; use at most 32.")
    subnet = addresses.network(lowest, prefix)
    shown = f"{addresses.text(subnet.first)}/{prefix}"
    for entry in (entry for entry, span in entries.items() if span.last > subnet.last):
        read.refuse("addresses", f"has {entry}, which is not inside the subnet {shown}; shorten prefix, or remove it")
    read.finish()
    holes = [*excluded.values(), *([gateway] if gateway else [])]
    if not read.spec.get("allocateReservedIPAddresses"):
        holes += [Span(edge, edge) for edge in (subnet if addresses.bits(lowest) == 32 else subnet[:1])]
    stray = gateway and not addresses.covers([subnet], gateway) and not str(gateway).startswith("fe80:")
    warnings = (f"its gateway {gateway} is outside the subnet {shown}",) if stray else ()
    return Layout(
        tuple(addresses.subtract(entries.values(), holes)), 1, prefix, read.spec.get("gateway") or None, warnings
    )


def _prefixes(read: _Reader) -> Layout:
    entries, excluded = read.entries("prefixes", required=True), read.entries("excludedPrefixes")
    gateway, length = read.gateway(), read.whole("allocationPrefixLength", 1, 128, default=DEFAULT_LENGTH)
    if 32 in read.families:
        read.problems.append(f"{read.families[32]} is IPv4; a prefix pool is IPv6 only.")
    read.finish()
    size = 1 << 128 - length
    for entry, span in entries.items():
        if "/" not in entry:
            read.refuse("prefixes", f"has {entry}, which is not a CIDR; write it like fd00::/48")
        elif addresses.cidr(entry)[0] != span.first:
            read.refuse("prefixes", f"has {entry}, which has host bits set; start it at {addresses.text(span.first)}")
        elif span.size < size:
            read.refuse("prefixes", f"has {entry}, which is smaller than one /{length} block; use a shorter prefix")
    read.finish()
    usable = tuple(addresses.aligned(addresses.subtract(entries.values(), excluded.values()), size))
    warnings = ["it hands out single addresses, for which an address pool is meant"] if size == 1 else []
    if size == 1 and gateway and addresses.covers(usable, gateway):
        warnings.append(f"it can hand out its gateway {gateway}; exclude that address")
    return Layout(usable, size, length, read.spec.get("gateway") or None, tuple(warnings))


def parse(kind: Kind, spec: Obj, names: Mapping[str, str]) -> Layout:
    """``names`` gives the fields the names under which the user wrote them."""
    return (_prefixes if is_prefix_pool(kind) else _addresses)(_Reader(spec, names))


def of_pool(ref: Ref, pool: Obj) -> Layout | BerthError:
    """A stored pool may never have met a webhook, so it is checked like any input."""
    spec = pool.get("spec")
    try:
        return parse(ref.kind, spec if isinstance(spec, dict) else {}, {})
    except InvalidInput as error:
        return BerthError(PoolReason.POOL_INVALID, f"{ref} is not valid: {error.msg}")


def overlaps(layouts: Mapping[Ref, Layout]) -> dict[Ref, str]:
    """A warning for each pool that shares addresses with another. One each, so that many twins cost little."""
    found: dict[Ref, str] = {}
    reach, farthest = -1, None
    for span, ref in sorted((span, ref) for ref, layout in layouts.items() for span in layout.usable):
        if farthest and span.first <= reach:
            shared = Span(span.first, min(span.last, reach))
            warning = f"{farthest} and {ref} overlap in {shared}, so each can hand out an address that the other has."
            found.setdefault(ref, warning)
            found.setdefault(farthest, warning)
        if span.last > reach:
            reach, farthest = span.last, ref
    return found
