"""Apply a saved plan. It only narrows what the inventory asks for, and orders no write of its own.

A tenant is previewed with its planned values, and gets no write if that preview differs from the plan. The others
are then served behind a gate that lets only the plan's writes through, since the world may move on meanwhile.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice

from ..._core.engine.outcome import Outcome, Status
from ..._core.task.context import Context
from ..._core.task.report import Result
from .. import fleet
from ..tenant_run import NamedOutcome, TenantRun
from . import comparison, servers
from .model import SavedPlan
from .writes import Reviewed

_MOST_DIFFERENCES = 10


def serve(plan: SavedPlan, runs: Sequence[TenantRun], stages: Collection[str]) -> list[Result]:
    """Like ``fleet.serve``. In check mode it ends after the comparison."""
    asked = _as_asked(plan, runs, stages)
    groups = fleet.by_context(asked)
    reviewed = {context: _reviewed(plan, group) for context, group in groups.items()}
    for context in groups:
        context.mode = replace(context.mode, as_of=plan.made_at, gate=reviewed[context].gate)
    for run in asked:
        run.planned = plan.tenants[run.tenant.name].values

    previews = _previews(asked)
    holds = fleet.serve(previews, stages)
    approved = []
    for run, preview in zip(asked, previews, strict=True):
        try:
            differences = list(comparison.of_preview(plan.tenants[run.tenant.name], reviewed[run.context], preview))
        except Exception as error:
            differences = [NamedOutcome("tenant_plan", Outcome.of(error))]
        if _is_refused(run, differences):
            continue
        run.trace("its preview agrees with the plan")
        if not run.context.check:
            approved.append(run)
    if any(context.check for context in groups):
        return [hold for hold in holds if not any(map(Reviewed(plan.freeing).difference, hold.get("changes", ())))]
    return fleet.serve(approved, stages)


def _as_asked(plan: SavedPlan, runs: Sequence[TenantRun], stages: Collection[str]) -> list[TenantRun]:
    """The tenants whose variables and servers are those of the plan."""
    readable = [run for run in runs if run.status != Status.FAILED]
    passed = []
    for context, group in fleet.by_context(readable).items():
        now = servers.read(context, (run.tenant for run in group if run.tenant.name in plan.tenants))
        for run in group:
            if not _is_refused(run, comparison.of_request(plan, run.tenant, now, stages)):
                passed.append(run)
    return passed


def _is_refused(run: TenantRun, differences: Iterable[NamedOutcome]) -> bool:
    """With any differences, they are all that the tenant is told."""
    first = list(islice(differences, _MOST_DIFFERENCES))
    if first:
        run.outcomes = []
    for difference in first:
        run.add(difference)
    return bool(first)


def _reviewed(plan: SavedPlan, group: Sequence[TenantRun]) -> Reviewed:
    """The writes of all tenants on these servers. One to a shared object is shown for whichever tenant comes first."""
    here = {str(plan.tenants[run.tenant.name].servers) for run in group}
    writes = (tenant.writes for tenant in plan.tenants.values() if str(tenant.servers) in here)
    return Reviewed(chain(plan.freeing, *writes))


def _previews(runs: Sequence[TenantRun]) -> list[TenantRun]:
    """The same runs in check mode, on contexts of their own, as a context remembers what it has predicted."""
    contexts: Mapping[Context, Context] = {
        context: Context(context.params, replace(context.mode, check=True), context.secrets)
        for context in fleet.by_context(runs)
    }
    return [
        run if run.context.check else replace(run, context=contexts[run.context], outcomes=list(run.outcomes))
        for run in runs
    ]
