"""Read the records that can be tenants', in a number of requests that grows with pages only."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from ..._core.errors import NotConfigured, RequestFailed
from ..._core.netbox.client import NetBox, Row, batches
from ..._core.netbox.releases import Feature
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..model.kinds import ADDRESS, IP_KINDS, PREFIX, RANGE, RecordKind
from ..model.records import Record, RecordFinder
from .claims import Parents


@dataclass
class Records:
    """Got by ``context.shared(Records.read)``. All prefixes and ranges, and the addresses that have a hash."""

    context: Context
    known: dict[RecordKind, list[Record]] = field(default_factory=dict)
    """Only the kinds that may be read."""
    gaps: list[str] = field(default_factory=list)
    parents: Parents = field(default_factory=lambda: Parents(()))

    @classmethod
    def read(cls, context: Context) -> Records:
        records = cls(context)
        try:
            context.shared(NetBox)
        except NotConfigured:
            records.gaps.append("No NetBox is configured, so none was read.")
            return records
        finders = [RecordFinder(context, kind) for kind in IP_KINDS]  # Here, as this thread has the context's lock.
        for kind, found in zip(IP_KINDS, context.map(_of_kind, finders), strict=True):
            if found is None:
                records._note_refusal(kind.path)
            else:
                records.known[kind] = found
        records.parents = Parents([*records.known.get(PREFIX, ()), *records.known.get(RANGE, ())])
        return records

    def _note_refusal(self, path: str) -> None:
        self.gaps.append(f"NetBox's token may not view {path}, so what they would show is missing.")

    def netbox_tenants(self) -> list[Row]:
        try:
            return list(self.context.shared(NetBox).list("tenancy/tenants", "id,name,slug"))
        except RequestFailed as error:
            if error.reason != Reason.FORBIDDEN:
                raise
        self._note_refusal("tenancy/tenants")
        return []

    def unhashed_addresses(self, filters: Mapping[str, Iterable[str]]) -> list[Record]:
        """The addresses without a hash that match any value of any of these filters."""
        if ADDRESS not in self.known:
            return []
        finder = RecordFinder(self.context, ADDRESS)
        can_filter = not finder.netbox.lacks(Feature.EMPTY_FILTER)
        unhashed: Row = {f"cf_{finder.netbox.hash_field}__empty": "true"} if can_filter else {}
        queries = [
            unhashed | {name: batch} for name, values in filters.items() for batch in batches(name, sorted(values))
        ]
        pages = self.context.map(partial(_listed, finder), queries)
        found = {record.id: record for page in pages for record in page if not record.hash}
        return [found[number] for number in sorted(found)]


def _of_kind(finder: RecordFinder) -> list[Record] | None:
    """None if the token may not view the kind."""
    try:
        return list(finder.hashed() if finder.kind is ADDRESS else finder.where({}))
    except RequestFailed as error:
        if error.reason != Reason.FORBIDDEN:
            raise
    return None


def _listed(finder: RecordFinder, query: Row) -> list[Record]:
    return list(finder.where(query))
