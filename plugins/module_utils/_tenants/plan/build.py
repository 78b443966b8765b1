"""Make a tenant's plan from what became of its items."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..._core.engine.explanation import Action, plainly
from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.stage import Section
from ..tenant_run import NamedOutcome, TenantRun
from .model import Entry, TenantPlan, Trouble


@dataclass(frozen=True)
class _Reported(NamedOutcome):
    """An entry for which this run writes nothing."""

    entry: Entry | None = None


def report(run: TenantRun, entries: Iterable[Entry]) -> None:
    """Add entries to the tenant's plan that no write of this run stands behind."""
    run.outcomes += [_Reported(entry.path, Outcome.ready(), entry=entry) for entry in entries]


def report_unlisted(run: TenantRun, section: Section, name: str, label: str = "", note: str = "") -> None:
    """Show with ``?`` what the tenant holds but no longer lists. ``label`` is its value."""
    report(run, [Entry(Action.UNLISTED, path_of(section, name), label, consequences=(note,) if note else ())])


def report_unapplied(run: TenantRun, preview: TenantRun) -> None:
    """Show what a preview of the same tenant would change, as changes that this run leaves undone."""
    report(run, [replace(entry, applied=False) for entry in plan_of(preview).changes])


def path_of(section: Section, name: str) -> str:
    return f"{section.key}.{name}" if section.by_name else section.key


def planned_values(section: Section, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of an item's values that are the same in a preview and in the real run."""
    return {key: values[key] for key in section.planned if values.get(key) is not None}


def plan_of(run: TenantRun) -> TenantPlan:
    entries, troubles, marks = [], [], False
    for named in run.outcomes:
        outcome, section = named.outcome, named.section
        path = path_of(section, named.name) if section else named.field.removeprefix("tenant_")
        if isinstance(named, _Reported) and named.entry:
            entries.append(named.entry)
        if outcome.status in (Status.FAILED, Status.WAITING):
            troubles.append(Trouble(outcome.status, path, str(outcome.reason), run.context.secrets.scrub(outcome.msg)))
        if not outcome.changes:
            continue
        said = section.explain(outcome) if section else plainly(outcome)
        if said.is_marks_only or path.startswith("The home of"):
            marks = True
            continue
        values = planned_values(section, outcome.values) if section else {}
        entries.append(Entry(said.action, path, said.label, values, said.changes, said.consequences))
    return TenantPlan(run.tenant.name, run.status, tuple(entries), tuple(troubles), marks)
