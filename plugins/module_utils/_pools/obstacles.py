"""Name all that would stop the removal of a tenant's claims and pools, before anything is written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from .._core.engine.outcome import Outcome, Status
from .._core.errors import BerthError
from .._core.kube.kinds import Obj, Ref
from .._core.kube.marks.ownership import Owner, controller_of
from .._core.task.context import Context
from . import kinds
from .cluster import observe
from .cluster.client import IpamClient
from .model.occupancy import Occupancy
from .model.occupant import Occupant
from .model.snapshot import Snapshot
from .plan import refusals
from .reasons import PoolReason
from .spec import ClaimSpec, PoolSpec

_WAY_OUT = (
    "Release them first: delete the Machine or claim and run reconcile, offboard the other tenant, "
    "or delete the reserving IPAddress."
)


def of_claims(context: Context, specs: Sequence[ClaimSpec]) -> list[Outcome]:
    if not specs:
        return []
    snapshot = observe.for_claims(IpamClient(context), specs, ())
    return context.each(lambda spec: _verdict(_claim_obstacles(snapshot, spec)), specs)


def of_pools(context: Context, specs: Sequence[PoolSpec]) -> list[Outcome]:
    """Another tenant's claim counts even if that tenant is leaving too, since its own removal may be refused."""
    if not specs:
        return []
    snapshot = observe.for_offboarding(IpamClient(context), [spec.ref for spec in specs])
    claims: dict[Ref | None, list[Obj]] = defaultdict(list)
    for claim in snapshot.claims.values():
        claims[kinds.pool_of(claim)].append(claim)
    return context.each(lambda spec: _verdict(_pool_obstacles(snapshot, spec, claims[spec.ref])), specs)


def _verdict(checks: Iterable[BerthError | None]) -> Outcome:
    """One outcome that names every obstacle. None stands for a check that found none."""
    obstacles = [obstacle for obstacle in checks if obstacle]
    if not obstacles:
        return Outcome.absent()
    messages = dict.fromkeys(obstacle.msg for obstacle in obstacles)
    return Outcome(Status.FAILED, obstacles[0].reason, " ".join(messages))


def _claim_obstacles(snapshot: Snapshot, spec: ClaimSpec) -> Iterator[BerthError | None]:
    claim, orphan = snapshot.claims.get(spec.key), snapshot.orphans.get(spec.key)
    if claim and spec.owner and not spec.owner.owns(claim):
        return
    yield snapshot.evidence.refusals.get(spec.key)
    if claim:
        yield snapshot.addresses_not_served
        yield refusals.claim_paused(snapshot, claim)
    if orphan and snapshot.provider:
        yield refusals.left_over(snapshot, orphan)
    pool = orphan.pool if orphan else snapshot.pool_for(spec)
    if pool:
        yield refusals.pool_paused(snapshot.pools[pool])
    elif claim:
        yield refusals.in_foreign_pool(snapshot, claim)


def _pool_obstacles(snapshot: Snapshot, spec: PoolSpec, claims: Sequence[Obj]) -> Iterator[BerthError | None]:
    occupancy = snapshot.pools[spec.ref]
    if occupancy.pool is None or spec.owner is None:
        return
    yield snapshot.addresses_not_served
    if others := list(_other_users(snapshot, spec.owner, occupancy, claims)):
        yield BerthError(PoolReason.POOL_IN_USE, f"{spec.ref} is still used by {'; '.join(others)}. {_WAY_OUT}")
    if occupancy.occupants:
        yield refusals.pool_paused(occupancy)
    for occupant in occupancy.occupants:
        if occupant.key not in snapshot.orphans:
            continue
        if _is_tenants(spec.owner, occupant.obj, kinds.ADDRESS_COMPONENT):
            continue  # It is among the tenant's claims, where its use can be overridden.
        if snapshot.provider:
            yield refusals.left_over(snapshot, occupant)
        else:
            yield snapshot.evidence.refusals.get(occupant.key)


def _other_users(snapshot: Snapshot, owner: Owner, occupancy: Occupancy, claims: Sequence[Obj]) -> Iterator[str]:
    """The claims and addresses that will still be in the pool once the tenant's own claims are released."""
    accounted = set(snapshot.orphans)
    for claim in claims:
        if occupant := snapshot.address_of(claim):
            accounted.add(occupant.key)
        if not _is_tenants(owner, claim, kinds.CLAIM_COMPONENT):
            yield _describe(f"IPAddressClaim {'/'.join(kinds.key_of(claim))}", claim, occupant)
    for occupant in occupancy.occupants:
        if occupant.key not in accounted and not _is_tenants_leftover(snapshot, owner, occupant):
            yield _describe(str(occupant), occupant.obj, occupant)


def _is_tenants_leftover(snapshot: Snapshot, owner: Owner, occupant: Occupant) -> bool:
    unclaimed = occupant.key not in snapshot.claims and not occupant.has_other_controller
    return unclaimed and _is_tenants(owner, occupant.obj, kinds.ADDRESS_COMPONENT)


def _is_tenants(owner: Owner, obj: Obj, component: str) -> bool:
    marks = Owner.of(obj)
    if marks is None or marks.tenant is None:
        return False
    return (marks.installation, marks.component, marks.tenant) == (owner.installation, component, owner.tenant)


def _describe(title: str, obj: Obj, occupant: Occupant | None) -> str:
    marks, controller = Owner.of(obj), controller_of(obj)
    facts = [f"{occupant.ip}" if occupant and occupant.slot else "no address"]
    if controller:
        facts.append(f"of {controller['kind']} {controller['name']}")
    if marks and marks.tenant:
        facts.append(f"of tenant {marks.tenant}")
    return f"{title} ({', '.join(facts)})"
