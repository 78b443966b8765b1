"""Plan the release of one claim: delete it, remove its address, and only then let it go. Pure."""

from __future__ import annotations

from datetime import datetime
from math import ceil

from ..._core.engine.outcome import Outcome
from ..._core.errors import BerthError, Waiting
from ..._core.kube import writes
from ..._core.kube.kinds import Obj, dig, is_terminating
from ..._core.reasons import Reason
from .. import kinds
from ..model.layout import GRACE
from ..model.occupancy import Holder, Ledger
from ..model.snapshot import World
from ..reasons import PoolReason
from ..serve.job import Plan, applied
from . import writes as objects

LEFT_TO_PROVIDER = PoolReason.PROVIDER_RUNNING


def pause_of(world: World, claim: Obj) -> Waiting | None:
    """Why nothing may be written for this claim, if it or its Cluster is paused."""
    if kinds.is_annotated(claim, kinds.PAUSED):
        return Waiting(
            PoolReason.CLAIM_PAUSED,
            f"IPAddressClaim {'/'.join(kinds.key_of(claim))} is paused. Remove its annotation {kinds.PAUSED}.",
        )
    key = kinds.cluster_of(claim)
    cluster = world.clusters.get(key) if key else None
    if key and (kinds.is_annotated(cluster, kinds.PAUSED) or dig(cluster, "spec", "paused")):
        return Waiting(
            PoolReason.CLUSTER_PAUSED, f"Cluster {'/'.join(key)} is paused, and its claims with it. Unpause it."
        )
    return None


def pool_paused(ledger: Ledger) -> Waiting:
    return Waiting(PoolReason.POOL_PAUSED, f"{ledger.ref} is paused, so it neither allocates nor releases. Unpause it.")


def in_foreign_pool(world: World, claim: Obj) -> BerthError:
    return BerthError(
        Reason.NOT_OWNED, f"{world.claim_kind.ref_of(claim)} is in another provider's pool. Delete it with kubectl."
    )


def running_provider(world: World) -> str:
    """The provider in words, with the Lease that shows it."""
    return (
        f"{kinds.PROVIDER} ({world.provider.holder} holds {world.provider.ref})" if world.provider else kinds.PROVIDER
    )


def left_to_provider(world: World) -> Waiting:
    return Waiting(LEFT_TO_PROVIDER, f"The claim is left to {running_provider(world)}, which has yet to act.")


def left_over(world: World, orphan: Holder) -> Waiting:
    msg = f"{orphan} has no claim. Delete it, or run again once {running_provider(world)} has stopped."
    return Waiting(PoolReason.ADDRESS_LEFT_OVER, msg)


def await_sweep(world: World, orphan: Holder) -> Outcome | None:
    """None if this round removes the orphan, and otherwise why it stays."""
    if orphan.pool and world.ledgers[orphan.pool].paused:
        return Outcome.of(pool_paused(world.ledgers[orphan.pool]))
    if world.provider:
        return Outcome.of(left_over(world, orphan))
    if refusal := world.evidence.refusals.get(orphan.key):
        return Outcome.of(refusal)
    return None


def _grace_left(world: World, ledger: Ledger, claim: Obj) -> int:
    seconds = dig(ledger.pool, "spec", GRACE)
    if not (ledger.pool and isinstance(seconds, int) and seconds > 0) or is_terminating(ledger.pool):
        return 0
    deleted = datetime.fromisoformat(claim["metadata"]["deletionTimestamp"]) if is_terminating(claim) else world.now
    return max(0, ceil(seconds - (world.now - deleted).total_seconds()))


def release(world: World, ledger: Ledger, claim: Obj) -> Plan:
    if pause := pause_of(world, claim) or (pool_paused(ledger) if ledger.paused else None):
        raise pause
    if refusal := world.unlisted or world.evidence.refusals.get(kinds.key_of(claim)):
        raise refusal
    ref, holder = world.claim_kind.ref_of(claim), world.address_of(claim)
    grace = _grace_left(world, ledger, claim) if holder and not holder.pending else 0
    ours = world.check or not world.provider
    removable = holder and not holder.is_let_go
    ledger.freeing |= bool(removable and ours and not grace)
    was_deleted = is_terminating(claim)
    if not was_deleted:
        claim = yield from applied(writes.set_finalizer(ref, claim, kinds.RELEASE_ADDRESS, present=True), claim)
        yield writes.KubeWrite("delete", ref, claim)
    if holder and grace:
        raise Waiting(
            PoolReason.GRACE_PERIOD, f"{holder.values['ip']} stays held for {grace} s more. A later run releases it."
        )
    if not ours:
        raise left_to_provider(world)
    if holder and removable:
        yield from objects.discard(world, holder)
        return None
    if holder:
        raise Waiting(Reason.TERMINATING, f"{holder} is held by the finalizers {holder.obj['metadata']['finalizers']}.")
    if not was_deleted:
        return None  # Only a list made after the deletion shows that no address is left.
    claim = yield from applied(writes.set_finalizer(ref, claim, kinds.RELEASE_ADDRESS, present=False), claim)
    if claim:
        raise Waiting(Reason.TERMINATING, f"{ref} is held by the finalizers {claim['metadata']['finalizers']}.")
    return Outcome.absent()
