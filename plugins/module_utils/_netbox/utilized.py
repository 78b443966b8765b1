"""What NetBox counts as fully utilized and yet gives out: it skips only the ranges that are marked populated."""

from __future__ import annotations

from .._core.context import Context
from .._core.errors import RequestFailed
from .kinds import PREFIX, RANGE
from .parents import network_of, ranges_in, vrf_filter
from .records import Record, Table
from .space import Index


class Utilized:
    """Reads each VRF's ranges once for a run, and a parent's child prefixes only if it has any."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._ranges: dict[tuple[int, int | None], Index[Record]] = {}
        self._children: dict[int, list[Record]] = {}
        self.may_view_ranges = True

    def open_ranges(self, parent: Record) -> list[Record]:
        """The ranges in or across a parent prefix whose addresses NetBox would give out."""
        if parent.kind is RANGE:
            return []
        key = parent.span.version, parent.vrf_id
        if key not in self._ranges:
            self._ranges[key] = Index(self.read_ranges(*key, populated=False), lambda record: record.span)
        return self._ranges[key].overlapping(parent.span)

    def children(self, parent: Record) -> list[Record]:
        """The prefixes in a parent that are marked utilized."""
        if not parent.row.get("children"):
            return []
        if parent.id not in self._children:
            query = vrf_filter(parent.vrf_id) | {"within": network_of(parent), "mark_utilized": "true"}
            self._children[parent.id] = list(Table(self._context, PREFIX).where(query, "id,vrf,prefix,mark_utilized"))
        return self._children[parent.id]

    def within(self, parent: Record) -> list[Record]:
        """The ranges and prefixes that a claim on this parent must keep out of."""
        return [record for record in (*self.open_ranges(parent), *self.children(parent)) if is_marked(record)]

    def read_ranges(self, version: int, vrf_id: int | None, *, populated: bool) -> list[Record]:
        """None for a token that may not view them: address claims work without that permission."""
        try:
            found = ranges_in(self._context, version, vrf_id, mark_populated=str(populated).lower())
        except RequestFailed as error:
            if error.reason != "Forbidden":
                raise
            self.may_view_ranges = False
            return []
        # Before 4.3 NetBox has no such mark, and skips every range.
        return [record for record in found if record.row.get("mark_populated") is populated]


def is_marked(record: Record) -> bool:
    return bool(record.row.get("mark_utilized"))
