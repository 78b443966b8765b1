"""What the plan says of the writes that belong to a tenant as a whole, and to none of its items. Pure."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.engine.explanation import Action, Explanation, OptionChange, action_of, by_object, plainly
from ..._core.engine.outcome import Change, Outcome, Status
from ..._core.kube import explaining
from ..._netbox.explain import marks_of
from ..tenant import Tenant

_HOME = "The home of "


def explain(tenant: Tenant, about: str, outcome: Outcome) -> Iterator[tuple[str, Explanation]]:
    """Each setting's path, with what happens to it. ``about`` is what the run noted the outcome under."""
    action = action_of(outcome, outcome.changes)
    if about == "tenant_namespace" and action != Action.CHANGE:
        yield "namespace", Explanation(action, label=explaining.name_of(outcome.changes[0]))
    elif about == "tenant_protected" and action != Action.CHANGE:
        yield _protection(is_protected=action == Action.ADD)
    elif about == "tenant_previous_name":
        yield "previous_name", _rename(tenant, outcome)
    elif about == "tenant_named_after":
        return  # Only a mark.
    elif about.startswith(_HOME):
        for change in outcome.changes:
            yield from _in_mark(tenant, change)
    else:
        yield about.removeprefix("tenant_") or "tenant", plainly(outcome, {})


def _rename(tenant: Tenant, outcome: Outcome) -> Explanation:
    done = "renamed" if outcome.status == Status.READY else "partly renamed"
    return Explanation.of(Action.CHANGE, [f"{done} from {tenant.previous_name}, and keeps its addresses and objects"])


def _protection(*, is_protected: bool) -> tuple[str, Explanation]:
    change = OptionChange("tenant_protected", not is_protected, is_protected)
    return "protected", Explanation(Action.CHANGE, (change,))


def _in_mark(tenant: Tenant, change: Change) -> Iterator[tuple[str, Explanation]]:
    """A NetBox record's mark holds the tenant's protection and home. A home that is only filled in is no move."""
    before, after = marks_of(change)
    if before is None or after is None:
        yield "home", Explanation.of(Action.CHANGE, by_object([change]))
        return
    if before.protected != after.protected:
        yield _protection(is_protected=after.protected)
    leaves_cluster = before.home is not None and before.home.is_cluster and not before.home.matches(after.home)
    if leaves_cluster and after.home and after.home.is_cluster:
        yield "home", Explanation.of(Action.CHANGE, ["the tenant moves to this cluster"])
    elif leaves_cluster and not tenant.absent:
        yield "home", Explanation.of(Action.CHANGE, ["the tenant no longer belongs to a cluster"])
