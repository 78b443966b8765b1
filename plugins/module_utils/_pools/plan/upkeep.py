"""Plan what belongs to a pool and to no claim: its counts, and the sweep of addresses that must go. Pure."""

from __future__ import annotations

from collections.abc import Collection

from ..._core.engine.outcome import Outcome
from ..._core.engine.plan import PLAN_AGAIN, Plan, Warn
from ..._core.errors import BerthError
from ..._core.kube import balancers
from ..._core.kube.kinds import Obj, Ref, is_terminating
from ..._core.kube.writes import KubeWrite, set_status
from ..kinds import Key
from ..model.occupancy import Occupancy
from ..model.occupant import Occupant
from ..model.snapshot import Snapshot
from . import writes


def to_sweep(
    snapshot: Snapshot, occupancy: Occupancy, wanted: Collection[tuple[Key, Ref | None]] = ()
) -> list[Occupant]:
    """The pool's orphans and losers. ``wanted`` has the claims that this round keeps or makes, each with its pool."""
    if snapshot.provider or occupancy.is_paused:
        return []
    found = {}
    for occupant in occupancy.occupants:
        if occupant.key not in snapshot.orphans or occupant.key in snapshot.evidence.refusals:
            continue
        if not occupant.is_pending and (occupant.key, occupant.pool) in wanted:
            continue  # The new claim of its name adopts it.
        found[occupant.key] = occupant
    found |= {loser.key: loser for loser in occupancy.losers}
    return list(found.values())


def plan_sweep(snapshot: Snapshot, occupant: Occupant) -> Plan:
    if occupant.key in snapshot.evidence.unchecked:
        yield Warn(balancers.UNREAD)
    yield from writes.discard(snapshot, occupant)
    return PLAN_AGAIN


def plan_counts(snapshot: Snapshot, occupancy: Occupancy, *, write: bool) -> Plan:
    """Follow a pool until a round leaves its addresses as they are, and then ``write`` its counts.

    It must start after the plans of the pool's claims, which note what they take and free.
    """
    if (occupancy.taken or occupancy.is_freeing) and not snapshot.provider:
        return PLAN_AGAIN
    if write:
        yield from writes.applied(count(snapshot, occupancy, occupancy.pool))
    return Outcome.ready()


def count(snapshot: Snapshot, occupancy: Occupancy, pool: Obj | None) -> list[KubeWrite]:
    """The write, if any, that brings the counts in this version of the pool up to date."""
    if snapshot.provider or snapshot.addresses_not_served:
        return []
    if not pool or is_terminating(pool) or isinstance(occupancy.layout, BerthError):
        return []
    return set_status(occupancy.ref, pool, occupancy.status)
