"""What the tenant role does to NetBox beside its claims: read tenants' records, mark them, and free expired holds."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from .._core.engine.outcome import Outcome
from .._core.errors import BerthError, RequestFailed
from .._core.home import Home
from .._core.http.retry import back_off
from .._core.netbox.client import NetBox
from .._core.reasons import Reason
from .._core.task.context import Context
from .allocate import use
from .allocate.job import Job
from .allocate.writer import Writer
from .model import marks
from .model.kinds import KINDS, Kind
from .model.marks import Mark
from .model.records import Record, Table
from .spec import Claim

Remark = Callable[[Mark], Mark]


@dataclass(frozen=True)
class Survey:
    """The records with a hash that are, or may be, this installation's."""

    marked: Sequence[Record]
    unmarked: Sequence[Record]
    """Those without Berth's line: netbox-operator's, or ones whose comments were wiped."""
    forbidden: Mapping[Kind, BerthError]
    """The kinds that the token may not view."""

    @cached_property
    def _by_tenant(self) -> dict[str | None, list[Record]]:
        found = defaultdict(list)
        for record in self.marked:
            found[record.tenant].append(record)
        return found

    def of(self, tenant: str, needed: Iterable[Kind]) -> Sequence[Record]:
        """The tenant's records. Raises if one of the ``needed`` kinds could not be read."""
        for kind in needed:
            if kind in self.forbidden:
                raise self.forbidden[kind]
        return self._by_tenant.get(tenant, ())


def survey(context: Context) -> Survey:
    forbidden: dict[Kind, BerthError] = {}

    def read(kind: Kind) -> list[Record]:
        try:
            return list(Table(context, kind).hashed(fields=f"{kind.brief_fields},description"))
        except RequestFailed as error:
            if error.reason != Reason.FORBIDDEN:
                raise
            forbidden[kind] = error
            return []

    records = [record for part in context.map(read, KINDS) for record in part]
    marked = [record for record in records if record.mark and record.mark.installation == context.installation]
    return Survey(marked, [record for record in records if record.mark is None], forbidden)


def removal(installation: str, records: Sequence[Record]) -> Claim:
    """The claim that releases these records, which share their kind, name and tenant, and no others."""
    first = records[0]
    namespace, _, name = str(first.claim).partition("/")
    hashes = tuple(sorted({str(record.hash) for record in records}))
    return Claim(first.kind, namespace, name, installation, hashes, part_of=first.tenant, on_change="ignore")


def by_claim(records: Iterable[Record]) -> list[list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record.kind, record.tenant, record.claim].append(record)
    return list(groups.values())


def remark(context: Context, changes: Mapping[Record, Remark], also: Collection[Home] = ()) -> dict[Record, Outcome]:
    """Change the marks of the records that need it. ``also`` are homes that this run may have stored since the survey.

    A record that has meanwhile gone to another owner or home is left alone, as the decision rested on those.
    """

    def is_due(record: Record) -> bool:
        if record.mark is None or record.unconfirmed:  # An edit would only hinder the run that is confirming it.
            return False
        return changes[record](record.mark) != record.mark

    def write(writer: Writer, job: Job, seen: Record, current: Record) -> None:
        wanted = changes[seen](current.mark) if current.mark else None
        same_owner = current.tenant == seen.tenant
        if not (wanted and same_owner and _is_among(current.home, (seen.home, wanted.home, *also))):
            raise BerthError(Reason.CONFLICT, f"Another run has just changed the owner or home of {seen}. Run again.")
        if wanted == current.mark or writer.update(job, current, current.with_mark(wanted)):
            job.result = Outcome.ready()

    return _write_each(context, list(filter(is_due, changes)), write)


def _is_among(home: Home | None, homes: Collection[Home | None]) -> bool:
    return home in homes or (home is not None and any(map(home.matches, homes)))


def expired(context: Context, records: Iterable[Record]) -> list[Record]:
    held = [record for record in records if record.state == marks.HELD]
    return [record for record in held if record.is_expired(context.shared(NetBox).now())]


def free(context: Context, records: Sequence[Record]) -> dict[Record, Outcome]:
    """Delete expired holds. One that its claim has taken back meanwhile stays, as does a prefix with claims in it."""
    # The hold began with a look at the cluster, so only what has moved into a prefix since is in the way.
    releases = [use.Release(replace(removal(context.installation, [r]), force=True), r) for r in records]
    use.check(context, releases)
    kept = {r.record: Outcome.ready().warn(f"An expired hold stays. {r.refusal.msg}") for r in releases if r.refusal}

    def delete(writer: Writer, job: Job, seen: Record, current: Record) -> None:
        if not expired(context, [current]) or writer.delete(job, [current]):
            job.result = Outcome.absent()

    later = [release.record for release in releases if release.goes_later and not release.refusal]
    now = [release.record for release in releases if not (release.goes_later or release.refusal)]
    return kept | _write_each(context, now, delete) | (free(context, later) if later else {})


_Write = Callable[[Writer, Job, Record, Record], None]
"""Gets the record as first seen and as it is now. Leaves the job without a result to have it read again."""


def _write_each(context: Context, records: Sequence[Record], write: _Write) -> dict[Record, Outcome]:
    jobs = {record: Job(removal(context.installation, [record])) for record in records}
    for kind in KINDS:
        if batch := {record: job for record, job in jobs.items() if record.kind is kind}:
            _write_kind(Writer(context, kind), batch, write)
    return {record: job.outcome for record, job in jobs.items()}


def _write_kind(writer: Writer, jobs: Mapping[Record, Job], write: _Write) -> None:
    attempt = 0
    while pending := {record: job for record, job in jobs.items() if job.result is None}:
        time.sleep(back_off(attempt) if attempt else 0)
        attempt += 1
        try:
            current = {r.id: r for r in writer.table.among("id", (str(record.id) for record in pending), {})}
        except BerthError as error:
            for job in pending.values():
                job.fail(error)
            return
        for record, job in pending.items():
            if record.id not in current:
                job.result = Outcome.absent()
        present = [(job, (record, current[record.id])) for record, job in pending.items() if job.result is None]
        writer.each(lambda job, versions: write(writer, job, *versions), present)
