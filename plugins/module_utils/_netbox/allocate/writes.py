"""Writes to records that exist. Each names the version that justified it, so of two rivals only one gets through."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from ..._core.engine.bulk import BulkWrite
from ..._core.engine.outcome import Change
from ..._core.engine.plan import Stale, Steps
from ..._core.errors import BerthError, RequestFailed
from ..._core.netbox.client import Row
from ..._core.reasons import Reason
from ..model import content, refusals
from ..model.records import Record
from .ipam import Ipam
from .preview import Preview
from .progress import Progress
from .steps import Rank, attempt
from .tenants import resolve

_MOST_CONFLICTS = 4  # NetBox answers 409 for a record that others depend on, and that seldom passes.


def change(progress: Progress, before: Row | None, after: Row | None, *, is_interim: bool = False) -> Change:
    return Change(progress.title, _plain(before), _plain(after), is_interim=is_interim)


def _plain(fields: Row | None) -> Row | None:
    if fields and fields.get("interface"):
        return fields | {"interface": str(fields["interface"])}
    return fields


def identity(record: Record) -> Row:
    return {name: record.row[name] for name in ("id", *record.kind.value_fields)}


@dataclass(frozen=True)
class _RecordWrite(BulkWrite):
    """Each is a request of its own: NetBox's bulk updates and deletions take no version, and can deadlock."""

    progress: Progress
    record: Record
    rank = Rank.CHANGE

    @abstractmethod
    def request(self, ipam: Ipam) -> Record | None: ...

    @classmethod
    def send_all(cls, ipam: Ipam, writes: Sequence[Self]) -> list[Record | Exception | None]:
        send = partial(attempt, lambda write: write.request(ipam))
        if not ipam.kind.is_written_in_turn:
            return ipam.context.map(send, writes)
        answers = []
        for done, write in enumerate(writes):
            ipam.context.progress(f"{done} of {len(writes)} prefixes done")
            answers.append(send(write))
        return answers


@dataclass(frozen=True)
class Update(_RecordWrite):
    fields: Row
    body: Row
    """The same with ids in place of names."""

    def request(self, ipam: Ipam) -> Record:
        with ipam.unchanged(self.record, self.progress.claim.lock):
            return ipam.finder.record(ipam.netbox.patch(ipam.kind.path, self.record.row, self.body))

    def predict(self, ipam: Preview) -> Record:
        """Only the value, the mark and the hash bear on what is decided and reported."""
        changed: Row = {name: self.fields[name] for name in ("address", "comments") if name in self.fields}
        changed["custom_fields"] = self.record.row["custom_fields"] | self.fields.get("custom_fields", {})
        updated = ipam.finder.record(self.record.row | changed)
        ipam.show(self.progress, self.record, updated)
        return updated

    def describe(self) -> Change:
        view, after = content.view(self.record.row), dict(self.fields)
        before = {name: view.get(name) for name in after if name != "status"}
        if "custom_fields" in after:
            before["custom_fields"] = {name: view["custom_fields"].get(name) for name in after["custom_fields"]}
        if "tags" in after:
            names = {tag["id"]: tag["name"] for tag in self.record.row["tags"]}
            after["tags"] = [names.get(tag, tag) for tag in after["tags"]]
        value = {name: view[name] for name in self.record.kind.value_fields}  # It says which record this is.
        return change(self.progress, value | before, value | after, is_interim=self.record.unconfirmed)


class Delete(_RecordWrite):
    def request(self, ipam: Ipam) -> None:
        with ipam.unchanged(self.record, self.progress.claim.lock):
            ipam.netbox.delete(ipam.kind.path, self.record.row)

    def predict(self, ipam: Preview) -> None:
        ipam.show(self.progress, self.record, None)

    def describe(self) -> Change:
        return change(self.progress, identity(self.record), None, is_interim=self.record.unconfirmed)


class TakeBack(Delete):
    """Delete a record that was never reported, for a claim that fails anyway. It is tried only once."""


@dataclass(frozen=True)
class Assumed:
    """A change that check mode shows in place of writes that it cannot work out."""

    change: Change

    def send(self, ipam: Ipam) -> None:
        raise NotImplementedError

    def predict(self, ipam: Preview) -> None:
        return None

    def describe(self) -> Change:
        return self.change


def update(progress: Progress, record: Record, fields: Row) -> Steps[Record]:
    """Write these fields. Gives the record as it is afterwards."""
    body = yield from resolve(progress, fields)
    try:
        updated: Record = yield Update(progress, record, fields, body)
    except RequestFailed as error:
        raise after_refusal(progress, record, error) from None
    return updated


def delete(progress: Progress, records: Sequence[Record]) -> Steps[None]:
    """Delete these in order. One that another run has just deleted counts as done."""
    for record in records:
        try:
            yield Delete(progress, record)
        except RequestFailed as error:
            if error.reason != Reason.NOT_FOUND or record.id in progress.denied:
                raise after_refusal(progress, record, error) from None
            progress.denied.add(record.id)
            continue
        if progress.stored and progress.stored.id == record.id:
            progress.stored = None


def after_refusal(progress: Progress, record: Record, error: RequestFailed) -> Exception:
    """What to raise when NetBox refuses a write for a record: ``Stale`` if a new read may get past it."""
    if error.reason in (Reason.FORBIDDEN, Reason.NOT_FOUND) and record.id not in progress.denied:
        progress.denied.add(record.id)
        return Stale(error)  # NetBox also says this when the row has just gone. Only a second one is about rights.
    if error.reason == Reason.NOT_FOUND:
        msg = f"The token may view {record}, but not change or delete it. Check its permissions' constraints."
        return BerthError(Reason.FORBIDDEN, msg)
    if error.status == 409:
        progress.conflicts += 1
        return Stale(error) if progress.conflicts < _MOST_CONFLICTS else error
    if record.unconfirmed and refusals.is_place_taken(refusals.by_entry(error, 1).get(0)):
        return Stale(error)
    return error
