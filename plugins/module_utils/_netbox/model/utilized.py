"""What NetBox counts as fully utilized and yet gives out: it skips only the ranges that are marked populated."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial

from ..._core.addresses import Index
from ..._core.errors import RequestFailed
from ..._core.libraries import optional
from ..._core.reasons import Reason
from ..._core.task.context import Context
from .forecast import forecast_of
from .kinds import PREFIX, RANGE
from .parents import network_of, ranges_in, vrf_filter
from .records import Record, RecordFinder

with optional():
    from netaddr import IPRange


class Utilized:
    """Reads each VRF's ranges once for a run, and a parent's child prefixes only if it has any."""

    def __init__(self, context: Context) -> None:
        self._context, self._forecast = context, forecast_of(context)
        self._known: dict[Hashable, Index[Record] | RequestFailed] = {}
        self.may_view_ranges = True

    def ranges(self, span: IPRange, vrf_id: int | None, *, populated: bool) -> list[Record]:
        """Those that overlap the span. Empty if the token may not view ranges: address claims work without that."""
        key = span.version, vrf_id
        found = self._once(key, partial(self._read_ranges, *key)).overlapping(span)
        return [record for record in found if _is_closed(record, span) is populated]

    def open_ranges(self, parent: Record) -> list[Record]:
        """The ranges in or across a parent prefix whose addresses NetBox would give out."""
        return [] if parent.kind is RANGE else self.ranges(parent.span, parent.vrf_id, populated=False)

    def children(self, parent: Record) -> list[Record]:
        """The prefixes in a parent that are marked utilized."""
        if not parent.row.get("children"):
            return []
        return self._once(parent.id, partial(self._read_children, parent)).overlapping(parent.span)

    def within(self, parent: Record) -> list[Record]:
        """The ranges and prefixes that an address from this parent must keep out of."""
        return [*filter(is_marked, self.open_ranges(parent)), *self._across_edge(parent), *self.children(parent)]

    def _across_edge(self, parent: Record) -> list[Record]:
        """The populated ranges that reach out of a parent prefix. NetBox picks addresses in them, and refuses those."""
        if parent.kind is RANGE:
            return []
        populated = self.ranges(parent.span, parent.vrf_id, populated=True)
        return [record for record in populated if record.span not in parent.span]

    def _once(self, key: Hashable, read: Callable[[], list[Record]]) -> Index[Record]:
        """A failure is remembered too, or every claim of a list would wait for it in turn."""
        if key not in self._known:
            try:
                self._known[key] = Index(read(), lambda record: record.span)
            except RequestFailed as error:
                self._known[key] = error
        if isinstance(known := self._known[key], RequestFailed):
            raise known
        return known

    def _read_children(self, parent: Record) -> list[Record]:
        query = vrf_filter(parent.vrf_id) | {"within": network_of(parent), "mark_utilized": "true"}
        found = RecordFinder(self._context, PREFIX).where(query, "id,vrf,prefix,mark_utilized")
        return list(filter(is_marked, self._forecast.applied_to(found)))

    def _read_ranges(self, version: int, vrf_id: int | None) -> list[Record]:
        try:
            found = ranges_in(self._context, version, vrf_id)
        except RequestFailed as error:
            if error.reason != Reason.FORBIDDEN:
                raise
            self.may_view_ranges = False
            return []
        new = [record for record in self._forecast.all_new(RANGE) if record.vrf_id == vrf_id]
        return [*self._forecast.applied_to(found), *new]


def _is_closed(record: Record, span: IPRange) -> bool | None:
    """Whether NetBox refuses addresses in this range, or picks them there for the span. None if it does neither.

    Before 4.3 it has no mark for that. It refuses none, and skips the ranges that lie wholly in the parent.
    """
    if "mark_populated" in record.row or record.hash:
        return record.is_populated
    return None if record.span in span else False


def why_avoided(record: Record) -> str:
    mark = "utilized" if is_marked(record) else "populated"
    return f"The {record.kind.name} {record} is marked {mark}."


def is_marked(record: Record) -> bool:
    return bool(record.row.get("mark_utilized"))
