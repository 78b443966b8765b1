"""IPAddressClaims and pools as custom resources, served by the plans of the direct modules."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.engine.controller import Controller
from .._core.engine.outcome import Outcome, Status
from .._core.kube.kinds import Kind, Obj, dig, rule
from .._core.task.context import Context
from . import kinds
from .cluster.client import IpamClient
from .definitions import ALLOCATION_RULES, SWEEP_RULES
from .reasons import PoolReason
from .serve import pools
from .serve.claims import ClaimBatch, HoldBack
from .spec import ClaimSpec, PoolSpec

_IGNORED = Outcome(Status.READY, PoolReason.IGNORED, "The claim is for another provider's pool.")


def _is_for_our_pool(claim: Obj) -> bool:
    return kinds.pool_of(claim) is not None and dig(claim, "spec", "poolRef", "apiGroup") == kinds.GROUP


def serve_claims(
    context: Context, kind: Kind, listed: Sequence[Obj], hold_back: HoldBack | None = None
) -> list[Outcome]:
    ours = {kinds.key_of(claim): claim for claim in listed if _is_for_our_pool(claim)}
    oldest_first = sorted(ours, key=lambda key: (ours[key]["metadata"]["creationTimestamp"], key))
    specs = [ClaimSpec(key, None, present=True) for key in oldest_first]
    batch = ClaimBatch(IpamClient(context, kind), specs, counting=False, hold_back=hold_back)
    batch.run(ours)
    outcomes = dict(zip(oldest_first, batch.outcomes(), strict=True))
    return [outcomes.get(kinds.key_of(claim), _IGNORED) for claim in listed]


def _serve_pools(context: Context, kind: Kind, listed: Sequence[Obj]) -> list[Outcome]:
    found = {kind.ref_of(pool): pool for pool in listed}
    return pools.serve(IpamClient(context), [PoolSpec(ref, None) for ref in found], found)


CONTROLLERS: tuple[Controller, ...] = (
    Controller(
        versions=kinds.CLAIM_VERSIONS,
        serve=serve_claims,
        rules=ALLOCATION_RULES,
        original=kinds.PROVIDER,
        leader_leases=(kinds.PROVIDER_LEASE,),
        needs=("netaddr",),
        retry_after=5.0,
        wakes_on=(*kinds.POOL_KINDS, *kinds.ADDRESS_VERSIONS, *kinds.CLUSTER_VERSIONS),
    ),
    *(
        Controller(
            versions=(kind,),
            serve=_serve_pools,
            rules=(*SWEEP_RULES, rule(kind, "get", "list", "patch"), rule(kind, "patch", subresource="status")),
            original=kinds.PROVIDER,
            leader_leases=(kinds.PROVIDER_LEASE,),
            needs=("netaddr",),
            retry_after=30.0,
            wakes_on=kinds.ADDRESS_VERSIONS,
        )
        for kind in kinds.POOL_KINDS
    ),
)
