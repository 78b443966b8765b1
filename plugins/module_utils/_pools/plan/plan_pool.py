"""Plan one pool: its spec, finalizer and counts, or its removal. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._core.engine.outcome import Outcome
from ..._core.engine.plan import PLAN_AGAIN, Plan, Steps, Warn
from ..._core.errors import BerthError, Waiting
from ..._core.kube import balancers, merge
from ..._core.kube.kinds import Obj, dig, is_terminating
from ..._core.kube.marks.ownership import Owner
from ..._core.kube.writes import KubeWrite, ensure, set_finalizer
from ..._core.reasons import Reason
from .. import kinds
from ..model.layout import DEFAULT_LENGTH, Layout
from ..model.occupancy import Occupancy
from ..model.occupant import Occupant
from ..model.snapshot import Snapshot
from ..reasons import PoolReason
from ..spec import PoolSpec
from . import adoption, upkeep, writes
from .writes import applied

_MOST_NAMED = 5


def plan_pool(spec: PoolSpec, snapshot: Snapshot) -> Plan:
    occupancy = snapshot.pools[spec.ref]
    for warning in _warnings(spec, snapshot, occupancy):
        yield Warn(warning)
    ours = _if_ours(spec, occupancy.pool)
    if ours and (swept := upkeep.to_sweep(snapshot, occupancy)):
        for occupant in swept:
            yield from writes.discard(snapshot, occupant)
        return PLAN_AGAIN
    if ours and is_terminating(ours):
        yield from _let_go(snapshot, occupancy, ours)
        return PLAN_AGAIN if spec.wanted else Outcome.absent()
    if spec.owner and spec.wanted:
        return (yield from _ensure(spec, spec.owner, spec.wanted, snapshot))
    if ours is None:
        return Outcome.absent()
    if spec.owner:
        return (yield from _delete(snapshot, occupancy, ours))
    protected = yield from _protect(occupancy, ours)
    yield from applied(upkeep.count(snapshot, occupancy, protected))
    return _report(occupancy)


def _if_ours(spec: PoolSpec, pool: Obj | None) -> Obj | None:
    """The pool, unless it is someone else's. ``reconcile`` serves any."""
    if pool and spec.owner and not spec.owner.owns(pool):
        return None
    return pool


def _warnings(spec: PoolSpec, snapshot: Snapshot, occupancy: Occupancy) -> Iterator[str]:
    pool = occupancy.pool
    if spec.adopt and spec.wanted and pool and not _if_ours(spec, pool):
        yield from adoption.former_owner(spec.ref, pool, spec.owner)
        yield from adoption.changes(spec.ref, pool, spec.wanted)
    if any(occupant.key in snapshot.evidence.unchecked for occupant in occupancy.occupants):
        yield balancers.UNREAD


def _protect(occupancy: Occupancy, pool: Obj) -> Steps[Obj]:
    return applied(set_finalizer(occupancy.ref, pool, kinds.PROTECT_POOL, present=True), pool)


def _ensure(spec: PoolSpec, owner: Owner, wanted: Obj, snapshot: Snapshot) -> Plan:
    """Create the pool, or make it match its options."""
    old = snapshot.pools[spec.ref]
    new = Occupancy(spec.ref, wanted, old.occupants)
    if spec.layout:
        new.layout = spec.layout
    wanted = {**wanted, "metadata": {**wanted["metadata"], "finalizers": [kinds.PROTECT_POOL]}}
    pool_writes = ensure(spec.ref, wanted, old.pool, owner, adopt=spec.adopt)
    if old.pool and not owner.owns(old.pool):
        adoption.check_complete(spec.ref, old.pool, wanted)
    if old.pool and any("spec" in (write.body or {}) for write in pool_writes):
        _check_edit(old.pool, new)
        _check_kept(spec, wanted, (yield from applied(pool_writes)))
        return PLAN_AGAIN  # Count from a new list, which also shows a claim that came in meanwhile.
    pool = yield from applied(pool_writes, old.pool)
    _check_kept(spec, wanted, pool)
    yield from applied(upkeep.count(snapshot, new, pool))
    return _report(new)


