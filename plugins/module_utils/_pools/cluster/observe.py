"""Read one round's snapshot, in a number of requests that does not grow with the batch.

The order of the reads matters. Pools come before addresses, so that a count is never newer than the
pool version it is written to. A claim that does not match its address is read again afterwards, so
that no address is removed or re-owned on the word of an older read. ``memory.py`` spares a list
where neither can matter.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from ..._core.kube.kinds import Obj, Ref, dig, is_terminating
from ..._core.kube.leaders import HeldLease
from ..._core.kube.marks.ownership import TENANT
from .. import kinds
from ..kinds import Key
from ..model import occupancy
from ..model.occupant import Occupant
from ..model.snapshot import Snapshot
from ..spec import ClaimSpec, PoolSpec
from . import evidence
from .client import IpamClient
from .memory import Addresses, PoolsRead


def for_claims(
    client: IpamClient, specs: Sequence[ClaimSpec], more_pools: Collection[Ref], claims: dict[Key, Obj] | None = None
) -> Snapshot:
    """All that the plans of these claims need. ``claims`` spares reading them."""
    keys = [key for spec in specs for key in spec.keys]
    if claims is None:
        claims = client.find_named(client.claim_kind, keys)
    earlier = client.handover.take()
    if earlier and not more_pools and all(earlier.shows_settled(spec, claims.get(spec.key)) for spec in specs):
        in_use = {earlier.addresses[spec.key].pool for spec in specs}
        pools = {ref: pool for ref, pool in earlier.pools.items() if ref in in_use}
        snapshot = _snapshot(client, pools, client.provider_leases(), earlier.addresses)
    else:
        pools = _read_pools(client, specs, claims, more_pools)
        snapshot = _read_addresses(client, pools, {namespace for namespace, _ in keys})
    namesakes = [snapshot.addresses[key] for key in keys if key in snapshot.addresses]
    if unread := {occupant.pool for occupant in namesakes if occupant.pool} - pools.keys():
        return for_claims(client, specs, {*more_pools, *unread})

    snapshot.claims = claims
    matched = {occupant.key for occupant in namesakes if occupant.is_controlled_by(claims.get(occupant.key))}
    unmatched = [occupant for occupant in (*namesakes, *_possible_orphans(snapshot)) if occupant.key not in matched]
    _look_up_claims(client, snapshot, unmatched)
    for spec in specs:
        if _releases_by_name(snapshot, spec):
            snapshot.orphans[spec.key] = snapshot.addresses[spec.key]
    snapshot.evidence = evidence.gather(client, _leaving(snapshot, specs), {spec.key for spec in specs if spec.force})

    clusters = _linked_clusters(snapshot, specs)
    if clusters:
        snapshot.clusters = client.find_named(client.cluster_kind, clusters)
    if client.context.check and not client.context.mode.exact:  # An earlier task's objects were only predicted.
        snapshot.expected.update(ref for ref, pool in pools.items() if pool is None)
        snapshot.expected.update(clusters - snapshot.clusters.keys())
    return snapshot


def for_pools(client: IpamClient, specs: Sequence[PoolSpec], pools: Mapping[Ref, Obj]) -> Snapshot:
    """All that the plans of these pools need. ``pools`` has those that exist, as just read."""
    own = {spec.ref: pools.get(spec.ref) for spec in specs}
    snapshot = _read_addresses(client, own)
    if client.context.mode.by_role:
        client.handover.read = PoolsRead(own, snapshot.addresses)
    to_delete = [snapshot.pools[spec.ref] for spec in specs if spec.owner and not spec.wanted]
    in_the_way = [occupant for pool in to_delete for occupant in pool.occupants]
    _look_up_claims(client, snapshot, [*_possible_orphans(snapshot), *in_the_way])
    snapshot.evidence = evidence.gather(client, snapshot.orphans.values())
    return snapshot


def for_offboarding(client: IpamClient, refs: Collection[Ref]) -> Snapshot:
    """These pools with every claim that could be in them, whether it has an address yet or not."""
    pools = client.find(refs)
    snapshot = _read_addresses(client, {ref: pools.get(ref) for ref in refs})
    claims = client.listed(client.claim_kind, _scope(pools))
    snapshot.claims = {kinds.key_of(claim): claim for claim in claims.values()}
    _look_up_claims(client, snapshot, _possible_orphans(snapshot))
    snapshot.evidence = evidence.gather(client, snapshot.orphans.values())
    return snapshot


def _read_pools(
    client: IpamClient, specs: Sequence[ClaimSpec], claims: Mapping[Key, Obj], more: Collection[Ref]
) -> dict[Ref, Obj | None]:
    """The pools of these claims. Where options can mean two, the second is read only if the first is missing."""
    choices = {spec.pools for spec in specs if spec.pools and spec.key not in claims}
    refs = {*more, *filter(None, map(kinds.pool_of, claims.values())), *(choice[0] for choice in choices)}
    found = client.find(refs)
    second_choices = {ref for first, *others in choices if first not in found for ref in others} - refs
    found |= client.find(second_choices)
    return {ref: found.get(ref) for ref in refs | second_choices}


def _scope(pools: Collection[Ref], namespaces: Collection[str] = ()) -> set[str] | None:
    """These namespaces and the pools' own. None, for all, if one pool is global."""
    if any(not ref.kind.namespaced for ref in pools):
        return None
    return {*namespaces, *(ref.namespace for ref in pools)}


