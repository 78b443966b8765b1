"""Plan the release of one claim: delete it, remove its address, and only then let it go. Pure."""

from __future__ import annotations

from datetime import datetime, timedelta
from math import ceil

from .._core import steps
from .._core.errors import Waiting
from .._core.kinds import Obj, dig, is_terminating
from .._core.outcome import Outcome
from . import kinds, objects
from .jobs import Plan, applied
from .layout import GRACE
from .ledger import Holder, Ledger
from .world import World

LEFT_TO_PROVIDER = "ProviderRunning"


def pause_of(world: World, claim: Obj) -> Waiting | None:
    """Why nothing may be written for this claim, if it or its Cluster is paused."""
    if kinds.is_annotated(claim, kinds.PAUSED):
        return Waiting("ClaimPaused", f"The claim is paused. Remove its annotation {kinds.PAUSED}.")
    key = kinds.cluster_of(claim)
    cluster = world.clusters.get(key) if key else None
    if key and (kinds.is_annotated(cluster, kinds.PAUSED) or dig(cluster, "spec", "paused")):
        return Waiting("ClusterPaused", f"Cluster {'/'.join(key)} is paused, and its claims with it.")
    return None


def pool_paused(ledger: Ledger) -> Waiting:
    return Waiting("PoolPaused", f"{ledger.ref} is paused, so it neither allocates nor releases.")


def left_to_provider() -> Waiting:
    return Waiting(LEFT_TO_PROVIDER, f"The claim is left to {kinds.PROVIDER}, which is running and has yet to act.")


def await_sweep(world: World, orphan: Holder) -> Outcome | None:
    """None if this round removes the orphan, and otherwise why it stays."""
    if orphan.pool and world.ledgers[orphan.pool].paused:
        return Outcome.of(pool_paused(world.ledgers[orphan.pool]))
    if world.provider:
        msg = f"{orphan} has no claim. Delete it, or run again once {kinds.PROVIDER} has stopped."
        return Outcome("waiting", "AddressLeftOver", msg)
    return None


def _address_of(world: World, ledger: Ledger, claim: Obj) -> Holder | None:
    """A namesake in another pool, under another controller, or reserved by hand is not the claim's."""
    holder = world.addresses.get(kinds.key_of(claim))
    if holder is None or holder.pool != ledger.ref or holder.has_other_controller:
        return None
    return holder if holder.claim_uid or kinds.is_bound(claim) else None


def _grace_left(world: World, ledger: Ledger, claim: Obj) -> int:
    seconds = dig(ledger.pool, "spec", GRACE)
    if not (ledger.pool and isinstance(seconds, int) and seconds > 0) or is_terminating(ledger.pool):
        return 0
    deleted = datetime.fromisoformat(claim["metadata"]["deletionTimestamp"]) if is_terminating(claim) else world.now
    return max(0, ceil((deleted + timedelta(seconds=seconds) - world.now).total_seconds()))


def release(world: World, ledger: Ledger, claim: Obj) -> Plan:
    if pause := pause_of(world, claim) or (pool_paused(ledger) if ledger.paused else None):
        raise pause
    ref, holder = world.claim_kind.ref_of(claim), _address_of(world, ledger, claim)
    grace = _grace_left(world, ledger, claim) if holder and not holder.pending else 0
    ours = world.check or not world.provider
    removable = holder and (kinds.has_finalizer(holder.obj, kinds.PROTECT_ADDRESS) or not is_terminating(holder.obj))
    ledger.freeing |= bool(removable and ours and not grace)
    was_deleted = is_terminating(claim)
    if not was_deleted:
        claim = yield from applied(steps.set_finalizer(ref, claim, kinds.RELEASE_ADDRESS, present=True), claim)
        yield steps.Step("delete", ref, claim)
    if holder and grace:
        raise Waiting("GracePeriod", f"{holder.values['ip']} stays held for {grace} s more. A later run releases it.")
    if not ours:
        raise left_to_provider()
    if holder and removable:
        yield from objects.discard(world, holder)
        return None
    if holder:
        raise Waiting("Terminating", f"{holder} is held by the finalizers {holder.obj['metadata']['finalizers']}.")
    if not was_deleted:
        return None  # Only a list made after the deletion shows that no address is left.
    claim = yield from applied(steps.set_finalizer(ref, claim, kinds.RELEASE_ADDRESS, present=False), claim)
    if claim:
        raise Waiting("Terminating", f"{ref} is held by the finalizers {claim['metadata']['finalizers']}.")
    return Outcome.absent()
