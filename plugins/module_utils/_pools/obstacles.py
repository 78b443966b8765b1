"""Name all that would stop the removal of a tenant's claims and pools, before anything is written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from .._core.engine.outcome import Outcome, Status
from .._core.errors import BerthError
from .._core.kube.kinds import Obj, Ref
from .._core.kube.ownership import Owner, controller_of
from .._core.task.context import Context
from . import kinds
from .cluster import evidence
from .cluster.client import Store
from .model.occupancy import Holder, Ledger
from .model.snapshot import World, look_up_claims, observe, survey, suspects
from .plan.release import in_foreign_pool, left_over, pause_of, pool_paused
from .reasons import PoolReason
from .spec import ClaimSpec, PoolSpec

_WAY_OUT = (
    "Release them first: delete the Machine or claim and run reconcile, offboard the other tenant, "
    "or delete the reserving IPAddress."
)


def of_claims(context: Context, specs: Sequence[ClaimSpec]) -> list[Outcome]:
    if not specs:
        return []
    world = observe(Store(context), specs, ())
    return context.each(lambda spec: _verdict(list(_claim_obstacles(world, spec))), specs)


def of_pools(context: Context, specs: Sequence[PoolSpec]) -> list[Outcome]:
    """Another tenant's claim counts even if that tenant is leaving too, since its own removal may be refused."""
    if not specs:
        return []
    store = Store(context)
    pools = store.find(spec.ref for spec in specs)
    world = survey(store, {spec.ref: pools.get(spec.ref) for spec in specs})
    everywhere = any(not ref.kind.namespaced for ref in pools)
    listed = store.listed(store.claim_kind, None if everywhere else {ref.namespace for ref in pools})
    world.claims = {kinds.key_of(claim): claim for claim in listed.values()}
    look_up_claims(store, world, suspects(world))
    world.evidence = evidence.gather(store, list(world.orphans.values()))
    claims: dict[Ref | None, list[Obj]] = defaultdict(list)
    for claim in world.claims.values():
        claims[kinds.pool_of(claim)].append(claim)
    return context.each(lambda spec: _verdict(list(_pool_obstacles(world, spec, claims[spec.ref]))), specs)


def _verdict(obstacles: Sequence[BerthError]) -> Outcome:
    if not obstacles:
        return Outcome.absent()
    return Outcome(Status.FAILED, obstacles[0].reason, " ".join(dict.fromkeys(obstacle.msg for obstacle in obstacles)))


def _claim_obstacles(world: World, spec: ClaimSpec) -> Iterator[BerthError]:
    claim, orphan = world.claims.get(spec.key), world.orphans.get(spec.key)
    if claim and spec.owner and not spec.owner.owns(claim):
        return
    if refusal := world.evidence.refusals.get(spec.key):
        yield refusal
    if claim and world.unlisted:
        yield world.unlisted
    if claim and (pause := pause_of(world, claim)):
        yield pause
    if orphan and world.provider:
        yield left_over(world, orphan)
    pool = orphan.pool if orphan else world.pool_for(spec)
    if claim and pool is None:
        yield in_foreign_pool(world, claim)
    if pool and world.ledgers[pool].paused:
        yield pool_paused(world.ledgers[pool])


def _pool_obstacles(world: World, spec: PoolSpec, claims: Sequence[Obj]) -> Iterator[BerthError]:
    ledger = world.ledgers[spec.ref]
    if ledger.pool is None or spec.owner is None:
        return
    if world.unlisted:
        yield world.unlisted
    if others := list(_others(world, spec.owner, ledger, claims)):
        yield BerthError(PoolReason.POOL_IN_USE, f"{ledger.ref} is still used by {'; '.join(others)}. {_WAY_OUT}")
    if ledger.paused and ledger.holders:
        yield pool_paused(ledger)
    for orphan in (holder for holder in ledger.holders if holder.key in world.orphans):
        if _is_tenants(spec.owner, orphan.obj, kinds.ADDRESS_COMPONENT):
            continue  # It is among the tenant's claims, where its use can be overridden.
        if refusal := left_over(world, orphan) if world.provider else world.evidence.refusals.get(orphan.key):
            yield refusal


def _others(world: World, owner: Owner, ledger: Ledger, claims: Sequence[Obj]) -> Iterator[str]:
    """The claims and addresses that will still be in the pool once the tenant's own claims are released."""
    accounted = set(world.orphans)
    for claim in claims:
        if holder := world.address_of(claim):
            accounted.add(holder.key)
        if not _is_tenants(owner, claim, kinds.CLAIM_COMPONENT):
            yield _describe(f"IPAddressClaim {'/'.join(kinds.key_of(claim))}", claim, holder)
    for holder in ledger.holders:
        if holder.key not in accounted and not _is_tenants_leftover(world, owner, holder):
            yield _describe(str(holder), holder.obj, holder)


def _is_tenants_leftover(world: World, owner: Owner, holder: Holder) -> bool:
    unclaimed = holder.key not in world.claims and not holder.has_other_controller
    return unclaimed and _is_tenants(owner, holder.obj, kinds.ADDRESS_COMPONENT)


def _is_tenants(owner: Owner, obj: Obj, component: str) -> bool:
    marks = Owner.of(obj)
    if marks is None or marks.tenant is None:
        return False
    return (marks.installation, marks.component, marks.tenant) == (owner.installation, component, owner.tenant)


def _describe(title: str, obj: Obj, holder: Holder | None) -> str:
    marks, controller = Owner.of(obj), controller_of(obj)
    facts = [holder.values["ip"] if holder and holder.span else "no address"]
    if controller:
        facts.append(f"of {controller['kind']} {controller['name']}")
    if marks and marks.tenant:
        facts.append(f"of tenant {marks.tenant}")
    return f"{title} ({', '.join(facts)})"
