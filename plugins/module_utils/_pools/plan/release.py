"""Plan the release of one claim: delete it, remove its address, and only then let it go. Pure."""

from __future__ import annotations

from datetime import datetime
from math import ceil

from ..._core.engine.outcome import Outcome
from ..._core.engine.plan import PLAN_AGAIN, Plan, Steps
from ..._core.errors import BerthError, Waiting
from ..._core.kube.kinds import Obj, dig, is_terminating
from ..._core.kube.writes import KubeWrite, set_finalizer
from ..._core.reasons import Reason
from .. import kinds
from ..model.layout import GRACE
from ..model.occupancy import Occupancy
from ..model.occupant import Occupant
from ..model.snapshot import Snapshot
from ..reasons import PoolReason
from . import refusals, writes
from .writes import AFTER_COUNTS, applied


def release(snapshot: Snapshot, occupancy: Occupancy, claim: Obj) -> Plan:
    if refusal := _why_not(snapshot, occupancy, claim):
        raise refusal
    occupant = snapshot.address_of(claim)
    if occupant and (seconds := _grace_left(snapshot, occupancy, claim, occupant)):
        yield from _delete(snapshot, claim)
        msg = f"{occupant.ip} stays held for {seconds} s more. A later run releases it."
        raise Waiting(PoolReason.GRACE_PERIOD, msg)
    if snapshot.provider_releases:
        yield from _delete(snapshot, claim)
        raise refusals.left_to_provider(snapshot)
    if occupant and not occupant.is_released:
        occupancy.is_freeing = True
        yield from _delete(snapshot, claim)
        yield from writes.discard(snapshot, occupant)
        return PLAN_AGAIN
    yield from _delete(snapshot, claim)
    if occupant:
        finalizers = occupant.obj["metadata"]["finalizers"]
        raise Waiting(Reason.TERMINATING, f"{occupant} is held by the finalizers {finalizers}.")
    if not is_terminating(claim):
        return PLAN_AGAIN  # Only a list made after the deletion shows that no address is left.
    ref = snapshot.claim_kind.ref_of(claim)
    if kept := (yield from applied(set_finalizer(ref, claim, kinds.RELEASE_ADDRESS, present=False), claim)):
        raise Waiting(Reason.TERMINATING, f"{ref} is held by the finalizers {kept['metadata']['finalizers']}.")
    return Outcome.absent()


def _why_not(snapshot: Snapshot, occupancy: Occupancy, claim: Obj) -> BerthError | None:
    return (
        refusals.claim_paused(snapshot, claim)
        or refusals.pool_paused(occupancy)
        or snapshot.addresses_not_served
        or snapshot.evidence.refusals.get(kinds.key_of(claim))
    )


def _delete(snapshot: Snapshot, claim: Obj) -> Steps[None]:
    """Delete the claim, unless that is done. Its finalizer keeps it for as long as it has an address."""
    yield AFTER_COUNTS
    if is_terminating(claim):
        return
    ref = snapshot.claim_kind.ref_of(claim)
    protected = yield from applied(set_finalizer(ref, claim, kinds.RELEASE_ADDRESS, present=True), claim)
    yield from applied([KubeWrite("delete", ref, protected)])


def _grace_left(snapshot: Snapshot, occupancy: Occupancy, claim: Obj, occupant: Occupant) -> int:
    """The seconds for which the pool still keeps the address of a deleted claim out of use."""
    if occupant.is_pending or occupancy.pool is None or is_terminating(occupancy.pool):
        return 0
    if occupancy.is_handed_over(occupant):
        return 0
    period = dig(occupancy.pool, "spec", GRACE)
    if not isinstance(period, int) or period <= 0:
        return 0
    if not is_terminating(claim):
        return int(period)
    passed = snapshot.now - datetime.fromisoformat(claim["metadata"]["deletionTimestamp"])
    return max(0, ceil(period - passed.total_seconds()))
