"""Which values Berth may choose for a claim: by ``reserve_first``, by a restriction, or by a saved plan. Pure."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core import addresses
from ..._core.errors import BerthError
from ..._core.libraries import optional
from ..._core.reasons import Reason
from ..spec import Claim, Planned
from .kinds import PREFIX, RANGE
from .parents import usable
from .records import GLOBAL, Record

with optional():
    from netaddr import IPRange


def is_limited(claim: Claim) -> bool:
    """Whether some of the parent's free values are not for this claim, so that NetBox cannot be left to pick."""
    return bool(claim.reserve_first or claim.restriction)


def allowed(claim: Claim, parent: Record) -> list[IPRange]:
    """The parts of a parent in which a new value of the claim may lie, in order."""
    whole = parent.span if claim.kind is PREFIX else usable(parent)
    if claim.reserve_first >= whole.size:
        return []
    rest = IPRange(whole[claim.reserve_first], whole[-1])
    if claim.restriction is None:
        return [rest]
    return addresses.gaps(rest, addresses.gaps(rest, claim.restriction.spans))


def is_allowed(claim: Claim, parent: Record, span: IPRange) -> bool:
    return any(span in part for part in allowed(claim, parent))


def breaks_restriction(claim: Claim, span: IPRange) -> bool:
    return claim.restriction is not None and bool(addresses.gaps(span, claim.restriction.spans))


def limits(claim: Claim) -> str:
    """Sentences on what the claim may not have, each after a space."""
    said = f" reserve_first keeps back the first {claim.reserve_first} addresses." if claim.reserve_first else ""
    return said + (f" The claim may use only {claim.restriction.name}." if claim.restriction else "")


def is_as_planned(planned: Planned, record: Record) -> bool:
    return record.span == planned.span and _is_in_planned_vrf(planned, record)


def _is_in_planned_vrf(planned: Planned, record: Record) -> bool:
    return planned.vrf in (None, record.vrf or GLOBAL)


def plan_changed(claim: Claim, difference: str) -> BerthError:
    """``difference`` is one or more sentences."""
    planned = claim.planned
    if planned is None or planned.span is None:
        return BerthError(Reason.PLAN_CHANGED, f"The plan has no valid {claim.kind.name} for {claim.label}. {_FIX}")
    value = claim.kind.text(planned.span) + (f" in VRF {planned.vrf}" if planned.vrf not in (None, GLOBAL) else "")
    return BerthError(Reason.PLAN_CHANGED, f"The plan gives {claim.label} {value}. {difference} {_FIX}")


_FIX = "Make a new plan."


def planned_place(claim: Claim, planned: Planned, candidates: Sequence[Record]) -> tuple[IPRange, Record]:
    """The planned value and its parent. Raises unless the claim could have been given that value without a plan."""
    span = planned.span
    if span is None:
        raise plan_changed(claim, "")
    if claim.kind is PREFIX and addresses.prefix_length(span) != claim.length:
        raise plan_changed(claim, f"The claim asks for a /{claim.length}.")
    if claim.kind is RANGE and span.size != claim.size:
        raise plan_changed(claim, f"The claim asks for {claim.size} addresses.")
    if claim.value and claim.value != span:
        raise plan_changed(claim, f"The claim asks for {claim.kind.text(claim.value)}.")

    around = [parent for parent in candidates if span in (parent.span if claim.kind is PREFIX else usable(parent))]
    if claim.source and claim.source.selector and planned.parent:
        around = [parent for parent in around if parent.row["prefix"] == planned.parent]
    if not around:
        raise plan_changed(claim, f"That is not among the usable addresses of {claim.source}.")
    parent = next((parent for parent in around if _is_in_planned_vrf(planned, parent)), None)
    if parent is None:
        raise plan_changed(claim, f"The claim's parent is in VRF {around[0].vrf or GLOBAL}.")
    if not is_allowed(claim, parent, span):
        raise plan_changed(claim, limits(claim).strip())
    return span, parent
