"""Serve a batch of pools, and warn of those that overlap."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..._core.engine.driver import drive
from ..._core.engine.job import Job
from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.plan import Plan
from ..._core.errors import RequestFailed
from ..._core.kube.kinds import Obj, Ref
from .. import kinds
from ..cluster import observe
from ..cluster.client import IpamClient
from ..model import layout
from ..model.layout import Layout
from ..plan.plan_pool import plan_pool
from ..reasons import PoolReason
from ..spec import PoolSpec
from .job import IpamJob


class _PoolJob(IpamJob):
    def __init__(self, client: IpamClient, spec: PoolSpec) -> None:
        super().__init__(str(spec.ref), client)
        self.spec = spec


def converge(
    client: IpamClient, specs: Sequence[PoolSpec], just_read: Mapping[Ref, Obj] | None = None
) -> list[Outcome]:
    """Serve a module's items, which are also compared with all other pools. ``just_read`` is from ``all_pools``."""
    pools = all_pools(client, specs) if just_read is None else just_read
    specs = [_as_stored(spec, pools) for spec in specs]
    outcomes = {spec.ref: refusal for spec in specs if (refusal := _refuse_new_type(spec, pools))}
    served = [spec for spec in specs if spec.ref not in outcomes]
    for spec, outcome in zip(served, serve(client, served, pools), strict=True):
        outcomes[spec.ref] = outcome
    for ref, warning in layout.overlaps(_layouts(specs, outcomes, pools)).items():
        if ref in outcomes:
            outcomes[ref] = outcomes[ref].warn(warning)
    return [described(spec, outcomes[spec.ref]) for spec in specs]


def serve(client: IpamClient, specs: Sequence[PoolSpec], just_read: Mapping[Ref, Obj]) -> list[Outcome]:
    """Bring every pool to an outcome. ``just_read`` has those that exist, and spares the first round reading them."""
    unused = [just_read]

    def plan_round(pending: Sequence[_PoolJob]) -> list[tuple[Job, Plan]]:
        pools = unused.pop() if unused else client.find(job.spec.ref for job in pending)
        snapshot = observe.for_pools(client, [job.spec for job in pending], pools)
        return [(job, plan_pool(job.spec, snapshot)) for job in pending]

    jobs = [_PoolJob(client, spec) for spec in specs]
    drive(client.context, jobs, plan_round)
    return [described(job.spec, job.result) for job in jobs]


def _other_type(ref: Ref) -> Ref:
    """The prefix pool of an address pool's name, or the reverse."""
    scope, pool_type = kinds.SCOPE_AND_TYPE[ref.kind]
    return ref._replace(kind=kinds.POOL_KIND[scope, "prefix" if pool_type == "address" else "address"])


def all_pools(client: IpamClient, specs: Sequence[PoolSpec]) -> dict[Ref, Obj]:
    """Every pool that can be seen: an account that may not list the whole cluster gets fewer warnings."""
    meant = [spec.ref for spec in specs] + [_other_type(spec.ref) for spec in specs if not spec.wanted]
    found: dict[Ref, Obj] = {}
    for kind in kinds.POOL_KINDS:
        try:
            found |= client.listed(kind)
        except RequestFailed as error:
            if error.status != 403:
                raise
            found |= client.find(ref for ref in meant if ref.kind == kind)
    return found


def _as_stored(spec: PoolSpec, pools: Mapping[Ref, Obj]) -> PoolSpec:
    """The spec with the type of the pool that it removes, which ``state: absent`` need not say."""
    if spec.wanted or spec.owner is None:
        return spec
    for ref in (spec.ref, _other_type(spec.ref)):
        if ref in pools and spec.owner.owns(pools[ref]):
            return replace(spec, ref=ref)
    return spec


def _refuse_new_type(spec: PoolSpec, pools: Mapping[Ref, Obj]) -> Outcome | None:
    other = _other_type(spec.ref)
    if spec.wanted and spec.ref not in pools and other in pools:
        msg = f"{other} exists, and a pool cannot change its type. Use another name."
        return Outcome(Status.FAILED, PoolReason.POOL_CHANGED, msg)
    return None


def _layouts(specs: Sequence[PoolSpec], outcomes: Mapping[Ref, Outcome], pools: Mapping[Ref, Obj]) -> dict[Ref, Layout]:
    """What each valid pool hands out after this run."""
    settled = {spec.ref: spec.layout for spec in specs if outcomes[spec.ref].status in (Status.READY, Status.ABSENT)}
    others = {ref: layout.of_pool(ref, pool) for ref, pool in pools.items() if ref not in settled}
    return {ref: found for ref, found in (*others.items(), *settled.items()) if isinstance(found, Layout)}


def described(spec: PoolSpec, outcome: Outcome) -> Outcome:
    values: dict[str, object] = {"namespace": spec.ref.namespace or None, "kind": spec.ref.kind.name}
    if outcome.status == Status.READY and spec.layout:
        values |= {"gateway": spec.layout.gateway, "prefix_length": spec.layout.prefix}
    return replace(outcome, values={**values, **outcome.values})
