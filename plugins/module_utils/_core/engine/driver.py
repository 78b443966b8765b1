"""The driver: plan every unfinished item from a new read, carry the plans out, and repeat.

It alone decides on rounds and pauses. ``run.py`` carries out one plan, and ``job.py`` keeps one item's account.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ..errors import BerthError
from ..http.retry import back_off
from ..task.context import Context
from . import write_log
from .bulk import Bulk, BulkRead, BulkWrite
from .job import Job
from .plan import Plan
from .run import Run

J = TypeVar("J", bound=Job)
PlanRound = Callable[[Sequence[J]], Iterable[tuple[Job, Plan]]]
"""Reads what these jobs need, and gives a plan for each. It may add plans of other jobs, or finish a job itself."""

MOST_ROUNDS = 100


def drive(context: Context, jobs: Sequence[J], plan_round: PlanRound[J]) -> None:
    """Bring each job to its outcome. ``plan_round`` may add to ``jobs``, or reopen one by clearing its outcome."""
    _rounds(context, jobs, plan_round)
    for job in jobs:
        for sent in job.sent:
            if sent.doubt:
                write_log.add(sent.change)


def _rounds(context: Context, jobs: Sequence[J], plan_round: PlanRound[J]) -> None:
    for _ in range(MOST_ROUNDS):
        pending = [job for job in jobs if job.outcome is None]
        if not pending:
            return
        _pause(context, pending)
        try:
            _carry_out(context, plan_round(pending))
        except Exception as error:
            _after_failed_round(context, [job for job in pending if job.outcome is None], plan_round, error)


def _pause(context: Context, pending: Sequence[Job]) -> None:
    """Give rivals time, unless some job can get on at once."""
    if all(job.is_stalled for job in pending) and not context.check:
        time.sleep(back_off(min(job.stalls for job in pending) - 1))
    for job in pending:
        job.is_stalled = False


def _after_failed_round(context: Context, jobs: Sequence[J], plan_round: PlanRound[J], error: Exception) -> None:
    """A failed read fails all who needed it. After a bug each half goes on alone, until only one job meets it."""
    if isinstance(error, BerthError) or len(jobs) <= 1:
        for job in jobs:
            job.fail(error)
        return
    half = len(jobs) // 2
    _rounds(context, jobs[:half], plan_round)
    _rounds(context, jobs[half:], plan_round)


def _carry_out(context: Context, plans: Iterable[tuple[Job, Plan]]) -> None:
    """Plans are started in order, so that those which share out a pool see each other's picks. Then they overlap."""
    runs = [Run(context, job, plan) for job, plan in plans]
    for run in runs:
        run.resume()
    while runs := [run for run in runs if run.step is not None]:
        if single := [run for run in runs if not isinstance(run.step, Bulk)]:
            context.map(Run.proceed, single)
        else:
            _serve_group(context, _next_group(runs))


def _next_group(waiting: Sequence[Run]) -> list[Run]:
    groups: dict[object, list[Run]] = {}
    ranks: dict[object, int] = {}
    for run in waiting:
        if isinstance(step := run.step, Bulk):
            key = (type(step), step.group, id(run.job.server))
            groups.setdefault(key, []).append(run)
            ranks[key] = step.rank
    return groups[min(ranks, key=ranks.__getitem__)]


def _serve_group(context: Context, runs: Sequence[Run]) -> None:
    """One call for all, or in check mode a prediction for each write. A bug is left to ``_after_failed_round``."""
    step, server = runs[0].step, runs[0].job.server
    if isinstance(step, BulkRead):
        serve = step.fetch_all
    elif isinstance(step, BulkWrite) and not context.check:
        serve = step.send_all  # type: ignore[assignment]
        runs = [run for run in runs if run.may_send()]
    else:
        for run in runs:
            run.take_step()
        return
    try:
        answers = serve(server, [run.step for run in runs]) if runs else []  # type: ignore[misc]
    except BerthError as error:
        answers = [error] * len(runs)
    for run, answer in zip(runs, answers, strict=True):
        run.take(answer)
