"""How a tenant differs from its saved plan: first by its variables and servers, then by a new preview. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import BerthError, Waiting
from ..._core.reasons import Reason
from ..._netbox.reasons import NetBoxReason
from ..plan import text
from ..plan.build import path_of, plan_of
from ..plan.model import Entry, TenantPlan
from ..tenant import Tenant
from ..tenant_run import NamedOutcome, TenantRun
from . import inventory, servers
from .binding import has_values
from .model import SavedPlan, SavedTenant, values_of
from .reasons import PlanReason, changed, refused
from .servers import Servers
from .writes import Reviewed

# A new plan does not help with these, so they keep their own reason.
_NOT_THE_PLANS_FAULT = (
    NetBoxReason.NETBOX_TOO_OLD,
    Reason.CONTENDED,
    Reason.FORBIDDEN,
    Reason.INTERNAL_ERROR,
    Reason.LOGIN_FAILED,
    Reason.MISSING_LIBRARY,
    Reason.NOT_CONFIGURED,
    Reason.REPLY_TOO_SLOW,
    Reason.SERVER_ERROR,
    Reason.THROTTLED,
    Reason.UNAUTHORIZED,
    Reason.UNREACHABLE,
    Reason.UNTRUSTED_SERVER,
    Reason.WRONG_SERVER,
)


def of_request(plan: SavedPlan, tenant: Tenant, now: Servers, stages: Collection[str]) -> Iterator[NamedOutcome]:
    """Why the plan is not about what this run is asked to do for the tenant."""
    saved = plan.tenants.get(tenant.name)
    if saved is None and plan.is_limited:
        yield _named("", Waiting(PlanReason.NOT_IN_PLAN, "The tenant was skipped, as the plan's --limit left it out."))
    elif saved is None:
        yield _named("", changed("The plan does not have this tenant."))
    elif saved.servers is None:
        yield _named("", changed("The tenant's variables were refused when the plan was made."))
    elif elsewhere := servers.difference(saved.servers, now, _common_servers(saved, tenant)):
        yield _named("tenant_plan", refused(f"{elsewhere} Check the connection, or make a new plan."))
    else:
        differences = list(inventory.setting_differences(saved.settings, inventory.settings(tenant, stages)))
        if not differences and saved.options is not None:
            differences += inventory.option_differences(saved.options, inventory.option_digests(tenant))
        yield from (_named(place, changed(difference)) for place, difference in differences)


def _common_servers(saved: SavedTenant, tenant: Tenant) -> list[str]:
    """Those that the tenant uses and the plan names. For any other, the plan has no write of this tenant's."""
    named = saved.servers.by_name if saved.servers else {}
    return [name for name in servers.used_by(tenant) if name in named]


def of_preview(saved: SavedTenant, reviewed: Reviewed, preview: TenantRun) -> Iterator[NamedOutcome]:
    """What the tenant would get now that the plan does not show, and what it would no longer get."""
    shown, values = plan_of(preview), values_of(preview)
    failed_before = {trouble.path for trouble in saved.shown.troubles if trouble.status == Status.FAILED}
    failing_anew = [each for each in shown.troubles if each.status == Status.FAILED and each.path not in failed_before]
    if any(each.reason in _NOT_THE_PLANS_FAULT for each in failing_anew):
        # What differs besides may be only an effect of that, such as an output that cannot be read.
        yield from (NamedOutcome(named.field, _failing(named.outcome)) for named in preview.having(Status.FAILED))
        return
    for named in preview.outcomes:
        path, outcome = _path(named), named.outcome
        if outcome.status == Status.FAILED and (failing_anew or outcome.reason == Reason.PLAN_CHANGED):
            yield NamedOutcome(named.field, _failing(outcome))
        elif difference := next(filter(None, map(reviewed.difference, outcome.changes)), None):
            yield _named(named.field, changed(f"{_both_lines(path, saved.shown, shown)}{difference}"))
        elif outcome.status == Status.WAITING and _is_held_up(path, saved, values):
            yield _named(named.field, changed(f"The plan changes this, but it would now wait. {outcome.msg}"))
        elif named.unlisted and not named.unlisted.owned.is_roles and _entry(saved.shown, named.unlisted.path):
            yield _named(named.unlisted.path, changed("The plan prunes this, but it is no longer the role's alone."))


def _path(named: NamedOutcome) -> str:
    return path_of(named.section, named.name) if named.section else named.field.removeprefix("tenant_")


def _failing(outcome: Outcome) -> Outcome:
    if outcome.reason in (*_NOT_THE_PLANS_FAULT, Reason.PLAN_CHANGED):
        return Outcome(Status.FAILED, outcome.reason, outcome.msg, traceback=outcome.traceback)
    return Outcome.of(changed(f"This would now fail with {outcome.reason}. {outcome.msg}"))


def _is_held_up(path: str, saved: SavedTenant, values: Mapping[str, Mapping[str, Any]]) -> bool:
    """An item that waits for its pods has its values. One that has lost them cannot be served at all."""
    has_lost_values = has_values(saved.values.get(path, {})) and not has_values(values.get(path, {}))
    return has_lost_values and _entry(saved.shown, path) is not None


def _entry(plan: TenantPlan, path: str) -> Entry | None:
    return next((entry for entry in plan.changes if entry.path == path), None)


def _both_lines(path: str, planned: TenantPlan, now: TenantPlan) -> str:
    """The item's line then and now, if they tell the difference."""
    then, today = _entry(planned, path), _entry(now, path)
    if then == today:
        return ""
    return f"The plan has {_quoted(then)}, and now it would be {_quoted(today)}. "


def _quoted(entry: Entry | None) -> str:
    return f'"{" ".join(text.line(entry).split())}"' if entry else "no change"


def _named(field: str, error: BerthError) -> NamedOutcome:
    return NamedOutcome(field, Outcome.of(error))
