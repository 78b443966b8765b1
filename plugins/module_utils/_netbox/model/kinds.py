"""What differs between the kinds of record: addresses, prefixes, ranges, and numbers that NetBox picks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..._core import addresses
from ..._core.libraries import optional
from ..._core.netbox.client import Row

with optional():
    from netaddr import IPRange

_COMMON_FIELDS = "status,tenant,description,comments,tags,custom_fields,created,last_updated"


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
    is_ip: bool = True
    """Its values are IP addresses in a VRF. ``span``, ``row`` and ``text`` are only for such a kind."""

    @property
    def _key_fields(self) -> str:
        return "id,vrf" if self.is_ip else "id"

    @property
    def fields(self) -> str:
        return ",".join((self._key_fields, _COMMON_FIELDS, *self.value_fields, self.other_fields)).rstrip(",")

    @property
    def brief_fields(self) -> str:
        """Enough to place a record and to tell whose it is."""
        owner = ("tenant",) if self is RANGE else ()  # Ranges are adopted from a brief list.
        return ",".join((self._key_fields, "comments,custom_fields,created,last_updated", *owner, *self.value_fields))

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


@dataclass(frozen=True, kw_only=True)
class NumberKind(RecordKind):
    """A number that NetBox picks from a parent with a slug, as it does a VLAN's id or an ASN.

    NetBox's database must refuse a second record with the same number in a parent, as Berth does not look for one.
    """

    is_ip: bool = False
    parent_option: str
    """The option that gives the parent's slug, and the key under which a claim reports it."""
    parent_path: str
    parent_filter: str | None = None
    """The filter that finds records by their parent's id. Without it a number is unique in all of NetBox."""
    new_fields: Callable[[str, str], Row] = lambda label, key: {}
    """What else NetBox requires of a new record, given its claim's namespace/name and hash."""

    @property
    def parent_kind(self) -> RecordKind:
        return RecordKind(self.parent_option, self.parent_path, "", ("slug",), "", (), is_ip=False)

    def within(self, parent_id: int) -> Row:
        """The filter for the records that share their numbers with this parent's."""
        return {self.parent_filter: parent_id} if self.parent_filter else {}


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
