"""Read and write addresses, ranges and CIDRs as the provider spells them.

netaddr accepts more than the provider does, such as netmasks and IPv4-mapped addresses, so entries are taken apart
here. The parsers raise ``ValueError``, and their callers add the name of the field.
"""

from __future__ import annotations

import re
from ipaddress import IPv6Address

from ..._core.libraries import optional, require

with optional():
    from netaddr import AddrFormatError, IPAddress, IPNetwork, IPRange

WIDTH = {4: 32, 6: 128}
"""The bits of an address, by IP version."""


def parse_address(written: object) -> IPAddress:
    require("netaddr")  # All of the pools' arithmetic starts here.
    if not isinstance(written, str) or "%" in written:
        raise ValueError("it is not an address without a zone")
    try:
        address = IPAddress(written, 6 if ":" in written else 4)
    except (AddrFormatError, ValueError):
        raise ValueError(f"{written[:60]!r} is not an IPv4 or IPv6 address") from None
    if address.is_ipv4_mapped():
        raise ValueError(f"it is IPv4-mapped; write {address.ipv4()}")
    return address


def split_cidr(written: str) -> tuple[IPAddress, int]:
    """The address and the prefix length, as written."""
    address, _, length = written.partition("/")
    if not re.fullmatch("0|[1-9][0-9]{0,2}", length):
        raise ValueError("it needs a prefix length after the slash, such as /24")
    return parse_address(address), int(length)


def network(address: IPAddress, length: int) -> IPNetwork:
    """The network of this prefix length that contains the address."""
    width = WIDTH[address.version]
    if not 0 <= length <= width:
        raise ValueError(f"its prefix length must be from 0 to {width}")
    without_host_bits: IPNetwork = IPNetwork((int(address), length), version=address.version).cidr
    return without_host_bits


def parse_entry(written: object) -> IPRange | IPNetwork:
    """An entry of a pool's spec: a range, a CIDR or one address."""
    if isinstance(written, str) and "-" in written:
        return _parse_range(written)
    if isinstance(written, str) and "/" in written:
        return network(*split_cidr(written))
    return IPNetwork(parse_address(written))


def _parse_range(written: str) -> IPRange:
    first, last = map(parse_address, written.split("-", 1))
    if first.version != last.version:
        raise ValueError("it mixes IPv4 and IPv6")
    if first > last:
        raise ValueError(f"the range is reversed; write {text(last)}-{text(first)}")
    return IPRange(first, last)


def text(address: IPAddress) -> str:
    """The stored form. netaddr would write ``::1:2`` as ``::0.1.0.2``, which the provider does not."""
    written = str(address)
    if address.version == 6 and "." in written:
        return str(IPv6Address(int(address)))
    return written


def range_text(addresses: IPRange | IPNetwork) -> str:
    """The first and the last address, or the only one."""
    if addresses.size == 1:
        return text(addresses[0])
    return f"{text(addresses[0])}-{text(addresses[-1])}"


def tidy(written: str) -> str:
    """An entry as people write it, in the form that is stored. What is no address stays, for the parser to refuse."""

    def canonical(part: str) -> str:
        try:
            return text(parse_address(part.strip()))
        except ValueError:
            return part.strip()

    return "".join(map(canonical, re.split("([-/])", written)))
