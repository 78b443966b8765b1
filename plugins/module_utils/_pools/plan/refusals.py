"""The reasons to wait or fail that allocating, releasing and offboarding share. Pure."""

from __future__ import annotations

from ..._core.errors import BerthError, Waiting
from ..._core.kube.kinds import Obj, dig
from ..._core.reasons import Reason
from .. import kinds
from ..model.occupancy import Occupancy
from ..model.occupant import Occupant
from ..model.snapshot import Snapshot
from ..reasons import PoolReason


def claim_paused(snapshot: Snapshot, claim: Obj) -> Waiting | None:
    """Why nothing may be written for this claim, if it or its Cluster is paused."""
    if kinds.is_annotated(claim, kinds.PAUSED):
        msg = f"IPAddressClaim {'/'.join(kinds.key_of(claim))} is paused. Remove its annotation {kinds.PAUSED}."
        return Waiting(PoolReason.CLAIM_PAUSED, msg)
    key = kinds.cluster_of(claim)
    if key is None:
        return None
    cluster = snapshot.clusters.get(key)
    if kinds.is_annotated(cluster, kinds.PAUSED) or dig(cluster, "spec", "paused"):
        msg = f"Cluster {'/'.join(key)} is paused, and its claims with it. Unpause it."
        return Waiting(PoolReason.CLUSTER_PAUSED, msg)
    return None


def pool_paused(occupancy: Occupancy) -> Waiting | None:
    if not occupancy.is_paused:
        return None
    msg = f"{occupancy.ref} is paused, so it neither allocates nor releases. Unpause it."
    return Waiting(PoolReason.POOL_PAUSED, msg)


def in_foreign_pool(snapshot: Snapshot, claim: Obj) -> BerthError:
    msg = f"{snapshot.claim_kind.ref_of(claim)} is in another provider's pool. Delete it with kubectl."
    return BerthError(Reason.NOT_OWNED, msg)


def still_being_deleted(occupant: Occupant) -> Waiting:
    return Waiting(Reason.TERMINATING, f"{occupant} is still being deleted.")


def running_provider(snapshot: Snapshot) -> str:
    """The provider in words, with the Lease that shows it."""
    if snapshot.provider is None:
        return kinds.PROVIDER
    return f"{kinds.PROVIDER} ({snapshot.provider.holder} holds {snapshot.provider.ref})"


def left_to_provider(snapshot: Snapshot) -> Waiting:
    msg = f"The claim is left to {running_provider(snapshot)}, which has yet to act."
    return Waiting(PoolReason.PROVIDER_RUNNING, msg)


def left_over(snapshot: Snapshot, orphan: Occupant) -> Waiting:
    msg = f"{orphan} has no claim. Delete it, or run again once {running_provider(snapshot)} has stopped."
    return Waiting(PoolReason.ADDRESS_LEFT_OVER, msg)


def orphan_stays(snapshot: Snapshot, orphan: Occupant) -> BerthError | None:
    """Why this round does not sweep the orphan away, if it does not."""
    if orphan.pool and (pause := pool_paused(snapshot.pools[orphan.pool])):
        return pause
    if snapshot.provider:
        return left_over(snapshot, orphan)
    return snapshot.evidence.refusals.get(orphan.key)
