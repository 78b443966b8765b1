"""Serve a batch of claims: give the driver a snapshot and a plan for each, round after round."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from ..._core.engine.driver import drive
from ..._core.engine.outcome import Outcome
from ..._core.engine.plan import Plan, Warn
from ..._core.errors import BerthError
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..model.parents import ParentMissing
from ..spec import Claim, Lock
from .checks import overlap
from .confirm import plan_withdrawal
from .decision import decide
from .ipam import Ipam, Snapshot
from .job import ClaimJob, jobs_for
from .plan_claim import check_releases, clean_up, plan_claim, ready
from .preview import Preview
from .progress import Progress
from .writes import Assumed, change


def converge(context: Context, claims: Sequence[Claim]) -> list[Outcome]:
    return [job.result for job in serve(context, claims)]


def serve(context: Context, claims: Sequence[Claim]) -> list[ClaimJob]:
    """A finished job for each claim, in order."""
    jobs, batches = jobs_for(context, claims)
    for ipam, batch in batches.items():
        _drive(ipam, batch)
        if isinstance(ipam, Preview):
            ipam.end_batch()
        _withdraw(context, batch)
        if ipam.kind.is_ip:
            overlap.warn(context, batch)
    return jobs


def _drive(ipam: Ipam, jobs: Sequence[ClaimJob]) -> None:
    drive(ipam.context, jobs, partial(_plan_round, ipam))


def _plan_round(ipam: Ipam, pending: Sequence[ClaimJob]) -> list[tuple[ClaimJob, Plan]]:
    _serve_under_leases(ipam, [job for job in pending if job.progress.awaits_lease])
    jobs = [job for job in pending if job.outcome is None]
    snapshot = ipam.snapshot([job.progress for job in jobs])
    if isinstance(ipam, Preview):
        return [(job, _preview(ipam, job.progress, snapshot)) for job in jobs]
    return [(job, plan_claim(job.progress, snapshot)) for job in jobs]


def _preview(preview: Preview, progress: Progress, snapshot: Snapshot) -> Plan:
    """A claim's plan in check mode. The value stays unknown only if an earlier task might make its parent."""
    claim = progress.claim
    yield from map(Warn, preview.warnings)
    try:
        return (yield from plan_claim(progress, snapshot))
    except ParentMissing as error:
        if preview.context.mode.exact or claim.planned:
            raise
        warning = f"{error.msg} A real run fails unless an earlier task makes it."
    decision = yield from check_releases(claim, decide(claim, snapshot.records[progress]))
    yield from clean_up(progress, snapshot, decision)
    yield Assumed(change(progress, None, {"parent": str(claim.source)}))
    yield Warn(warning)
    return ready(decision)


def _serve_under_leases(ipam: Ipam, jobs: Sequence[ClaimJob]) -> None:
    """Finish each parent's claims under its Lease. They start over, as what was read before it may no longer hold."""
    groups: dict[tuple[int, Lock], list[ClaimJob]] = defaultdict(list)
    parents = {}
    for job in jobs:
        job.progress.awaits_lease = False
        if (parent := job.progress.parent) and job.claim.lock:
            parents[parent.id] = parent
            groups[parent.id, job.claim.lock].append(job)
    for (parent_id, lock), group in groups.items():
        try:
            with ipam.leasing(lock, parents[parent_id], [job.claim for job in group]):
                _drive(ipam, group)
        except BerthError as error:
            for job in group:
                job.outcome = job.outcome or Outcome.of(error)


def _withdraw(context: Context, jobs: Sequence[ClaimJob]) -> None:
    """Take back what NetBox would not let this run confirm. After a passing fault, the next run finishes it instead."""
    failures = {}
    for job in jobs:
        if job.progress.unconfirmed and job.outcome and job.outcome.reason in (Reason.FORBIDDEN, Reason.REJECTED):
            failures[job], job.outcome = job.outcome, None
    drive(context, list(failures), lambda pending: [(j, plan_withdrawal(j.progress, failures[j])) for j in pending])
