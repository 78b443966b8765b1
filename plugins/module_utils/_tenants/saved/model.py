"""A saved plan: the lines that people review, and what a later run is compared with. It holds no secret."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from ..._core.engine.explanation import Action
from ..._core.task.report import Result
from .. import fleet
from ..plan import build
from ..plan.model import Entry, Plan, TenantPlan
from ..tenant_run import TenantRun
from . import fields, inventory, servers
from .inventory import OptionDigests, Settings
from .servers import Servers
from .writes import PlannedWrite, planned_writes


@dataclass(frozen=True)
class SavedTenant:
    shown: TenantPlan
    servers: Servers | None
    """None if its variables could not be read."""
    settings: Settings = field(default_factory=dict)
    values: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By an item's path, also of the items that do not change."""
    options: OptionDigests | None = None
    """Only of a tenant with writes. Of another, any edit that matters shows as a write."""
    writes: tuple[PlannedWrite, ...] = ()


@dataclass(frozen=True)
class SavedPlan:
    made_at: datetime
    """Renewals are judged at this moment."""
    is_preview: bool = True
    """False for the record of a real run."""
    is_limited: bool = False
    """It was made with ``--limit``, so it is not about the tenants that it lacks."""
    tenants: Mapping[str, SavedTenant] = field(default_factory=dict)
    freed: tuple[Entry, ...] = ()
    """The expired holds, which belong to no tenant."""
    freeing: tuple[PlannedWrite, ...] = ()
    collisions: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    """Pairs of tenants that were predicted the same value, for a warning. They are not saved."""

    @property
    def shown(self) -> Plan:
        return Plan(tuple(tenant.shown for tenant in self.tenants.values()), self.freed)

    def with_batch(
        self, runs: Sequence[TenantRun], holds: Sequence[Result], stages: Collection[str], *, is_hidden: bool = False
    ) -> SavedPlan:
        """This plan, with what ``fleet.serve`` has made of these runs. Every batch finds the same expired holds."""
        named = {
            context: servers.read(context, (run.tenant for run in group))
            for context, group in fleet.by_context(runs).items()
        }
        added = {run.tenant.name: _saved(run, named.get(run.context), stages, is_hidden=is_hidden) for run in runs}
        freed = [hold for hold in holds if hold["changed"]]
        entries = [build.freed_hold("(hidden)" if is_hidden else hold["item"]) for hold in freed]
        writes = planned_writes(change for hold in freed for change in hold["changes"])
        return replace(
            self,
            is_preview=self.is_preview and all(run.context.check for run in runs),
            tenants={**self.tenants, **added},
            freed=(*self.freed, *(entry for entry in entries if entry not in self.freed)),
            freeing=(*self.freeing, *(write for write in writes if write not in self.freeing)),
            collisions=(*self.collisions, *_collisions(self.tenants, added)),
        )


def _saved(run: TenantRun, named: Servers | None, stages: Collection[str], *, is_hidden: bool) -> SavedTenant:
    shown = build.hidden(build.plan_of(run)) if is_hidden else build.plan_of(run)
    if named is None:
        return SavedTenant(shown, None)
    writes = planned_writes(change for each in run.outcomes for change in each.outcome.changes)
    return SavedTenant(
        shown=shown,
        servers=named,
        settings=inventory.settings(run.tenant, stages),
        values=values_of(run),
        options=inventory.option_digests(run.tenant) if writes else None,
        writes=writes,
    )


def _collisions(earlier: Mapping[str, SavedTenant], added: Mapping[str, SavedTenant]) -> Iterator[tuple[str, str]]:
    """Pairs of tenants from different batches that are to get one value. A batch does not see another's predictions."""
    promised = {value: name for name, tenant in earlier.items() for value in _new_values(tenant)}
    for name, tenant in added.items():
        rivals = {promised[value] for value in _new_values(tenant) if value in promised}
        yield from ((rival, name) for rival in sorted(rivals - {name}))


def _new_values(tenant: SavedTenant) -> Iterator[str]:
    for entry in tenant.shown.changes:
        values = {key: value for key, value in entry.values.items() if key != "namespace"}
        if entry.action == Action.ADD and values.keys() & {"address", "prefix", "start_address"}:
            yield fields.as_text(values)


def values_of(run: TenantRun) -> dict[str, Mapping[str, Any]]:
    """What the tenant's listed items are told, by path."""
    if run.tenant.absent:
        return {}
    return {
        build.path_of(each.section, each.name): build.planned_values(each.section, each.outcome.values)
        for each in run.outcomes
        if each.section and each.section.planned and not each.is_pruned
    }
