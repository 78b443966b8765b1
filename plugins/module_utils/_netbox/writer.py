"""Writes to records that exist. Each names the version that justified it, so of two rivals only one gets through."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from .._core.context import Context
from .._core.errors import RequestFailed
from .._core.netbox import Row
from . import content, marks
from .directory import Directory
from .job import Job
from .kinds import ADDRESS, PREFIX, Kind
from .parents import Parents, network_of
from .records import Record, Table

T = TypeVar("T")


class Writer:
    """The tools of one run on one kind. In check mode it notes each change and sends none."""

    def __init__(self, context: Context, kind: Kind) -> None:
        self.context, self.kind = context, kind
        self.table = Table(context, kind)
        self.netbox = self.table.netbox
        self.directory = Directory(self.netbox, kind)
        self.parents = Parents(context, self.directory)

    def each(self, work: Callable[[Job, T], object], items: Sequence[tuple[Job, T]]) -> None:
        """Side by side, except for prefixes: NetBox recounts their neighbours, and two such writes can deadlock."""

        def guarded(item: tuple[Job, T]) -> None:
            with item[0].guarded():
                work(*item)

        if self.kind is PREFIX or self.context.check:
            for done, item in enumerate(items):
                self.context.progress(f"{done} of {len(items)} prefixes done")
                guarded(item)
        else:
            self.context.map(guarded, items)

    def wanted(self, job: Job, record: Record | None, *, state: str = marks.LIVE) -> Row:
        around = job.parent if job.parent and (record is None or job.parent.span.holds(record.span)) else None
        parent = network_of(around) if around else None
        custom = self.directory.custom_fields(job.claim)
        body = content.wanted(job.claim, record, custom, self.netbox.hash_field, parent=parent, state=state)
        text = job.claim.content and job.claim.content.description
        if "description" in body and text and len(f"{job.claim.label} // {text}") > marks.LONGEST:
            job.warnings.append(f"The description of {job.claim.label} was cut to fit NetBox. Use comments for more.")
        return body

    def delete(self, job: Job, records: Sequence[Record]) -> bool:
        """Whether all are gone."""
        for record in records:
            shown = {name: record.row[name] for name in ("id", *self.kind.value_fields)}
            try:
                if not self.context.check:
                    self.netbox.delete(self.kind.path, record.row)
            except RequestFailed as error:
                if error.reason == "NotFound":
                    continue
                if error.uncertain:
                    job.note(shown, None)
                job.write_failed(record, error)
                return False
            job.note(shown, None)
        return True

    def update(self, job: Job, record: Record, body: Row) -> Record | None:
        """The record as it is afterwards, or None if it must be read again."""
        resolved = self.directory.resolve(body)
        try:
            if self.context.check:
                row = record.row | {name: body[name] for name in ("address", "comments") if name in body}
            else:
                row = self.netbox.patch(self.kind.path, record.row, resolved)
        except RequestFailed as error:
            if error.uncertain:
                _note_update(job, record, body)
            job.write_failed(record, error)
            return None
        _note_update(job, record, body)
        return self.table.record(row)

    def keep(self, held: Sequence[tuple[Job, Record]]) -> None:
        """Converge the records' fields and report them. One that gets a new hash is first read by that hash."""
        drifted = []
        for job, record in held:
            with job.guarded():
                if body := self.wanted(job, record):
                    drifted.append((job, (record, body)))
                else:
                    job.succeed(record)
        self.directory.load([body for _, (_, body) in drifted])
        self.each(self._converge, drifted)

    def _converge(self, job: Job, change: tuple[Record, Row]) -> None:
        updated = self.update(job, *change)
        if updated and updated.hash == change[0].hash:
            job.succeed(updated)

    def barrier(self, parent: Record | None) -> None:
        """Wait for the allocations that NetBox has begun, with a request that queues for their lock and must fail."""
        if self.kind is not PREFIX:
            path, body, refusal = ADDRESS.path, {}, 400
        elif parent:
            path, body, refusal = f"{PREFIX.path}/{parent.id}/available-prefixes", {"prefix_length": 0}, 409
        else:
            return
        try:
            self.netbox.post(path, body)
        except RequestFailed as error:
            if error.status != refusal:
                raise


def _note_update(job: Job, record: Record, body: Row) -> None:
    if job.created and record.unconfirmed:
        return  # Part of creating it.
    view, after = content.view(record.row), dict(body)
    before = {name: view.get(name) for name in body if name != "status"}
    if "custom_fields" in body:
        before["custom_fields"] = {name: view["custom_fields"].get(name) for name in body["custom_fields"]}
    if "tags" in body:
        names = {tag["id"]: tag["name"] for tag in record.row["tags"]}
        after["tags"] = [names.get(tag, tag) for tag in body["tags"]]
    job.note(before, after)
