"""Hold an item to the values of its plan: before it is served, and again before anyone is told the result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.stage import Section
from ..._core.errors import BerthError, Waiting
from ..plan.build import path_of, planned_values
from ..tenant_run import TenantRun
from .reasons import PlanReason, changed

_KNOWN_WITHOUT_AN_ADDRESS = {"namespace"}


def bound(run: TenantRun, section: Section, key: str, spec: Any) -> Any:
    """The spec that asks for the planned values, if the run applies a plan that has any."""
    values = run.planned and run.planned.get(path_of(section, key))
    if values and has_values(values) and section.capability.as_planned:
        return section.capability.as_planned(spec, values)
    return spec


def told(run: TenantRun, section: Section, key: str, outcome: Outcome) -> Outcome:
    """The outcome, but without an address that the plan does not have. Other items refer to what this gives."""
    if run.planned is None or section.entry != "claim" or outcome.status == Status.ABSENT:
        return outcome
    values = planned_values(section, outcome.values)
    if not has_values(values):
        return outcome
    error = _why_not_told(run.planned.get(path_of(section, key)), values)
    if error is None:
        return outcome
    withheld = replace(Outcome.of(error), values=dict.fromkeys(outcome.values))
    return withheld.after(outcome.changes).warn(*outcome.warnings)


def has_values(values: Mapping[str, Any]) -> bool:
    return bool(values.keys() - _KNOWN_WITHOUT_AN_ADDRESS)


def _why_not_told(planned: Mapping[str, Any] | None, values: Mapping[str, Any]) -> BerthError | None:
    if planned is None:
        return changed("The plan does not have this claim.")
    if not has_values(planned):
        return Waiting(PlanReason.NOT_IN_PLAN, "The plan could not name this claim's value. The next plan has it.")
    for name in dict.fromkeys((*planned, *values)):
        if planned.get(name) != values.get(name):
            return changed(f"The plan gives this claim the {name} {planned.get(name)}, and it has another by now.")
    return None
