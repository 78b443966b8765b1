"""Find the records that stand in the way of a value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._core import addresses
from ..._core.addresses import Index
from ..._core.libraries import optional
from .kinds import ADDRESS, PREFIX, RANGE
from .parents import network_of, ranges_in, vrf_filter
from .records import Record, RecordFinder

with optional():
    from netaddr import IPRange


class Location(NamedTuple):
    """Where a value is, or would be."""

    span: IPRange
    vrf_id: int | None
    parent: Record | None


def occupants(finder: RecordFinder, locations: Sequence[Location]) -> list[list[Record]]:
    """For each location, the records that stand in its way. Those of one VRF and parent share their requests."""
    areas = defaultdict(list)
    for location in locations:
        areas[_area(finder, location)].append(location.span)
    nearby = {area: Index(_nearby(finder, spans, *area), lambda record: record.span) for area, spans in areas.items()}
    return [_in_the_way(finder, location, nearby[_area(finder, location)]) for location in locations]


def _area(finder: RecordFinder, location: Location) -> tuple[int | None, str | None]:
    if finder.kind is PREFIX and location.parent:
        return location.vrf_id, network_of(location.parent)
    return location.vrf_id, None


def _nearby(finder: RecordFinder, spans: Sequence[IPRange], vrf_id: int | None, within: str | None) -> Iterator[Record]:
    kind, query = finder.kind, vrf_filter(vrf_id)
    if within:
        yield from finder.where(query | {"within": within})
    elif kind is not RANGE:
        yield from finder.among(kind.value_fields[0], map(kind.text, spans), query)
    else:
        for version in {span.version for span in spans}:
            yield from ranges_in(finder.context, version, vrf_id)
        cidrs = (cidr for span in spans for cidr in addresses.cidrs(span))
        yield from RecordFinder(finder.context, ADDRESS).among("parent", cidrs, query, ADDRESS.brief_fields)


def _in_the_way(finder: RecordFinder, location: Location, nearby: Index[Record]) -> list[Record]:
    overlapping = nearby.overlapping(location.span)
    if finder.kind is PREFIX and location.parent is None:  # Such a prefix may lie inside others, or around them.
        return [record for record in overlapping if record.span == location.span]
    return overlapping
