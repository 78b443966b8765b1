"""Serve a batch of claims in rounds: read all, decide for each, write, and read again.

A value is reported only from a read, or from a write that named the version read. So a round can be cut short at any
request, and any number of runs can work at once.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from ..._core import clock
from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import BerthError, InvalidInput, as_failure
from ..._core.http.retry import back_off
from ..._core.netbox.client import Row
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..model import dormant, marks
from ..model.kinds import KINDS
from ..model.parents import network_of
from ..model.records import Record, UnusableField
from ..spec import Claim, Lock
from . import create, locks, overlap, plan, use
from .confirm import confirm, withdraw
from .job import Job
from .placement import Order, Placer
from .plan import Plan
from .writer import Writer

_MOST_ROUNDS = 100


def serve(context: Context, claims: Sequence[Claim]) -> list[Job]:
    """A finished job for each claim, in order, with its ``outcome`` and its ``record``."""
    jobs = [Job(claim) for claim in claims]
    for kind in KINDS:
        if batch := [job for job in jobs if job.claim.kind is kind]:
            writer = Writer(context, kind)
            _Rounds(writer).run(batch)
            withdraw(writer, batch)
            overlap.warn(context, batch)
    return jobs


def converge(context: Context, claims: Sequence[Claim]) -> list[Outcome]:
    return [job.outcome for job in serve(context, claims)]


class _Rounds:
    def __init__(self, writer: Writer, locked: int | None = None) -> None:
        self.writer, self.context = writer, writer.context
        self.locked = locked
        """The id of the parent whose Lease is held."""
        self._unreleased: dict[Job, BerthError] = {}
        """The claims that have a new value, and why their earlier one cannot go yet."""

    def run(self, jobs: Sequence[Job]) -> None:
        for _ in range(_MOST_ROUNDS):
            pending = [job for job in jobs if job.result is None]
            if not pending:
                break
            if all(job.should_pause for job in pending):
                time.sleep(back_off(min(job.setbacks for job in pending)))
            for job in pending:
                job.should_pause = False
            try:
                self._round(pending)
            except BerthError as error:
                _fail(pending, error)
            except Exception as error:
                self._isolate(pending, error)
        for job, refusal in self._unreleased.items():
            if job.result and job.result.status == Status.READY:
                msg = f"The claim has its new value, and keeps the earlier one for now. {refusal.msg}"
                job.result = replace(job.result, status=Status.WAITING, reason=refusal.reason, msg=msg)

    def _isolate(self, jobs: Sequence[Job], error: Exception) -> None:
        """After a bug, serve each half alone, until only the claim that meets it fails."""
        if len(jobs) == 1:
            _fail(jobs, as_failure(error))
            return
        for half in (jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]):
            _Rounds(self.writer, self.locked).run(half)

    def _round(self, jobs: Sequence[Job]) -> None:
        found = self._read(jobs)
        plans = {job: self._with_expired(plan.decide(job.claim, found[job])) for job in jobs}
        _refuse_shared(plans)
        plans = self._check_use({job: p for job, p in plans.items() if job.result is None})
        unclean = {job: p for job, p in plans.items() if p.cleanup and job.result is None}
        # A value that is being replaced is given up only once the new one is there.
        early = {job: p for job, p in unclean.items() if self.context.check or not _is_replacing(job, p)}
        self.writer.each(self._clean, list(early.items()))
        ready = {job: p for job, p in plans.items() if job.result is None and (self.context.check or job not in early)}
        for job, decision in ready.items():
            job.warnings += decision.warnings
            self._conclude(job, decision)
        self.writer.keep([(job, p.record) for job, p in ready.items() if p.then == "keep" and p.record])
        confirm(
            self.writer, [(j, p.record) for j, p in ready.items() if p.then == "confirm" and p.record and not j.result]
        )
        self._create([job for job, p in ready.items() if p.then == "create" and job.result is None])

    def _with_expired(self, decision: Plan) -> Plan:
        """Releasing a value again after its hold has ended frees it."""
        over = tuple(record for record in decision.on_hold if record.is_expired(self.writer.netbox.now()))
        if not over:
            return decision
        lasting = tuple(record for record in decision.on_hold if record not in over)
        return replace(
            decision, on_hold=lasting, delete=(*decision.delete, *over), releases=(*decision.releases, *over)
        )

    def _check_use(self, plans: dict[Job, Plan]) -> dict[Job, Plan]:
        """Fail the releases of values in use. Returns the plans that may be carried out in this round."""
        due = {job: p for job, p in plans.items() if self.context.check or not _is_replacing(job, p)}
        releases = [(job, use.Release(job.claim, record)) for job, p in due.items() for record in p.releases]
        use.check(self.context, [release for _, release in releases])
        allowed = dict(plans)
        for job, release in releases:
            job.warnings += release.warnings
            if release.refusal and job.claim.content:
                self._unreleased[job] = release.refusal
                allowed[job] = plans[job].without_releases()
            elif release.refusal:
                job.fail(release.refusal)
            elif release.goes_later:
                allowed.pop(job, None)
        return allowed

    def _absent(self, claim: Claim, decision: Plan) -> Outcome:
        ends = [record.mark.until for record in decision.on_hold if record.mark and record.mark.until]
        ends += [self._end_of_hold(claim) for _ in decision.hold]
        if not ends:
            return Outcome.absent()
        until = clock.stamp(max(ends))
        msg = f"{(*decision.on_hold, *decision.hold)[0]} is held until {until}. The same claim gets it back."
        return replace(Outcome.absent(held_until=until), msg=msg)

    def _end_of_hold(self, claim: Claim) -> datetime:
        """Rounded up, as the mark stores whole seconds."""
        start = self.writer.netbox.now().replace(microsecond=0) + timedelta(seconds=1)
        return start + (claim.release_after or timedelta())

    def _conclude(self, job: Job, decision: Plan) -> None:
        if decision.then == "absent":
            job.result = self._absent(job.claim, decision)
        elif error := decision.error or (job.refusal if decision.then == "create" else None):
            job.fail(error)
        elif decision.then == "confirm" and self.context.check:
            with job.guarded():
                self.writer.require_if_match(job, "confirmed")
                job.note({"state": marks.UNCONFIRMED}, {"state": marks.LIVE})
                job.result = Outcome.ready()

    def _clean(self, job: Job, decision: Plan) -> None:
        if not self.writer.delete(job, decision.delete):
            return
        for record in decision.retire:
            self.writer.update(job, record, dormant.preserved(record))
        for record in decision.hold:
            self._hold(job, record)
        for record in decision.set_aside:
            self.writer.update(job, record, dormant.set_aside(record, self.writer.netbox.hash_field))

    def _hold(self, job: Job, record: Record) -> None:
        """NetBox does not let a machine's primary address lose its interface. Such an address is held with it."""
        body = dormant.held(job.claim, record, self._end_of_hold(job.claim))
        self.writer.update(job, record, body)
        if job.result and job.result.reason == Reason.REJECTED and record.row.get("assigned_object"):
            job.warnings.append(f"{record} is held with its interface. {job.result.msg}")
            job.result = None
            del body["interface"]
            self.writer.update(job, record, body)

    def _read(self, jobs: Sequence[Job]) -> dict[Job, list[Record]]:
        by_hash = defaultdict(list)
        for record in self._read_by_hash(jobs):
            by_hash[record.hash].append(record)
        found = {
            job: {record.id: record for alias in job.claim.aliases for key in alias.hashes for record in by_hash[key]}
            for job in jobs
        }
        unsure = [job for job in jobs if plan.looks_by_name(job.claim, list(found[job].values()))]
        by_name = defaultdict(list)
        for record in self._read_by_name([job.claim for job in unsure]) if unsure else ():
            by_name[record.claim].append(record)
        for job in unsure:
            found[job] |= {record.id: record for alias in job.claim.aliases for record in by_name[alias.label]}
        return {job: list(records.values()) for job, records in found.items()}

    def _read_by_hash(self, jobs: Sequence[Job]) -> list[Record]:
        try:
            return self.writer.table.by_hash(
                [key for job in jobs for alias in job.claim.aliases for key in alias.hashes]
            )
        except UnusableField as error:
            if not (error.missing and self.context.check) or self.context.mode.exact:
                raise
            for job in jobs:
                job.warnings.append(f"{error.msg} A real run fails without it.")
            return []

    def _read_by_name(self, claims: Sequence[Claim]) -> list[Record]:
        """Most of these claims are new, so what creating them needs is read at the same time."""
        named: list[Record] = []
        heads = [marks.head(alias.label) for claim in claims for alias in claim.aliases]
        reads: list[Callable[[], None]] = [lambda: named.extend(self.writer.table.by_head(heads))]
        if contents := [claim.content for claim in claims if claim.content]:
            references = [{"tenant": c.tenant, "site": c.site, "tags": c.tags} for c in contents]
            reads += [partial(self.writer.parents.load, claims), partial(self.writer.directory.load, references)]
        self.context.map(lambda read: read(), reads)
        return named

    def _create(self, jobs: Sequence[Job]) -> None:
        if not jobs:
            return
        first = {job.claim.hashes[0]: job for job in reversed(jobs)}  # A second claim with one hash sees the first's.
        orders = Placer(self.writer).place(
            [job for job in jobs if self.context.check or first[job.claim.hashes[0]] is job]
        )
        groups: dict[tuple[int | None, Lock | None], list[tuple[Order, Row]]] = defaultdict(list)
        for order, body in create.prepare(self.writer, orders):
            groups[order.job.parent.id if order.job.parent else None, order.job.claim.lock].append((order, body))
        for (_, lock), prepared in groups.items():
            parent = prepared[0][0].job.parent
            if lock and parent and parent.id != self.locked:
                self._run_locked([order.job for order, _ in prepared], parent, lock)
            else:
                create.send(self.writer, parent, prepared)

    def _run_locked(self, jobs: Sequence[Job], parent: Record, lock: Lock) -> None:
        """Start over under the Lease, since what was read before it may no longer hold."""
        spellings = {network_of(parent), *(job.claim.source.typed for job in jobs if job.claim.source)}
        try:
            with locks.holding(self.context, lock, spellings):
                _Rounds(self.writer, parent.id).run(jobs)
        except BerthError as error:
            _fail(jobs, error)


def _fail(jobs: Sequence[Job], error: BerthError) -> None:
    for job in jobs:
        if job.result is None:
            job.fail(error)


def _is_replacing(job: Job, decision: Plan) -> bool:
    settled = not (decision.set_aside or any(record.unconfirmed for record in decision.delete))
    return decision.then == "create" and job.claim.on_change == "replace" and settled


def _refuse_shared(plans: dict[Job, Plan]) -> None:
    """A claim may not take or release, by ``previous_name``, the record of a claim that is still in the list."""
    present = {job.claim.label for job in plans if job.claim.content}
    for job, decision in plans.items():
        previous = job.claim.previous
        touched = (decision.record, *decision.cleanup)
        if previous and previous.label in present and any(r and r.claim == previous.label for r in touched):
            job.fail(InvalidInput(f"previous_name {previous.name} is also the name of a claim in this list. Drop one."))
