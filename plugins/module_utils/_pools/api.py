"""The two pool capabilities. Pools come before their claims, and go after them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._core.engine.capability import Capability, Owned
from .._core.engine.outcome import Outcome
from .._core.kube.kinds import Kind, Obj
from .._core.kube.marks import ownership, served_by
from .._core.kube.marks.ownership import Owner
from .._core.task.context import Context
from . import kinds, obstacles
from .cluster.client import IpamClient
from .serve import pools
from .serve.claims import ClaimBatch, HoldBack
from .spec import CLAIM_OPTIONS, POOL_OPTIONS, ClaimSpec, PoolSpec, as_planned, parse_claim, parse_pool


def converge_claims(context: Context, specs: Sequence[ClaimSpec], hold_back: HoldBack | None = None) -> list[Outcome]:
    batch = ClaimBatch(IpamClient(context), specs, counting=True, hold_back=hold_back)
    batch.run()
    if not context.check:
        batch.await_provider()
    return batch.outcomes()


def _marked(context: Context, kind: Kind, component: str) -> Iterator[tuple[str, Owner, Obj]]:
    """The tenants' objects of one kind, each with its tenant and marks."""
    selector = f"{ownership.selector(context.installation, component)},{ownership.TENANT}"
    for obj in context.kube.list(kind, selector=selector, metadata_only=True):
        if (owner := Owner.of(obj)) and owner.tenant:
            yield owner.tenant, owner, obj


def _owned_pools(context: Context) -> list[Owned[PoolSpec]]:
    return [
        Owned(tenant, *kinds.key_of(obj), PoolSpec(kind.ref_of(obj), owner), is_roles=served_by.is_roles(obj))
        for kind in kinds.POOL_KINDS
        for tenant, owner, obj in _marked(context, kind, kinds.POOL_COMPONENT)
    ]


def _owned_claims(context: Context) -> list[Owned[ClaimSpec]]:
    """The claims, and the addresses that have none: a stalled run made them, or a restore brought them back."""
    client = IpamClient(context)
    marked_claims = list(_marked(context, client.claim_kind, kinds.CLAIM_COMPONENT))
    roles = {kinds.key_of(obj) for _, _, obj in marked_claims if served_by.is_roles(obj)}
    found = {kinds.key_of(obj): (tenant, owner) for tenant, owner, obj in marked_claims}
    unclaimed = {}
    for tenant, _, obj in _marked(context, client.address_kind, kinds.ADDRESS_COMPONENT):
        if (key := kinds.key_of(obj)) not in found:
            unclaimed[key] = tenant, Owner(context.installation, kinds.CLAIM_COMPONENT, key[1], tenant)
            if served_by.is_roles(obj):  # The role restored it from NetBox.
                roles.add(key)
    taken_over = client.find_named(client.claim_kind, unclaimed)
    found |= {key: marks for key, marks in unclaimed.items() if key not in taken_over}
    return [
        Owned(tenant, *key, ClaimSpec(key, owner), ClaimSpec(key, owner, force=True), key in roles)
        for key, (tenant, owner) in found.items()
    ]


POOLS: Capability[PoolSpec] = Capability(
    plural="pools",
    options=POOL_OPTIONS,
    required=("name",),
    parse=parse_pool,
    identity=lambda spec: f"Pool {spec.ref.namespace}/{spec.ref.name}".replace(" /", " "),
    converge=lambda context, specs: pools.converge(IpamClient(context), specs),
    returns=("namespace", "kind", "counts", "gateway", "prefix_length"),
    owned=_owned_pools,
    obstacles=obstacles.of_pools,
    needs=("netaddr",),
)

CLAIMS: Capability[ClaimSpec] = Capability(
    plural="claims",
    options=CLAIM_OPTIONS,
    required=("name", "namespace"),
    parse=parse_claim,
    identity=lambda spec: f"IPAddressClaim {'/'.join(spec.key)}",
    converge=converge_claims,
    returns=("namespace", "pool", "address", "ip", "prefix_length", "gateway"),
    owned=_owned_claims,
    obstacles=obstacles.of_claims,
    as_planned=as_planned,
    needs=("netaddr",),
)
