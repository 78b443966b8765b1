"""Plans for what belongs to a pool and to no claim: its counts, and addresses that must go. Pure."""

from __future__ import annotations

from collections.abc import Collection

from ..._core.errors import BerthError
from ..._core.kube import writes
from ..._core.kube.kinds import Obj, is_terminating
from .. import kinds
from ..kinds import Key
from ..model.occupancy import Holder, Ledger
from ..model.snapshot import World


def litter(world: World, ledger: Ledger, wanted: Collection[tuple[Key, object]] = ()) -> list[Holder]:
    """Losers and orphans. A confirmed orphan stays if its name and pool are ``wanted``: the new claim adopts it."""
    if world.provider or ledger.paused:
        return []
    unused = (holder for holder in ledger.holders if holder.key not in world.evidence.refusals)
    orphans = (holder for holder in unused if holder.key in world.orphans)
    doomed = [holder for holder in orphans if holder.pending or (holder.key, holder.pool) not in wanted]
    return list({holder.key: holder for holder in (*doomed, *ledger.losers)}.values())


def count(world: World, ledger: Ledger, pool: Obj | None) -> list[writes.KubeWrite]:
    if world.provider or world.unlisted:
        return []
    if not pool or is_terminating(pool) or isinstance(ledger.layout, BerthError):
        return []
    return writes.set_status(ledger.ref, pool, ledger.status)


def protect(ledger: Ledger, pool: Obj) -> list[writes.KubeWrite]:
    """A pool keeps its finalizer until it is deleted and empty."""
    if is_terminating(pool):
        return [] if ledger.holders else writes.set_finalizer(ledger.ref, pool, kinds.PROTECT_POOL, present=False)
    return writes.set_finalizer(ledger.ref, pool, kinds.PROTECT_POOL, present=True)
