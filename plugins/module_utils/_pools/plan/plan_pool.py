"""Plan one pool: its spec, finalizer and counts, or its removal. Pure."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.engine.outcome import Outcome
from ..._core.errors import BerthError, Waiting
from ..._core.kube import writes as steps
from ..._core.kube.kinds import Obj, Ref, dig, is_terminating
from ..._core.kube.ownership import Owner
from ..._core.reasons import Reason
from .. import kinds
from ..model.layout import DEFAULT_LENGTH
from ..model.occupancy import Holder, Ledger
from ..model.snapshot import World
from ..reasons import PoolReason
from ..serve.job import Plan, applied
from ..spec import PoolSpec
from . import adoption, upkeep
from . import writes as objects


def plan(spec: PoolSpec, world: World) -> Plan:
    ledger = world.ledgers[spec.ref]
    pool = ledger.pool
    ours = pool is not None and (spec.owner is None or spec.owner.owns(pool))
    if ours and (litter := upkeep.litter(world, ledger)):
        for holder in litter:
            yield from objects.discard(world, holder)
        return None
    if pool and ours and is_terminating(pool):
        yield from _let_go(world, ledger, pool)
        return None if spec.wanted else Outcome.absent()
    if spec.owner and spec.wanted:
        return (yield from _ensure(spec, spec.owner, spec.wanted, world))
    if not (pool and ours):
        return Outcome.absent()
    if spec.owner:
        return (yield from _delete(world, ledger, pool))
    pool = yield from applied(upkeep.protect(ledger, pool), pool)
    yield from applied(upkeep.count(world, ledger, pool))
    return _report(ledger)


def _named(holders: Sequence[Holder]) -> str:
    shown = ", ".join(f"{holder.values['ip']} ({'/'.join(holder.key)})" for holder in holders[:5])
    return shown + (f" and {len(holders) - 5} more" if len(holders) > 5 else "")


def _let_go(world: World, ledger: Ledger, pool: Obj) -> Plan:
    if world.unlisted:
        raise world.unlisted
    if ledger.holders:
        raise Waiting(PoolReason.POOL_IN_USE, f"{ledger.ref} is being deleted, and waits for {_named(ledger.holders)}.")
    if pool := (yield from applied(upkeep.protect(ledger, pool), pool)):
        raise Waiting(Reason.TERMINATING, f"{ledger.ref} is held by the finalizers {pool['metadata']['finalizers']}.")
    return None


def _delete(world: World, ledger: Ledger, pool: Obj) -> Plan:
    """The finalizer stays until a list made after the deletion is empty, so a claim in flight is not stranded."""
    if world.unlisted:
        raise world.unlisted
    if ledger.holders and not kinds.is_annotated(pool, kinds.SKIP_DELETE_CHECK):
        claims = [world.claims.get(holder.key) for holder in ledger.holders]
        if all(claim and is_terminating(claim) for claim in claims):
            raise Waiting(PoolReason.POOL_IN_USE, f"{ledger.ref} waits for the release of {_named(ledger.holders)}.")
        raise BerthError(
            PoolReason.POOL_IN_USE, f"{ledger.ref} still has {_named(ledger.holders)} in use. Release them first."
        )
    pool = yield from applied(upkeep.protect(ledger, pool), pool)
    yield steps.KubeWrite("delete", ledger.ref, pool)
    return None


def _ensure(spec: PoolSpec, owner: Owner, wanted: Obj, world: World) -> Plan:
    old = world.ledgers[spec.ref]
    new = Ledger(spec.ref, wanted, old.holders)
    if spec.layout:
        new.layout = spec.layout
    wanted = {**wanted, "metadata": {**wanted["metadata"], "finalizers": [kinds.PROTECT_POOL]}}
    writes = steps.ensure(spec.ref, wanted, old.pool, owner, adopt=spec.adopt)
    if old.pool and not owner.owns(old.pool):
        adoption.check_complete(spec.ref, old.pool, wanted)
    reshaped = old.pool is not None and any("spec" in (step.body or {}) for step in writes)
    if reshaped:
        _check_change(spec.ref, old, new)
    pool = yield from applied(writes, old.pool)
    if reshaped:
        return None  # Count from a new list, which also shows a claim that came in meanwhile.
    yield from applied(upkeep.count(world, new, pool))
    return _report(new)


def _check_change(ref: Ref, old: Ledger, new: Ledger) -> None:
    length = dig(old.pool, "spec", "allocationPrefixLength") or DEFAULT_LENGTH
    if kinds.is_prefix_pool(ref.kind) and length != new.valid_layout.prefix:
        raise BerthError(
            PoolReason.POOL_CHANGED, f"allocation_prefix_length of {ref} is {length} for good. Make a new pool."
        )
    if strays := new.strays:
        raise BerthError(
            PoolReason.POOL_IN_USE, f"{ref} would no longer contain {_named(strays)}. Keep or release them."
        )


def _report(ledger: Ledger) -> Outcome:
    layout, counts = ledger.valid_layout, ledger.counts
    notes = list(layout.warnings)
    if not layout.total:
        notes.append("it has nothing to hand out")
    if counts["out_of_range"]:
        notes.append(f"it does not contain {_named(ledger.strays)}")
    current = (layout.prefix, layout.gateway)
    if dated := [h for h in ledger.holders if (dig(h.obj, "spec", "prefix"), dig(h.obj, "spec", "gateway")) != current]:
        notes.append(f"its prefix or gateway differs from that of {_named(dated)}, which keep theirs until released")
    return Outcome.ready(counts=counts).warn(*(f"{ledger.ref}: {note}." for note in notes))
