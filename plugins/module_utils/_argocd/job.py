"""Run one item's planner on the driver.

Each item is driven alone, so that a slow target holds up no other and its connections end with the item.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import datetime

from .._core import clock
from .._core.engine.driver import drive
from .._core.engine.job import Job
from .._core.engine.outcome import Outcome
from .._core.engine.plan import Plan
from .._core.task.context import Context
from .backends.base import Backend
from .entry import Entry
from .plan.snapshot import Progress, Snapshot
from .servers import Servers
from .spec import Spec
from .target.quota import Quota
from .target.steps import TargetWrite

Planner = Callable[[Snapshot, Progress], Plan]


def run(
    context: Context, argocd: Backend, spec: Spec, url: str | None, planner: Planner, moment: datetime | None = None
) -> Outcome:
    """The item's outcome. ``url`` is the server of its kubeconfig, if it has one.

    ``moment`` is when a token must be due to be renewed, if the caller has fixed that.
    """
    moment = moment or due_at(context)
    entries = argocd.related(spec, url)
    namespaces = set(spec.namespaces).union(*(entry.namespaces for entry in entries))
    servers = Servers(context, argocd, Quota(len(namespaces)))
    job = Job(f"Cluster {spec.name}", servers)
    progress = Progress(job.sent)
    snapshot = _snapshot(context, argocd, entries, moment)

    def plan_round(_: Sequence[Job]) -> list[tuple[Job, Plan]]:
        """After a failed write in the target only that object is read again; after any other setback, everything."""
        nonlocal snapshot
        write, job.stopped_at = job.stopped_at, None
        servers.end_turn()
        if isinstance(write, TargetWrite):
            snapshot.target(write.endpoint).forget(write.write)
        elif job.setbacks:
            servers.close()
            known = [*snapshot.entries, snapshot.stored] if snapshot.stored else snapshot.entries
            snapshot = _snapshot(context, argocd, argocd.reread(known, url), moment)
        return [(job, planner(snapshot, progress))]

    with closing(servers):
        drive(context, [job], plan_round)
    return job.result


def due_at(context: Context) -> datetime:
    """Now, or the time of a saved plan: what fell due after that was not reviewed, and is left to the next run."""
    now = clock.now()
    return min(context.mode.as_of or now, now)


def _snapshot(context: Context, argocd: Backend, entries: Sequence[Entry], moment: datetime) -> Snapshot:
    return Snapshot(entries, argocd.location, argocd.can_reserve, moment, is_planned=context.mode.as_of is not None)
