"""Decide from what carries a tenant's two names whether to rename it, to go on renaming it, or to refuse. Pure."""

from __future__ import annotations

from collections.abc import Collection
from enum import Enum, auto

from ..._core.errors import BerthError, Waiting
from .. import homes
from ..reasons import TenantReason
from ..sections import OFFBOARD, STAGES
from . import refusals
from .look import Finding, Marked


class Step(Enum):
    NONE = auto()
    """The tenant has been renamed."""
    START = auto()
    RESUME = auto()


def decide(finding: Finding, stages: Collection[str]) -> Step:
    """Raises what keeps the tenant from being served."""
    step = _step(finding)
    if step is Step.NONE:
        return step
    if left_out := [stage for stage in STAGES if stage not in (*stages, OFFBOARD)]:
        msg = f"A rename needs all stages, and this run's tags leave out {', '.join(left_out)}. Run once without tags."
        raise Waiting(TenantReason.STAGE_NOT_SELECTED, msg)
    if finding.unread:
        raise BerthError(finding.unread.reason, f"A rename needs all of the tenant's servers. {finding.unread.msg}")
    if step is Step.START:
        _check_start(finding)
    return step


def _step(finding: Finding) -> Step:
    old, new = finding.old, finding.new
    for note in (*old.notes, *new.notes):
        if note.renaming and (note.tenant, note.renaming) != (finding.run.tenant.name, finding.previous):
            raise refusals.unfinished(note)
    if any(note.renaming for note in new.notes):
        return Step.RESUME
    if new.notes:
        return Step.NONE
    if old.is_in_use and new.is_in_use:
        raise _both_exist(finding)
    if old.exists and not new.is_in_use:
        return Step.START
    if new.is_in_use:
        raise finding.unread or _never_renamed(finding)
    if not (new.exists or new.elsewhere):
        _check_unknown(finding)
    return Step.NONE


def _both_exist(finding: Finding) -> BerthError:
    name, previous = finding.run.tenant.name, finding.previous
    msg = (
        f"{name} has {example(finding.new)} already, and {previous} has {example(finding.old)}. Berth does not merge "
        f"tenants. Correct tenant_previous_name or, if {name} was onboarded by mistake, offboard it first."
    )
    return BerthError(TenantReason.RENAME_REFUSED, msg)


def _never_renamed(finding: Finding) -> BerthError:
    name, previous = finding.run.tenant.name, finding.previous
    msg = f"{name} has {example(finding.new)} of its own, and nothing here is {previous}'s. Remove the variable."
    return BerthError(TenantReason.RENAME_REFUSED, msg)


def example(marked: Marked) -> str:
    """One of the things that carry a name, for a message."""
    return str(next(iter((*homes.live(marked.records), *marked.objects, *marked.entries, *marked.pool_records))))


def _check_unknown(finding: Finding) -> None:
    """Neither name is known here. Serving the tenant would give it new addresses, perhaps under a mistyped name."""
    tenant, previous = finding.run.tenant, finding.previous
    if finding.unread:
        raise finding.unread
    if elsewhere := homes.live(finding.old.elsewhere):
        raise homes.wrong_cluster(elsewhere, finding.evidence)
    if not tenant.move:
        msg = (
            f"Nothing here is marked as {previous}'s or as {tenant.name}'s. Check the name and the connection. "
            f"To onboard {tenant.name} afresh, remove the variable."
        )
        raise BerthError(TenantReason.RENAME_REFUSED, msg)


def _check_start(finding: Finding) -> None:
    tenant, old = finding.run.tenant, finding.old
    if (elsewhere := homes.live(old.elsewhere)) and not (old.objects or homes.live(old.records)):
        raise homes.wrong_cluster(elsewhere, finding.evidence)
    if unconfirmed := [record for record in old.records if record.unconfirmed]:
        msg = f"A run that was cut off has left {homes.named(unconfirmed)}. First run onboard under the old name."
        raise BerthError(TenantReason.RENAME_REFUSED, msg)
    for note in old.notes:
        if refusals.would_lose(tenant, note):
            raise refusals.lost_name(tenant, note)
