"""What a capability offers ``reconcile``: a custom resource is another source of specs and place for the report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from .. import clock
from ..kube.kinds import Kind, Obj
from ..task.context import Context
from .outcome import Outcome


@dataclass(frozen=True)
class Controller:
    """The stand-in for one original controller, for one kind."""

    versions: tuple[Kind, ...]
    """The kind, in each version that can be served, the preferred one first."""
    serve: Callable[[Context, Kind, Sequence[Obj]], Sequence[Outcome]]
    """One pass over these resources, terminating ones included, status and finalizers written.

    One outcome for each, in order; in check mode it holds the plan. ``reconcile`` repeats passes
    until none changes anything, so a resource that needs nothing must get no write.
    """
    rules: tuple[Obj, ...]
    """The RBAC rules that ``serve`` needs, besides listing and watching the kinds named here."""
    original: str
    """The controller that this stands in for, by name."""
    leader_leases: tuple[str, ...]
    """Names of the Leases that show the original to be running, in whatever namespace."""
    retry_after: float
    """Seconds until a resource that is waiting or has failed is tried again."""
    wakes_on: tuple[Kind, ...] = ()
    """Other kinds whose changes can give this one work, in every version that can be served."""
    opt_in: bool = False
    """Served only when named in ``kinds``, as the resource belongs to a larger operator."""
    needs: tuple[str, ...] = ()
    independent: bool = False
    """Its resources compete for nothing, so a watch may start a pass beside a slow one at once.

    Otherwise arrivals gather until the pass under way ends: passes over one pool only undo each other's picks.
    """


def with_condition(conditions: Sequence[Obj] | None, condition: Obj, now: datetime) -> list[Obj]:
    """The list with this condition set. Its time moves only when its status does."""
    result = list(conditions or ())
    new = {**condition, "lastTransitionTime": clock.stamp(now)}
    for index, old in enumerate(result):
        if old["type"] != condition["type"]:
            continue
        if old.get("status") == condition["status"] and old.get("lastTransitionTime"):
            new["lastTransitionTime"] = old["lastTransitionTime"]
        result[index] = new
        return result
    return [*result, new]
