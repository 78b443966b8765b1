"""Address arithmetic on spans of integers, so that an IPv6 /64 costs no more than a /24."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, summarize_address_range
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

from ..._core import addresses

T = TypeVar("T")
Network = IPv4Network | IPv6Network


class Span(NamedTuple):
    """Consecutive addresses, both ends included."""

    version: int
    first: int
    last: int

    @classmethod
    def between(cls, start: str, end: str) -> Span:
        """From two addresses, with or without masks."""
        first, last = (ip_address(text.partition("/")[0]) for text in (start, end))
        return cls(first.version, int(first), int(last))

    @classmethod
    def of(cls, network: Network) -> Span:
        return cls(network.version, int(network.network_address), int(network.broadcast_address))

    @property
    def size(self) -> int:
        return self.last - self.first + 1

    @property
    def bits(self) -> int:
        return 32 if self.version == 4 else 128

    @property
    def start(self) -> IPv4Address | IPv6Address:
        return IPv4Address(self.first) if self.version == 4 else IPv6Address(self.first)

    @property
    def end(self) -> IPv4Address | IPv6Address:
        return IPv4Address(self.last) if self.version == 4 else IPv6Address(self.last)

    @property
    def length(self) -> int:
        """The prefix length, for a span that is a prefix."""
        return self.bits - self.size.bit_length() + 1

    @property
    def cidrs(self) -> list[str]:
        return [str(network) for network in summarize_address_range(self.start, self.end)]

    def holds(self, other: Span) -> bool:
        return self.version == other.version and self.first <= other.first and other.last <= self.last


def usable(prefix: Span, *, is_pool: bool) -> Span:
    """The addresses that NetBox hands out from a prefix."""
    if is_pool or prefix.size <= 2:
        return prefix
    return Span(prefix.version, prefix.first + 1, prefix.last - (prefix.version == 4))


def gaps(whole: Span, taken: Iterable[Span]) -> list[Span]:
    """What is left of ``whole``, in order."""
    holes = [(span.first, span.last) for span in taken if span.version == whole.version]
    left = addresses.difference(whole.version, [(whole.first, whole.last)], holes) if holes else [whole[1:]]
    return [Span(whole.version, *run) for run in left]


def slots(free: Iterable[Span], size: int, *, aligned: bool) -> Iterator[Span]:
    """Places of this size, lowest first, that do not overlap each other."""
    for gap in free:
        start = -(-gap.first // size) * size if aligned else gap.first
        yield from (Span(gap.version, first, first + size - 1) for first in range(start, gap.last - size + 2, size))


def without(free: list[Span], place: Span) -> list[Span]:
    """The ordered gaps that remain once a place inside one of them is taken."""
    index = bisect_right(free, place.first, key=lambda gap: gap.first) - 1
    sides = (free[index]._replace(last=place.first - 1), free[index]._replace(first=place.last + 1))
    return [*free[:index], *(side for side in sides if side.size > 0), *free[index + 1 :]]


class Index(Generic[T]):
    """Finds the items that overlap a span without comparing every pair."""

    def __init__(self, items: Iterable[T], span_of: Callable[[T], Span]) -> None:
        self._items = sorted(((span_of(item), item) for item in items), key=lambda pair: pair[0])
        self._starts = [(span.version, span.first) for span, _ in self._items]
        self._reach = list(accumulate(((span.version, span.last) for span, _ in self._items), max))

    def overlapping(self, span: Span) -> list[T]:
        found = []
        index = bisect_right(self._starts, (span.version, span.last)) - 1
        while index >= 0 and self._reach[index] >= (span.version, span.first):
            other, item = self._items[index]
            if other.last >= span.first:
                found.append(item)
            index -= 1
        return found[::-1]
