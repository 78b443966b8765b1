"""Serve a batch of pools in rounds, and warn of those that overlap."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import RequestFailed
from ..._core.kube import balancers
from ..._core.kube.kinds import Obj, Ref
from .. import kinds
from ..cluster import evidence
from ..cluster.client import Store
from ..model import layout
from ..model.layout import Layout
from ..model.snapshot import World, look_up_claims, survey, suspects
from ..plan import adoption
from ..plan.plan_pool import plan
from ..reasons import PoolReason
from ..spec import TYPES, PoolSpec
from . import job
from .job import Job


def converge(store: Store, specs: Sequence[PoolSpec]) -> list[Outcome]:
    """For a module's items."""
    pools = _all_pools(store, specs)
    specs = [_as_stored(spec, pools) for spec in specs]
    refusals = {spec.ref: refusal for spec in specs if (refusal := _other_type(spec, pools))}
    served = [spec for spec in specs if spec.ref not in refusals]
    outcomes = refusals | dict(zip((spec.ref for spec in served), serve(store, served, pools), strict=True))
    warnings = layout.overlaps(_layouts(specs, outcomes, pools))
    return [
        _described(spec.ref, outcomes[spec.ref].warn(*([warnings[spec.ref]] if spec.ref in warnings else [])))
        for spec in specs
    ]


def serve(store: Store, specs: Sequence[PoolSpec], pools: Mapping[Ref, Obj]) -> list[Outcome]:
    """``pools`` holds those that exist, as just read."""
    work = {spec.ref: Job() for spec in specs}
    for number in job.rounds(store):
        if not (open_ := [spec for spec in specs if work[spec.ref].outcome is None]):
            break
        try:
            pools = store.find(spec.ref for spec in open_) if number else pools
            world = survey(store, {spec.ref: pools.get(spec.ref) for spec in open_})
            leaving = (spec.ref for spec in open_ if spec.owner and not spec.wanted)
            blocking = (holder for ref in leaving for holder in world.ledgers[ref].holders)
            look_up_claims(store, world, [*suspects(world), *blocking])
            world.evidence = evidence.gather(store, list(world.orphans.values()))
        except Exception as error:
            for spec in open_:
                work[spec.ref].outcome = Outcome.of(error)
        else:
            for spec in open_:
                work[spec.ref].warnings += _warnings(spec, world)
            job.finish(store, job.start((work[spec.ref], plan(spec, world)) for spec in open_))
    return [_described(spec.ref, work[spec.ref].result) for spec in specs]


def _warnings(spec: PoolSpec, world: World) -> Iterator[str]:
    """What to say if this round's view leads to a write."""
    ledger = world.ledgers[spec.ref]
    if spec.adopt and spec.owner and spec.wanted and ledger.pool and not spec.owner.owns(ledger.pool):
        yield from adoption.former_owner(spec.ref, ledger.pool, spec.owner)
        yield from adoption.changes(spec.ref, ledger.pool, spec.wanted)
    if any(holder.key in world.evidence.unchecked for holder in ledger.holders):
        yield balancers.UNREAD


def _namesakes(ref: Ref) -> list[Ref]:
    """The pool, and one of the other type under its name."""
    scope = kinds.SCOPE_AND_TYPE[ref.kind][0]
    return [ref, *(ref._replace(kind=kind) for type_ in TYPES if (kind := kinds.POOL_KIND[scope, type_]) != ref.kind)]


def _all_pools(store: Store, specs: Sequence[PoolSpec]) -> dict[Ref, Obj]:
    """Every pool that can be seen: an account that may not list the whole cluster gets fewer warnings."""
    found: dict[Ref, Obj] = {}
    for kind in kinds.POOL_KINDS:
        try:
            found |= store.listed(kind)
        except RequestFailed as error:
            if error.status != 403:
                raise
            meant = (ref for spec in specs for ref in ([spec.ref] if spec.wanted else _namesakes(spec.ref)))
            found |= store.find(ref for ref in meant if ref.kind == kind)
    return found


def _as_stored(spec: PoolSpec, pools: Mapping[Ref, Obj]) -> PoolSpec:
    """``state: absent`` need not say which type of pool it means."""
    if spec.wanted or spec.owner is None:
        return spec
    owned = (ref for ref in _namesakes(spec.ref) if ref in pools and spec.owner.owns(pools[ref]))
    return replace(spec, ref=next(owned, spec.ref))


def _other_type(spec: PoolSpec, pools: Mapping[Ref, Obj]) -> Outcome | None:
    other = _namesakes(spec.ref)[1]
    if spec.wanted and spec.ref not in pools and other in pools:
        return Outcome(
            Status.FAILED,
            PoolReason.POOL_CHANGED,
            f"{other} exists, and a pool cannot change its type. Use another name.",
        )
    return None


def _layouts(specs: Sequence[PoolSpec], outcomes: Mapping[Ref, Outcome], pools: Mapping[Ref, Obj]) -> dict[Ref, Layout]:
    """What each pool hands out after this run."""
    settled = {spec.ref: spec.layout for spec in specs if outcomes[spec.ref].status in (Status.READY, Status.ABSENT)}
    others = {ref: layout.of_pool(ref, pool) for ref, pool in pools.items() if ref not in settled}
    return {ref: found for ref, found in (*others.items(), *settled.items()) if isinstance(found, Layout)}


def _described(ref: Ref, outcome: Outcome) -> Outcome:
    return replace(outcome, values={"namespace": ref.namespace or None, "kind": ref.kind.name, **outcome.values})
