"""Decide which unlisted items ``tenant_prune`` may try to remove. Pure. Each item's own use is checked later."""

from __future__ import annotations

from collections.abc import Collection

from ..._core.engine.outcome import Status
from ..._core.engine.stage import Section
from ..._core.reasons import Reason
from ..onboarding import claim_renames
from ..reasons import TenantReason
from ..sections import STAGE_OF
from ..tenant import Item, Tenant
from ..tenant_run import TenantRun
from .model import Unlisted
from .values import POOLS


def why_kept(tenant: Tenant, item: Unlisted, selected: Collection[Section]) -> str:
    """What keeps this one item, or "". ``selected`` are the sections that the run's tags select."""
    if not item.owned.is_roles:
        return "not the role's alone, so never pruned"
    if not tenant.prune:
        return ""
    if not _has_section(tenant, item):
        return f"set {item.section.variable}: {{}} to prune it"
    if heir := _heir_of(tenant, item):
        return f"not pruned, as {heir.key} has it as previous_name"
    if item.is_respelt:
        return "not pruned, as only tenant_name_prefix sets it apart from a listed item"
    if not item.section.in_cluster and (left_out := _cluster_stages_left_out(tenant, selected)):
        return f"not pruned, as the tags leave out {', '.join(left_out)}"
    return ""


def _heir_of(tenant: Tenant, item: Unlisted) -> Item | None:
    is_claim = item.section is claim_renames.CLAIMS
    return claim_renames.heir_of(tenant, (item.owned.namespace, item.owned.name)) if is_claim else None


def _has_section(tenant: Tenant, item: Unlisted) -> bool:
    """A restored address belongs to its pool too: a Machine's was never in ``tenant_pool_claims``."""
    return item.section in tenant.sections or (item.is_restored and POOLS in tenant.sections)


def _cluster_stages_left_out(tenant: Tenant, selected: Collection[Section]) -> list[str]:
    """Their objects may still use a value, and this run has neither changed nor pruned them."""
    left_out = (section for section in tenant.sections if section.in_cluster and section not in selected)
    return sorted({STAGE_OF[section].name for section in left_out})


def why_none_goes(run: TenantRun) -> str:
    """What keeps all of the tenant's items for now, or "". What replaces an item must be in place before it goes.

    A removal that has failed does not count: an unlisted item may be just what is in its way.
    """
    removals = {item.field for items in run.tenant.items.values() for item in items if item.is_absent}
    for named in run.having(Status.FAILED):
        if named.field not in removals or named.outcome.reason == Reason.INVALID_INPUT:
            return "not pruned while the tenant fails"
    if any(named.outcome.reason == TenantReason.INPUT_NOT_READY for named in run.having(Status.WAITING)):
        return "not pruned while an item waits for its input"
    return ""