def _check_kept(spec: PoolSpec, wanted: Obj, stored: Obj) -> None:
    """Fail if the cluster has altered the pool's spec. That decides on addresses, so it is never accepted."""
    if altered := merge.difference(stored.get("spec") or {}, wanted["spec"]):
        raise BerthError(
            PoolReason.FIELD_NOT_KEPT,
            f"The cluster did not keep {', '.join(sorted(altered))} of {spec.ref} as Berth wrote it. "
            "Exempt the pool from the admission policy, or set the options to what the cluster stores.",
        )


def _check_edit(stored: Obj, new: Occupancy) -> None:
    """Refuse a new spec that changes the length of the blocks, or leaves out an address in use."""
    length = dig(stored, "spec", "allocationPrefixLength") or DEFAULT_LENGTH
    if kinds.is_prefix_pool(new.ref.kind) and length != new.valid_layout.prefix:
        msg = f"allocation_prefix_length of {new.ref} is {length} for good. Make a new pool."
        raise BerthError(PoolReason.POOL_CHANGED, msg)
    if new.out_of_range:
        msg = f"{new.ref} would no longer contain {_named(new.out_of_range)}. Keep or release them."
        raise BerthError(PoolReason.POOL_IN_USE, msg)


def _delete(snapshot: Snapshot, occupancy: Occupancy, pool: Obj) -> Plan:
    """Delete the pool. Its finalizer stays until a later list is empty, so that a claim in flight is not stranded."""
    if snapshot.addresses_not_served:
        raise snapshot.addresses_not_served
    if occupancy.occupants and not kinds.is_annotated(pool, kinds.SKIP_DELETE_CHECK):
        raise _in_use(snapshot, occupancy)
    protected = yield from _protect(occupancy, pool)
    yield from applied([KubeWrite("delete", occupancy.ref, protected)])
    return PLAN_AGAIN


def _in_use(snapshot: Snapshot, occupancy: Occupancy) -> BerthError:
    named = _named(occupancy.occupants)
    claims = [snapshot.claims.get(occupant.key) for occupant in occupancy.occupants]
    if all(claim and is_terminating(claim) for claim in claims):
        return Waiting(PoolReason.POOL_IN_USE, f"{occupancy.ref} waits for the release of {named}.")
    return BerthError(PoolReason.POOL_IN_USE, f"{occupancy.ref} still has {named} in use. Release them first.")


def _let_go(snapshot: Snapshot, occupancy: Occupancy, pool: Obj) -> Steps[None]:
    """Take the finalizer off a deleted pool, once it is empty."""
    ref = occupancy.ref
    if snapshot.addresses_not_served:
        raise snapshot.addresses_not_served
    if occupancy.occupants:
        raise Waiting(PoolReason.POOL_IN_USE, f"{ref} is being deleted, and waits for {_named(occupancy.occupants)}.")
    if kept := (yield from applied(set_finalizer(ref, pool, kinds.PROTECT_POOL, present=False), pool)):
        raise Waiting(Reason.TERMINATING, f"{ref} is held by the finalizers {kept['metadata']['finalizers']}.")


def _report(occupancy: Occupancy) -> Outcome:
    layout = occupancy.valid_layout
    notes = list(layout.warnings)
    if not layout.total:
        notes.append("it has nothing to hand out")
    if occupancy.out_of_range:
        notes.append(f"it does not contain {_named(occupancy.out_of_range)}")
    if dated := [occupant for occupant in occupancy.occupants if not _has_settings_of(layout, occupant)]:
        notes.append(f"its prefix or gateway differs from that of {_named(dated)}, which keep theirs until released")
    return Outcome.ready(counts=occupancy.counts).warn(*(f"{occupancy.ref}: {note}." for note in notes))


def _has_settings_of(layout: Layout, occupant: Occupant) -> bool:
    stored = dig(occupant.obj, "spec", "prefix"), dig(occupant.obj, "spec", "gateway")
    return stored == (layout.prefix, layout.gateway)


def _named(occupants: Sequence[Occupant]) -> str:
    shown = ", ".join(f"{occupant.ip} ({'/'.join(occupant.key)})" for occupant in occupants[:_MOST_NAMED])
    more = len(occupants) - _MOST_NAMED
    return f"{shown} and {more} more" if more > 0 else shown