def _read_addresses(client: IpamClient, pools: Mapping[Ref, Obj | None], namespaces: Collection[str] = ()) -> Snapshot:
    """List the addresses of these pools, which the caller has just read, and those in these namespaces."""
    leases = client.provider_leases()
    return _snapshot(client, pools, leases, client.addresses(_scope(pools, namespaces)))


def _snapshot(
    client: IpamClient, pools: Mapping[Ref, Obj | None], leases: Sequence[HeldLease], addresses: Addresses
) -> Snapshot:
    provider = next((lease for lease in leases if not lease.doubt), None)
    return Snapshot(
        claim_kind=client.claim_kind,
        address_kind=client.address_kind,
        installation=client.context.installation,
        addresses=addresses,
        addresses_not_served=None if addresses else client.not_served(client.address_kind),
        pools=occupancy.by_pool(pools, addresses.values()),
        provider=provider,
        # The provider does not act on a predicted deletion. Berth's own release shows what it would do.
        provider_releases=provider is not None and not client.context.check,
        ignored_leases=[lease for lease in leases if lease.doubt],
        now=client.now(),
    )


def _possible_orphans(snapshot: Snapshot) -> list[Occupant]:
    """Addresses that may have outlived their claim. The garbage collector strips an owner that is gone."""

    def may_be_orphan(occupant: Occupant) -> bool:
        return occupant.is_pending or (occupant.claim_uid is None and snapshot.berth_made(occupant))

    return [occupant for pool in snapshot.pools.values() for occupant in pool.occupants if may_be_orphan(occupant)]


def _look_up_claims(client: IpamClient, snapshot: Snapshot, occupants: Iterable[Occupant]) -> None:
    """Read the claims of these addresses now, after the list, and note the addresses that have none."""
    by_key = {occupant.key: occupant for occupant in occupants}
    fresh = client.find_named(client.claim_kind, by_key)
    for key, occupant in by_key.items():
        claim = fresh.get(key)
        if dig(claim, "metadata", "uid") != dig(snapshot.claims.get(key), "metadata", "uid"):
            snapshot.replaced.add(key)
        if claim:
            snapshot.claims[key] = claim
        if occupant.pool in snapshot.pools and _is_orphan(snapshot, occupant, claim):
            snapshot.orphans[key] = occupant


def _is_orphan(snapshot: Snapshot, occupant: Occupant, claim: Obj | None) -> bool:
    if occupant.is_released:
        return False
    if occupant.is_pending:
        return not occupant.is_controlled_by(claim)
    if claim and kinds.pool_of(claim) == occupant.pool:
        return False  # Even under another uid, as after a restore from a backup.
    if not occupant.obj["metadata"].get("ownerReferences"):
        return False  # A restore that is under way may yet bring its claim back.
    return snapshot.berth_made(occupant) and not occupant.has_other_controller


def _releases_by_name(snapshot: Snapshot, spec: ClaimSpec) -> bool:
    """Whether the item asks for the release of an address that Berth made, and that has lost its claim and owners."""
    if spec.present or spec.owner is None or spec.key in snapshot.claims:
        return False
    occupant = snapshot.addresses.get(spec.key)
    if occupant is None or occupant.pool is None:
        return False
    if occupant.is_released or occupant.has_other_controller or not snapshot.berth_made(occupant):
        return False
    tenant = dig(occupant.obj, "metadata", "labels", TENANT)
    return spec.owner.tenant is None or tenant in (None, spec.owner.tenant)


def _leaving(snapshot: Snapshot, specs: Sequence[ClaimSpec]) -> list[Occupant]:
    """The addresses that this round may release."""
    wanted = snapshot.wanted(specs)
    leaving = [orphan for orphan in snapshot.orphans.values() if (orphan.key, orphan.pool) not in wanted]
    for spec in specs:
        claim = snapshot.claims.get(spec.key)
        if claim is None or (spec.present and not is_terminating(claim)):
            continue
        if occupant := snapshot.address_of(claim):
            leaving.append(occupant)
    return [occupant for occupant in leaving if not snapshot.is_handed_over(occupant)]


def _linked_clusters(snapshot: Snapshot, specs: Sequence[ClaimSpec]) -> set[Key]:
    """The Clusters that the claims name, as they are stored or as their options would have them."""
    clusters = set()
    for spec in specs:
        for claim in filter(None, map(snapshot.claims.get, spec.keys)):
            if stored := kinds.cluster_of(claim):
                clusters.add(stored)
        if name := spec.cluster_name or spec.metadata.get("labels", {}).get(kinds.CLUSTER_NAME):
            clusters.add((spec.key[0], name))
    return clusters
