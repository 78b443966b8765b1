"""Spans of consecutive addresses, which are netaddr's ``IPRange``. No cost here grows with a span's size."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Generic, TypeVar

from .libraries import optional, require

with optional():
    from netaddr import IPAddress, IPNetwork, IPRange, IPSet

T = TypeVar("T")


def between(start: str, end: str) -> IPRange:
    """From two valid addresses, with or without masks."""
    require("netaddr")
    return IPRange(start.partition("/")[0], end.partition("/")[0])


def of_prefix(cidr: str) -> IPRange:
    """From a valid prefix. Host bits are dropped."""
    require("netaddr")
    network = IPNetwork(cidr)
    return numbered(network.version, network.first, network.last)


def numbered(version: int, first: int, last: int) -> IPRange:
    require("netaddr")
    return IPRange(IPAddress(first, version), IPAddress(last, version))


def bits(span: IPRange) -> int:
    return 32 if span.version == 4 else 128


def prefix_length(prefix: IPRange) -> int:
    return int(bits(prefix) - prefix.size.bit_length() + 1)


def cidrs(span: IPRange) -> list[str]:
    return [str(network) for network in span.cidrs()]


def gaps(whole: IPRange, taken: Iterable[IPRange]) -> list[IPRange]:
    """What is left of ``whole``, in order."""
    holes = list(taken)
    if not holes:
        return [whole]
    return list((IPSet(whole) - IPSet(holes)).iter_ipranges())


def slots(free: Iterable[IPRange], size: int, *, aligned: bool) -> Iterator[IPRange]:
    """Spans of this size, lowest first, that do not overlap each other. Aligned ones are prefixes."""
    for gap in free:
        start = gap.first + (-gap.first % size if aligned else 0)
        for first in range(start, gap.last - size + 2, size):
            yield numbered(gap.version, first, first + size - 1)


def without(free: list[IPRange], slot: IPRange) -> list[IPRange]:
    """The ordered gaps that remain once a slot inside one of them is taken."""
    index = bisect_right(free, slot.first, key=lambda gap: gap.first) - 1
    gap = free[index]
    sides = ((gap.first, slot.first - 1), (slot.last + 1, gap.last))  # An IPSet here doubles the time of a preview.
    rest = [numbered(gap.version, first, last) for first, last in sides if first <= last]
    return [*free[:index], *rest, *free[index + 1 :]]


class Index(Generic[T]):
    """Finds the items that overlap a span without comparing every pair. An ``IPSet`` cannot say whose an address is."""

    def __init__(self, items: Iterable[T], span_of: Callable[[T], IPRange]) -> None:
        self._items = sorted(((span_of(item), item) for item in items), key=lambda pair: pair[0].key())
        self._starts = [(span.version, span.first) for span, _ in self._items]
        self._reach = list(accumulate(((span.version, span.last) for span, _ in self._items), max))

    def overlapping(self, span: IPRange) -> list[T]:
        found = []
        index = bisect_right(self._starts, (span.version, span.last)) - 1
        while index >= 0 and self._reach[index] >= (span.version, span.first):
            other, item = self._items[index]
            if other.last >= span.first:
                found.append(item)
            index -= 1
        return found[::-1]
