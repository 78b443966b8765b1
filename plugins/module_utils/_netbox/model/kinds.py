"""What differs between addresses, prefixes and ranges."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core import addresses
from ..._core.libraries import optional
from ..._core.netbox.client import Row

with optional():
    from netaddr import IPRange

_COMMON_FIELDS = "id,vrf,status,tenant,description,comments,tags,custom_fields,created,last_updated"


@dataclass(frozen=True)
class RecordKind:
    name: str
    path: str
    object_type: str
    value_fields: tuple[str, ...]
    other_fields: str
    returns: tuple[str, ...]
    """The keys that a claim reports."""
    available: str | None = None
    """The endpoint under a parent at which NetBox lists free values and picks one. Without it Berth must choose."""
    is_written_in_turn: bool = False
    """NetBox recounts the neighbours of such a record, and two writes at once can deadlock."""

    @property
    def fields(self) -> str:
        return ",".join((_COMMON_FIELDS, *self.value_fields, self.other_fields))

    @property
    def brief_fields(self) -> str:
        """Enough to place a record and to tell whose it is."""
        owner = ("tenant",) if self is RANGE else ()  # Ranges are adopted from a brief list.
        return ",".join(("id,vrf,comments,custom_fields,created,last_updated", *owner, *self.value_fields))

    def span(self, row: Row) -> IPRange:
        """The addresses that a row covers."""
        if self is PREFIX:
            return addresses.of_prefix(row["prefix"])
        return addresses.between(row[self.value_fields[0]], row[self.value_fields[-1]])

    def row(self, span: IPRange, mask: int | None = None) -> Row:
        """The fields that put a record at this place."""
        if self is PREFIX:
            return {"prefix": self.text(span)}
        length = mask or addresses.bits(span)
        return {name: f"{end}/{length}" for name, end in zip(self.value_fields, (span[0], span[-1]), strict=False)}

    def text(self, span: IPRange) -> str:
        if self is PREFIX:
            return f"{span[0]}/{addresses.prefix_length(span)}"
        return f"{span[0]}-{span[-1]}" if self is RANGE else str(span[0])


ADDRESS = RecordKind(
    "address",
    "ipam/ip-addresses",
    "ipam.ipaddress",
    ("address",),
    "dns_name,assigned_object",
    ("namespace", "id", "vrf", "address", "ip", "prefix_length"),
    available="available-ips",
)
PREFIX = RecordKind(
    "prefix",
    "ipam/prefixes",
    "ipam.prefix",
    ("prefix",),
    "scope_type,scope",
    ("namespace", "id", "vrf", "prefix", "parent_prefix"),
    available="available-prefixes",
    is_written_in_turn=True,
)
RANGE = RecordKind(
    "range",
    "ipam/ip-ranges",
    "ipam.iprange",
    ("start_address", "end_address"),
    "mark_populated",
    ("namespace", "id", "vrf", "start_address", "end_address", "start_ip", "end_ip", "size", "prefix_length"),
)
IP_KINDS = (ADDRESS, PREFIX, RANGE)
"""The kinds whose values are IP addresses, and so can lie inside each other."""
