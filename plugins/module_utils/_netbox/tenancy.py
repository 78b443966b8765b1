"""What the tenant role does to NetBox beside its claims: read tenants' records, mark them, and free expired holds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from .._core.engine.driver import drive
from .._core.engine.outcome import Outcome
from .._core.engine.plan import Plan
from .._core.errors import BerthError, RequestFailed
from .._core.home import Home
from .._core.netbox.client import NetBox
from .._core.reasons import Reason
from .._core.task.context import Context
from .allocate.checks import use
from .allocate.job import ClaimJob, jobs_for
from .allocate.progress import Progress
from .allocate.steps import Now, ReadAgain
from .allocate.writes import delete, update
from .model import marks
from .model.kinds import RecordKind
from .model.marks import Mark
from .model.records import Record, RecordFinder
from .spec import Claim

Remark = Callable[[Mark], Mark]
_Planner = Callable[[Progress, Record, Record], Plan]
"""Gets a record as it was first seen, and as it is now."""


@dataclass(frozen=True)
class Survey:
    """The records with a hash that are, or may be, this installation's."""

    marked: Sequence[Record]
    unmarked: Sequence[Record]
    """Those without Berth's line: netbox-operator's, or ones whose comments were wiped."""
    forbidden: Mapping[RecordKind, BerthError]
    """The kinds that the token may not view."""

    @cached_property
    def _by_tenant(self) -> dict[str | None, list[Record]]:
        found = defaultdict(list)
        for record in self.marked:
            found[record.tenant].append(record)
        return found

    def of(self, tenant: str, needed: Iterable[RecordKind]) -> Sequence[Record]:
        """The tenant's records. Raises if one of the ``needed`` kinds could not be read."""
        for kind in needed:
            if kind in self.forbidden:
                raise self.forbidden[kind]
        return self._by_tenant.get(tenant, ())


def survey(context: Context, kinds: Sequence[RecordKind]) -> Survey:
    """Read every record of these kinds that carries a hash."""
    forbidden: dict[RecordKind, BerthError] = {}

    def read(kind: RecordKind) -> list[Record]:
        try:
            return list(RecordFinder(context, kind).hashed(fields=f"{kind.brief_fields},description"))
        except RequestFailed as error:
            if error.reason != Reason.FORBIDDEN:
                raise
            forbidden[kind] = error
            return []

    records = [record for part in context.map(read, kinds) for record in part]
    marked = [record for record in records if record.is_of(context.installation)]
    return Survey(marked, [record for record in records if record.mark is None], forbidden)


def removal(installation: str, records: Sequence[Record]) -> Claim:
    """The claim that releases these records, which share their kind, name and tenant, and no others."""
    first = records[0]
    namespace, _, name = str(first.claim).partition("/")
    hashes = tuple(sorted({str(record.hash) for record in records}))
    return Claim(first.kind, namespace, name, installation, hashes, part_of=first.tenant, on_change="ignore")


def by_claim(records: Iterable[Record]) -> list[list[Record]]:
    """The records in groups that ``removal`` takes."""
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

    def plan(progress: Progress, seen: Record, current: Record) -> Plan:
        wanted = changes[seen](current.mark) if current.mark else None
        same_owner = current.tenant == seen.tenant
        if not (wanted and same_owner and _is_among(current.home, (seen.home, wanted.home, *also))):
            raise BerthError(Reason.CONFLICT, f"Another run has just changed the owner or home of {seen}. Run again.")
        if wanted != current.mark:
            yield from update(progress, current, current.with_mark(wanted))
        return Outcome.ready()

    return _serve(context, list(filter(is_due, changes)), plan)


def with_marks(context: Context, read: Survey, changes: Mapping[Record, Remark]) -> Survey:
    """The survey after ``remark`` has made these changes. In check mode, later reads show them too."""
    changed = {}
    for record, change in changes.items():
        if record.mark:
            mark = change(record.mark)
            changed[record] = replace(record, row=record.row | record.with_mark(mark), mark=mark)
            if context.check:
                context.shared(NetBox).assumed[record.kind.path, record.id] = record.with_mark(mark)
    return replace(read, marked=[changed.get(record, record) for record in read.marked])


def _is_among(home: Home | None, homes: Collection[Home | None]) -> bool:
    return home in homes or (home is not None and any(map(home.matches, homes)))


def expired(context: Context, records: Iterable[Record]) -> list[Record]:
    """The held records whose time is up, by NetBox's clock."""
    held = [record for record in records if record.state == marks.HELD]
    return [record for record in held if record.is_expired(context.shared(NetBox).now())]


def free(context: Context, records: Sequence[Record]) -> dict[Record, Outcome]:
    """Delete expired holds. One that its claim has taken back meanwhile stays, as does a prefix with claims in it."""
    # The hold began with a look at the cluster, so only what has moved into a prefix since is in the way.
    releases = [use.Release(replace(removal(context.installation, [r]), force=True), r) for r in records]
    use.check(context, releases)
    outcomes, now, later = {}, [], []
    for release in releases:
        if release.refusal:
            outcomes[release.record] = Outcome.ready().warn(f"An expired hold stays. {release.refusal.msg}")
        elif release.goes_later:
            later.append(release.record)
        else:
            now.append(release.record)
    outcomes |= _serve(context, now, _plan_freeing)
    if later:  # Prefixes around those that have just gone.
        outcomes |= free(context, later)
    return outcomes


def _plan_freeing(progress: Progress, seen: Record, current: Record) -> Plan:
    if current.is_expired((yield Now())):
        yield from delete(progress, [current])
    return Outcome.absent()


def _serve(context: Context, records: Sequence[Record], planner: _Planner) -> dict[Record, Outcome]:
    """Each record's outcome. One that has gone is absent."""
    jobs, batches = jobs_for(context, [removal(context.installation, [record]) for record in records])
    seen = dict(zip(jobs, records, strict=True))

    def plan(job: ClaimJob) -> Plan:
        current = yield ReadAgain(seen[job])
        if current is None:
            return Outcome.absent()
        return (yield from planner(job.progress, seen[job], current))

    for batch in batches.values():
        drive(context, batch, lambda pending: [(job, plan(job)) for job in pending])
    return {record: job.result for job, record in seen.items()}
