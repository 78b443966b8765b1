"""Serve all of a play's tenants at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._core.engine.outcome import Outcome, Status
from .._core.kube.merge import compact
from .._core.task import report
from .._core.task.context import Context, Mode
from .._core.task.options import Params, validate
from .._core.task.report import Result
from .._netbox.model import forecast
from .._netbox.stage import NETBOX
from . import belongings, holds, maintenance
from .offboarding.offboard import offboard
from .onboarding.onboard import onboard
from .references import checks
from .renaming.inventory import PreviousNames
from .sections import CONNECTION_OPTIONS
from .tenant import Tenant, parse
from .tenant_run import TenantRun


def gather(hosts: Iterable[tuple[str, Mapping[str, Any]]], mode: Mode) -> list[TenantRun]:
    """A run for each host. Tenants with equal connections share a context; a bad host's run has failed already."""
    contexts: dict[str, Context] = {}
    mode = replace(mode, by_role=True)

    def context_for(connection: Params) -> Context:
        key = compact(connection)
        if key not in contexts:
            contexts[key] = Context(connection, mode)
            contexts[key].secrets.add_options(CONNECTION_OPTIONS, connection)
        return contexts[key]

    runs = []
    previous_names = PreviousNames()
    for host, variables in hosts:
        previous_names.read(host, variables)
        try:
            tenant = parse(host, variables)
            run = TenantRun(tenant, context_for(tenant.connection))
            checks.read_items(run)
            run.context.tenants.update(filter(None, (tenant.name, tenant.previous_name)))
        except Exception as error:
            offline = context_for(validate(CONNECTION_OPTIONS, {"installation": "none"}))
            run = TenantRun(Tenant(host, ""), offline)
            run.note("", Outcome.of(error))
        runs.append(run)
    previous_names.refuse_conflicts(runs)
    return runs


def by_context(runs: Iterable[TenantRun]) -> dict[Context, list[TenantRun]]:
    """The tenants that could be read, in groups that can be served as one batch."""
    groups = defaultdict(list)
    for run in runs:
        if run.tenant.connection:
            groups[run.context].append(run)
    return groups


def serve(runs: Sequence[TenantRun], stages: Collection[str]) -> list[Result]:
    """For each connection: offboard, free the expired holds, and onboard.

    Returns a result for each expired hold, with its ``item`` and ``changes``, as those belong to no tenant of the run.
    """
    groups = by_context(run for run in runs if not run.tenant.maintain_only)
    belongings.share_netbox_reads(groups)
    forecast.share(groups)
    expired: list[Result] = []
    for context, group in groups.items():
        offboard(context, [run for run in group if run.tenant.absent and run.status == Status.ABSENT], stages)
        if NETBOX.name in stages:
            for hold in holds.free_expired(context, runs):
                about = {"item": hold.field, "changes": hold.outcome.changes}
                expired.append(about | report.task(context, [(hold.field, hold.outcome)]))
        onboard(context, [run for run in group if not run.tenant.absent], stages)
    if maintained := [run for run in runs if run.tenant.maintain_only]:
        expired += maintenance.serve(maintained, stages, ordinary=serve)
    return expired
