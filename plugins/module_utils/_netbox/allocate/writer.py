"""Writes to records that exist. Each names the version that justified it, so of two rivals only one gets through."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from ..._core.errors import BerthError, RequestFailed
from ..._core.netbox.client import Refused, Row, etag
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..model import content, marks, storable
from ..model.kinds import ADDRESS, PREFIX, Kind
from ..model.lookups import Directory
from ..model.parents import Parents, network_of
from ..model.records import Record, Table
from ..model.utilized import Utilized
from ..reasons import NetBoxReason
from . import duplicates, locks
from .job import Job

T = TypeVar("T")
_MOST_DUPLICATES = 5


class Writer:
    """The tools of one run on one kind. In check mode it notes each change and sends none."""

    def __init__(self, context: Context, kind: Kind) -> None:
        self.context, self.kind = context, kind
        self.table = Table(context, kind)
        self.netbox = self.table.netbox
        self.directory = Directory(self.netbox, kind)
        self.parents = Parents(context, self.directory)
        self.utilized = Utilized(context)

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
        storable.check_content(job.claim)
        around = job.parent if job.parent and (record is None or record.span in job.parent.span) else None
        parent = network_of(around) if around else None
        custom = self.directory.custom_fields(job.claim)
        body = content.wanted(job.claim, record, custom, self.netbox.hash_field, parent=parent, state=state)
        text = job.claim.content and job.claim.content.description
        if "description" in body and text and len(f"{job.claim.label} // {text}") > marks.LONGEST:
            job.warnings.append(f"The description of {job.claim.label} was cut to fit NetBox. Use comments for more.")
        return body

    def require_if_match(self, job: Job, deed: str) -> None:
        """Refuse a write that could give one value to two claims if NetBox let a stale one through."""
        if not (self.netbox.honours_if_match or job.claim.lock):
            msg = f"This {self.kind.name} can only be {deed} safely on NetBox 4.6 or later. Upgrade, or set lock."
            raise BerthError(NetBoxReason.NETBOX_TOO_OLD, msg)

    @contextmanager
    def unchanged(self, job: Job, record: Record) -> Iterator[None]:
        """Around a write to a record. Where NetBox ignores If-Match, compare the versions under a Lease instead."""
        if self.netbox.honours_if_match or not job.claim.lock:
            yield
            return
        with locks.holding_records(self.context, job.claim.lock):
            current = self.table.where({"id": record.id}, self.kind.brief_fields)
            if [etag(other.row) for other in current] != [etag(record.row)]:
                raise RequestFailed(412, f"{record} keeps changing in NetBox. Run again.", reason=Reason.CONFLICT)
            yield

    def delete(self, job: Job, records: Sequence[Record]) -> bool:
        """Whether all are gone."""
        for record in records:
            try:
                if not self.context.check:
                    with self.unchanged(job, record):
                        self.netbox.delete(self.kind.path, record.row)
            except RequestFailed as error:
                if error.uncertain:
                    job.note_deleted(record)
                job.write_failed(record, error)
                if error.reason == Reason.NOT_FOUND and job.result is None:
                    continue
                return False
            job.note_deleted(record)
            if job.stored and job.stored.id == record.id:
                job.stored = None
        return True

    def update(self, job: Job, record: Record, body: Row) -> Record | None:
        """The record as it is afterwards, or None if it must be read again."""
        if self.netbox.hash_field in body.get("custom_fields", ()):
            self.require_if_match(job, "adopted, renamed or kept for an edited claim")
        resolved = self.directory.resolve(body)
        try:
            if self.context.check:
                row = record.row | {name: body[name] for name in ("address", "comments") if name in body}
            else:
                with self.unchanged(job, record):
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
        for job, record in self._without_duplicates(held):
            with job.guarded():
                if body := self.wanted(job, record):
                    drifted.append((job, (record, body)))
                else:
                    job.succeed(record)
        self.directory.load([body for _, (_, body) in drifted])
        self.each(self._converge, drifted)

    def _without_duplicates(self, held: Sequence[tuple[Job, Record]]) -> list[tuple[Job, Record]]:
        """Those that may be reported. Only what NetBox picked in this run is checked, so a rerun costs nothing."""
        picks = [(job, record, job.parent) for job, record in held if job.picked and job.parent]
        try:
            rivals = duplicates.rivals(self.table, [(record, parent) for _, record, parent in picks])
        except BerthError as error:
            for job, _, _ in picks:
                job.fail(error)
            return [(job, record) for job, record in held if job.result is None]
        contested = [(job, (record, rivals[record])) for job, record, _ in picks if rivals.get(record)]
        self.each(lambda job, contest: self._back_out(job, *contest), contested)
        return [(job, record) for job, record in held if not rivals.get(record)]

    def _back_out(self, job: Job, record: Record, rivals: Sequence[Record]) -> None:
        settled = [rival for rival in rivals if not rival.unconfirmed]
        if not settled:
            self.delete(job, rivals)  # None was reported, and deleting one excludes confirming it.
            return
        error = duplicates.shared(record, settled[0])
        job.duplicates += 1
        job.warnings.append(error.msg)
        if job.stored and job.stored.id == record.id:  # Another run's record may have been reported, so it stays.
            self.delete(job, [record])
        if job.duplicates >= _MOST_DUPLICATES:
            raise error
        job.set_back(error)

    def _converge(self, job: Job, change: tuple[Record, Row]) -> None:
        updated = self.update(job, *change)
        if updated and updated.hash == change[0].hash:
            job.succeed(updated)

    def barrier(self, parent: Record | None) -> None:
        """Wait for the allocations that NetBox has begun, with a request that queues for their lock and must fail."""
        if self.kind is not PREFIX:
            self.provoke(ADDRESS.path, {}, 400)
        elif parent:
            self.provoke(f"{PREFIX.path}/{parent.id}/available-prefixes", {"prefix_length": 0}, 409)

    def provoke(self, path: str, body: Row, refusal: int) -> None:
        """Send a POST that creates nothing. Raise unless NetBox itself refuses it with this status."""
        try:
            self.netbox.post(path, body)
        except Refused as error:
            if error.status != refusal:
                raise
        else:
            msg = f"{self.netbox.url} accepted a POST to {path} that NetBox refuses. Check netbox_url."
            raise RequestFailed(502, msg, reason=Reason.WRONG_SERVER)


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
