"""What check mode has predicted for NetBox so far. Later batches read NetBox through it, as if the writes were made.

In a real run it stays empty.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count

from ..._core.addresses import Index
from ..._core.errors import BerthError
from ..._core.libraries import optional
from ..._core.netbox import connection
from ..._core.task.context import Context
from .kinds import RecordKind
from .records import Record

with optional():
    from netaddr import IPRange


class Forecast:
    def __init__(self) -> None:
        self.tenants: dict[str, str] = {}
        """The slugs of the NetBox tenants that would be created, by name."""
        self._new: dict[RecordKind, dict[tuple[str | None, int | None], Record]] = defaultdict(dict)
        self._changed: dict[RecordKind, dict[int, Record]] = defaultdict(dict)
        self._deleted: dict[RecordKind, dict[int, Record]] = defaultdict(dict)
        self._indexes: dict[tuple[str, RecordKind], Index[Record]] = {}
        self._ids = count(-1, -1)

    def create(self, record: Record) -> None:
        """Note a new record. It gets an id below zero, so that it can be told from others and serve as a parent."""
        number = next(self._ids)
        stand_in = replace(record, id=number, row=record.row | {"id": number})
        self._new[record.kind][record.hash, record.vrf_id] = stand_in
        self._indexes.pop(("new", record.kind), None)

    def change(self, record: Record) -> None:
        self._changed[record.kind][record.id] = record

    def delete(self, record: Record) -> None:
        self._deleted[record.kind][record.id] = record
        self._indexes.pop(("deleted", record.kind), None)

    def forget(self, kind: RecordKind, hashes: set[str]) -> None:
        """Drop the new records of claims that are served once more, or each would stand in its own way."""
        self._new[kind] = {key: record for key, record in self._new[kind].items() if record.hash not in hashes}
        self._indexes.pop(("new", kind), None)

    def all_new(self, kind: RecordKind) -> list[Record]:
        return list(self._new[kind].values())

    def new(self, kind: RecordKind, span: IPRange) -> list[Record]:
        """The new records that overlap the span, in any VRF."""
        return self._overlapping(("new", kind), self._new[kind].values(), span)

    def deleted(self, kind: RecordKind, span: IPRange) -> list[Record]:
        """The records that overlap the span and would be gone, in any VRF."""
        return self._overlapping(("deleted", kind), self._deleted[kind].values(), span)

    def is_deleted(self, kind: RecordKind, number: int) -> bool:
        return number in self._deleted[kind]

    def applied_to(self, records: Iterable[Record]) -> Iterator[Record]:
        """Records that were read from NetBox, as the predicted changes and deletions would leave them."""
        for record in records:
            if not self.is_deleted(record.kind, record.id):
                changed = self._changed[record.kind].get(record.id)
                yield replace(changed, row=record.row | changed.row) if changed else record

    def _overlapping(self, key: tuple[str, RecordKind], records: Iterable[Record], span: IPRange) -> list[Record]:
        if key not in self._indexes:
            self._indexes[key] = Index(records, lambda record: record.span)
        return self._indexes[key].overlapping(span)


def is_new(record: Record) -> bool:
    """Whether NetBox does not have this record, and so cannot be asked about it."""
    return record.id < 0


class _Holder:
    def __init__(self, context: Context) -> None:
        self.forecast = Forecast()


def forecast_of(context: Context) -> Forecast:
    return context.shared(_Holder).forecast


def share(contexts: Iterable[Context]) -> None:
    """Give the contexts that name one NetBox one forecast, so that tenants of two clusters are not told one value."""
    by_url: dict[str, Forecast] = {}
    for context in contexts:
        with suppress(BerthError):  # Without a valid URL nothing is predicted.
            context.shared(_Holder).forecast = by_url.setdefault(connection.url(context.params), forecast_of(context))
