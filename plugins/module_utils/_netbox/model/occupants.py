"""Find the records that stand in the way of a value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..._core import addresses
from ..._core.addresses import Index
from ..._core.libraries import optional
from ..._core.netbox.client import Row
from .forecast import forecast_of, is_new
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
    """For each location, the records that stand in its way. Those of one VRF share their requests."""
    by_vrf = defaultdict(list)
    for location in locations:
        by_vrf[location.vrf_id].append(location)
    forecast = forecast_of(finder.context)
    nearby = {
        vrf_id: Index(forecast.applied_to(_nearby(finder, group, vrf_id)), lambda record: record.span)
        for vrf_id, group in by_vrf.items()
    }
    return [_in_the_way(finder, location, nearby[location.vrf_id]) for location in locations]


def _nearby(finder: RecordFinder, locations: Sequence[Location], vrf_id: int | None) -> Iterator[Record]:
    kind, query = finder.kind, vrf_filter(vrf_id)
    spans = [location.span for location in locations]
    if kind is PREFIX:
        yield from _nearby_prefixes(finder, locations, query)
    elif kind is ADDRESS:
        yield from finder.among("address", map(kind.text, spans), query)
    else:
        for version in {span.version for span in spans}:
            yield from ranges_in(finder.context, version, vrf_id)
        cidrs = (cidr for span in spans for cidr in addresses.cidrs(span))
        yield from RecordFinder(finder.context, ADDRESS).among("parent", cidrs, query, ADDRESS.brief_fields)


def _nearby_prefixes(finder: RecordFinder, locations: Sequence[Location], query: Row) -> Iterable[Record]:
    """A parent that check mode has predicted lies where NetBox has no prefix, so it need not be read."""
    parents = [location.parent for location in locations if location.parent and not is_new(location.parent)]
    alone = [PREFIX.text(location.span) for location in locations if location.parent is None]
    found = (*finder.within(map(network_of, parents), query), *finder.among("prefix", alone, query))
    return {prefix.id: prefix for prefix in found}.values()


def _in_the_way(finder: RecordFinder, location: Location, nearby: Index[Record]) -> list[Record]:
    overlapping = [*nearby.overlapping(location.span), *_predicted(finder, location)]
    if finder.kind is not PREFIX:
        return overlapping
    if location.parent is None:  # Such a prefix may lie inside others, or around them.
        return [prefix for prefix in overlapping if prefix.span == location.span]
    return [prefix for prefix in overlapping if location.parent.span not in prefix.span]


def _predicted(finder: RecordFinder, location: Location) -> list[Record]:
    """What ``_nearby`` would also find at a location, had check mode's new records been created."""
    forecast = forecast_of(finder.context)
    kinds = (RANGE, ADDRESS) if finder.kind is RANGE else (finder.kind,)
    return [new for kind in kinds for new in forecast.new(kind, location.span) if new.vrf_id == location.vrf_id]
