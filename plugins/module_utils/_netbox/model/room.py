"""The room that is left in parents. In check mode, what is forecast counts as if NetBox had it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..._core import addresses
from ..._core.addresses import Index
from ..._core.libraries import optional
from ..._core.netbox.client import PAGE, NetBox
from ..._core.task.context import Context
from .forecast import forecast_of, is_new
from .kinds import ADDRESS, PREFIX, RANGE, RecordKind
from .parents import RANGE_MARKS, network_of, scope, usable, vrf_filter
from .records import Record, RecordFinder

with optional():
    from netaddr import IPRange


def takes_room(parent: Record, kind: RecordKind, span: IPRange, vrf_id: int | None) -> bool:
    """Whether NetBox counts a record that overlaps a parent against that parent's room."""
    if kind is PREFIX and parent.span in span:
        return False
    spans_vrfs = kind is not RANGE and not scope(parent)
    return spans_vrfs or vrf_id == parent.vrf_id


def _spans_in(parent: Record, records: Iterable[Record]) -> list[IPRange]:
    return [record.span for record in records if takes_room(parent, record.kind, record.span, record.vrf_id)]


def _rival_kinds(kind: RecordKind) -> tuple[RecordKind, ...]:
    """NetBox counts prefixes apart from addresses and ranges."""
    return (PREFIX,) if kind is PREFIX else (ADDRESS, RANGE)


def to_be_taken(context: Context, kind: RecordKind, parent: Record) -> list[IPRange]:
    """What check mode has given out of a parent's room for this kind."""
    forecast = forecast_of(context)
    return _spans_in(parent, (new for rival in _rival_kinds(kind) for new in forecast.new(rival, parent.span)))


def to_be_freed(context: Context, kind: RecordKind, parent: Record) -> list[IPRange]:
    """What check mode has released of a parent's room for this kind."""
    forecast = forecast_of(context)
    return _spans_in(parent, (gone for rival in _rival_kinds(kind) for gone in forecast.deleted(rival, parent.span)))


def taken_from(context: Context, kind: RecordKind, parents: Sequence[Record]) -> dict[int, list[IPRange]]:
    """By each parent's id, what NetBox has there that leaves no room for this kind."""
    if kind is not PREFIX:
        return taken(context, parents, populated_only=kind is ADDRESS)
    found: dict[int, list[IPRange]] = {parent.id: [] for parent in parents}
    for area in _areas(parent for parent in parents if not is_new(parent)):  # A new prefix has no other in it.
        stored = RecordFinder(context, PREFIX).within(map(network_of, area), scope(area[0]), "id,vrf,prefix")
        index = Index(forecast_of(context).applied_to(stored), lambda prefix: prefix.span)
        found |= {parent.id: _spans_in(parent, index.overlapping(parent.span)) for parent in area}
    return found


def _areas(parents: Iterable[Record]) -> list[list[Record]]:
    """The parents in groups that can share their reads."""
    areas = defaultdict(list)
    for parent in parents:
        areas[parent.span.version, parent.vrf_id, bool(scope(parent))].append(parent)
    return list(areas.values())


def taken(context: Context, parents: Sequence[Record], *, populated_only: bool) -> dict[int, list[IPRange]]:
    """By each parent's id, the addresses and ranges that leave no room in it.

    A range that is marked utilized counts as populated.
    """
    found = {}
    for area in _areas(parents):
        index = Index(_stored_in(context, area, populated_only=populated_only), lambda entry: entry[2])
        for parent in area:
            inside = index.overlapping(parent.span)
            found[parent.id] = [span for kind, number, span in inside if (kind, number) != (parent.kind, parent.id)]
    return found


def _stored_in(
    context: Context, area: Sequence[Record], *, populated_only: bool
) -> list[tuple[RecordKind, int, IPRange]]:
    """The kind, id and span of what lies in these parents, which share their family and VRF."""
    netbox, forecast, first = context.shared(NetBox), forecast_of(context), area[0]
    cidrs = [cidr for parent in area for cidr in addresses.cidrs(parent.span)]
    rows = [(ADDRESS, row) for row in netbox.list_by(ADDRESS.path, "id,address", "parent", cidrs, scope(first))]
    fields = f"id,start_address,end_address,{RANGE_MARKS}"
    query = {"family": first.span.version, **vrf_filter(first.vrf_id)}
    if populated_only:
        ranges = netbox.list_by(RANGE.path, fields, "parent", cidrs, query)
        rows += [(RANGE, row) for row in ranges if row.get("mark_populated", True) or row["mark_utilized"]]
    else:
        rows += [(RANGE, row) for row in netbox.list(RANGE.path, fields, query)]
    return [(kind, row["id"], kind.span(row)) for kind, row in rows if not forecast.is_deleted(kind, row["id"])]


def offered(context: Context, kind: RecordKind, parent: Record, limit: int) -> list[IPRange]:
    """NetBox's own list of a parent's free blocks or first free addresses. It counts what the token may not view."""
    netbox = context.shared(NetBox)
    if kind is PREFIX:
        blocks = netbox.available(f"{PREFIX.path}/{parent.id}/available-prefixes", 1)
        return sorted(addresses.of_prefix(row["prefix"]) for row in blocks)
    return sorted(map(ADDRESS.span, netbox.available(f"{parent.kind.path}/{parent.id}/available-ips", limit)))


def withheld(context: Context, parent: Record) -> list[IPRange]:
    """What NetBox skips on the way to its first free addresses. That includes what the token may not view."""
    first_free = [] if is_new(parent) else offered(context, ADDRESS, parent, PAGE)
    if not first_free:
        return []
    seen = IPRange(usable(parent)[0], first_free[-1][-1])
    return addresses.gaps(seen, [*first_free, *to_be_freed(context, ADDRESS, parent)])
