"""Addresses as whole numbers and sets of them as spans, so that no cost grows with a network's size.

IPv6 sits above IPv4 on one number line, and the two families never meet. Parsers raise ``ValueError``.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

from ..._core import addresses

_IPV6 = 1 << 128


class Span(NamedTuple):
    first: int
    last: int

    @property
    def size(self) -> int:
        return self.last - self.first + 1

    def __str__(self) -> str:
        return text(self.first) if self.first == self.last else f"{text(self.first)}-{text(self.last)}"


def number(address: object) -> int:
    if not isinstance(address, str) or "%" in address:
        raise ValueError("it is not an address without a zone")
    try:
        parsed = IPv6Address(address) if ":" in address else IPv4Address(address)
    except ValueError:
        raise ValueError(f"{address[:60]!r} is not an IPv4 or IPv6 address") from None
    if isinstance(parsed, IPv4Address):
        return int(parsed)
    if parsed.ipv4_mapped:
        raise ValueError(f"it is IPv4-mapped; write {parsed.ipv4_mapped}")
    return _IPV6 + int(parsed)


def text(address: int) -> str:
    return str(IPv6Address(address - _IPV6) if address >= _IPV6 else IPv4Address(address))


def bits(address: int) -> int:
    return 128 if address >= _IPV6 else 32


def network(address: int, length: int) -> Span:
    """The network of this prefix length that holds the address."""
    if not 0 <= length <= bits(address):
        raise ValueError(f"its prefix length must be from 0 to {bits(address)}")
    hosts = (1 << bits(address) - length) - 1
    return Span(address & ~hosts, address | hosts)


def cidr(entry: str) -> tuple[int, int]:
    """The address and the prefix length, as written."""
    address, _, length = entry.partition("/")
    if not re.fullmatch("0|[1-9][0-9]{0,2}", length):
        raise ValueError("it needs a prefix length after the slash, such as /24")
    return number(address), int(length)


def parse(entry: object) -> Span:
    """A range, a CIDR or one address."""
    if isinstance(entry, str) and "-" in entry:
        first, last = map(number, entry.split("-", 1))
        if bits(first) != bits(last):
            raise ValueError("it mixes IPv4 and IPv6")
        if first > last:
            raise ValueError(f"the range is reversed; write {Span(last, first)}")
        return Span(first, last)
    if isinstance(entry, str) and "/" in entry:
        return network(*cidr(entry))
    address = number(entry)
    return Span(address, address)


def tidy(entry: str) -> str:
    """An entry as people write it, in the form that is stored. What is no address stays, for the parser to refuse."""

    def canonical(part: str) -> str:
        try:
            return text(number(part.strip()))
        except ValueError:
            return part.strip()

    return "".join(map(canonical, re.split("([-/])", entry)))


def subtract(spans: Iterable[Span], holes: Iterable[Span]) -> Iterator[Span]:
    """Sorted spans that neither overlap nor touch."""
    kept, cut = list(spans), list(holes)
    for version, base in ((4, 0), (6, _IPV6)):
        runs, gaps = ([(a - base, b - base) for a, b in side if a & _IPV6 == base] for side in (kept, cut))
        if runs:
            yield from (Span(a + base, b + base) for a, b in addresses.difference(version, runs, gaps))


def aligned(spans: Iterable[Span], block: int) -> Iterator[Span]:
    """Each span cut down to the whole blocks of this size in it."""
    for span in spans:
        first, end = -(-span.first // block) * block, (span.last + 1) // block * block
        if first < end:
            yield Span(first, end - 1)


def covers(merged: Sequence[Span], span: Span) -> bool:
    index = bisect_right(merged, span.first, key=lambda other: other.first)
    return index > 0 and span.last <= merged[index - 1].last
