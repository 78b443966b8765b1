"""One round's view of the cluster, for the whole batch.

The order of the reads matters. Pools come before addresses, so that a count is never newer than the
pool version it is written to. A claim that does not match its address is read again afterwards, so
that no address is removed or re-owned on the word of an older read.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ..._core.errors import BerthError
from ..._core.kube.kinds import Kind, Obj, Ref, dig, is_terminating
from ..._core.kube.leaders import HeldLease
from ..._core.kube.ownership import TENANT, Owner
from .. import kinds
from ..cluster import evidence
from ..cluster.client import Store
from ..cluster.evidence import Evidence
from ..kinds import Key
from ..spec import ClaimSpec
from .occupancy import Holder, Ledger


@dataclass
class World:
    claim_kind: Kind
    address_kind: Kind
    installation: str
    check: bool
    hopeful: bool
    """Whether this is a preview in which an earlier task may be about to make what is missing."""
    provider: HeldLease | None
    """The Lease that shows the upstream provider to be running. It then does all allocating and releasing."""
    doubted: Sequence[HeldLease]
    """Leases of the provider's name that do not show it."""
    unlisted: BerthError | None
    """Set if the cluster does not serve IPAddresses, so that finding none proves nothing."""
    now: datetime
    addresses: dict[Key, Holder]
    ledgers: dict[Ref, Ledger]
    claims: dict[Key, Obj] = field(default_factory=dict)
    clusters: dict[Key, Obj] = field(default_factory=dict)
    replaced: set[Key] = field(default_factory=set)
    """Claims that were made anew between two reads. They wait for the next round."""
    orphans: dict[Key, Holder] = field(default_factory=dict)
    """Addresses that Berth made for a claim that is gone."""
    evidence: Evidence = field(default_factory=Evidence)

    def made(self, holder: Holder) -> bool:
        marks = Owner.of(holder.obj)
        return bool(marks and (marks.installation, marks.component) == (self.installation, kinds.ADDRESS_COMPONENT))

    def address_of(self, claim: Obj) -> Holder | None:
        """A namesake in another pool, under another controller, or reserved by hand is not the claim's.

        A restore can drop the owner references and the claim's status. Berth's marks and the finalizer outlast it.
        """
        holder = self.addresses.get(kinds.key_of(claim))
        if holder is None or holder.pool != kinds.pool_of(claim) or holder.has_other_controller:
            return None
        return holder if kinds.is_bound(claim) or not self.is_reservation(holder) else None

    def is_reservation(self, holder: Holder) -> bool:
        """Whether nothing shows that the address was ever given to a claim."""
        return not (holder.claim_uid or self.made(holder) or kinds.has_finalizer(holder.obj, kinds.PROTECT_ADDRESS))

    def wanted(self, specs: Iterable[ClaimSpec]) -> set[tuple[Key, Ref | None]]:
        """The claims that these items keep or make, each with its pool."""
        return {(spec.key, self.pool_for(spec)) for spec in specs if spec.present and spec.owner}

    def pool_for(self, spec: ClaimSpec) -> Ref | None:
        """The pool that the claim is in, or else the one that its options mean."""
        if claim := self.claims.get(spec.key):
            return kinds.pool_of(claim)
        existing = (ref for ref in spec.pools if ref in self.ledgers and self.ledgers[ref].pool)
        return next(existing, spec.pools[0] if spec.pools else None)


def survey(store: Store, pools: Mapping[Ref, Obj | None], namespaces: Collection[str] = ()) -> World:
    """List the addresses of these pools, which the caller has just read, and those in these namespaces."""
    everywhere = any(not ref.kind.namespaced for ref in pools)
    scope = None if everywhere else {*namespaces, *(ref.namespace for ref in pools)}
    leases = store.provider_leases()
    addresses = {holder.key: holder for holder in map(Holder.of, store.listed(store.address_kind, scope).values())}
    by_pool: dict[Ref | None, list[Holder]] = defaultdict(list)
    for holder in addresses.values():
        by_pool[holder.pool].append(holder)
    ledgers = {ref: Ledger(ref, pool, by_pool[ref]) for ref, pool in pools.items()}
    context = store.context
    return World(
        claim_kind=store.claim_kind,
        address_kind=store.address_kind,
        installation=context.installation,
        check=context.check,
        hopeful=context.check and not context.mode.exact,
        provider=next((lease for lease in leases if not lease.doubt), None),
        doubted=[lease for lease in leases if lease.doubt],
        unlisted=None if addresses else store.missing(store.address_kind),
        now=store.now(),
        addresses=addresses,
        ledgers=ledgers,
    )


def suspects(world: World) -> list[Holder]:
    """Addresses that may have outlived their claim. The garbage collector strips an owner that is gone."""
    holders = (holder for ledger in world.ledgers.values() for holder in ledger.holders)
    return [holder for holder in holders if holder.pending or (holder.claim_uid is None and world.made(holder))]


def look_up_claims(store: Store, world: World, holders: Iterable[Holder]) -> None:
    """Read the claims of these addresses now, after the list, and note the addresses that have none."""
    doubted = {holder.key: holder for holder in holders}
    fresh = store.find_named(store.claim_kind, doubted)
    for key, holder in doubted.items():
        uid = dig(fresh.get(key), "metadata", "uid")
        if uid != dig(world.claims.get(key), "metadata", "uid"):
            world.replaced.add(key)
        if key in fresh:
            world.claims[key] = fresh[key]
        if holder.pool in world.ledgers and _is_orphan(world, holder, fresh.get(key)):
            world.orphans[key] = holder


def _is_orphan(world: World, holder: Holder, claim: Obj | None) -> bool:
    if holder.is_let_go:
        return False
    if holder.pending:
        return claim is None or claim["metadata"]["uid"] != holder.claim_uid
    if claim and kinds.pool_of(claim) == holder.pool:
        return False  # Even under another uid, as after a restore from a backup.
    if not holder.obj["metadata"].get("ownerReferences"):
        return False  # A restore that is under way may yet bring its claim back.
    return world.made(holder) and not holder.has_other_controller


def _is_released_by_name(world: World, spec: ClaimSpec, holder: Holder) -> bool:
    """Whether the item asks for the release of an address that Berth made, and that has lost its claim and owners."""
    if spec.present or spec.owner is None or spec.key in world.claims or holder.pool is None:
        return False
    if holder.is_let_go or holder.has_other_controller or not world.made(holder):
        return False
    tenant = dig(holder.obj, "metadata", "labels", TENANT)
    return spec.owner.tenant is None or tenant in (None, spec.owner.tenant)


def _leaving(world: World, specs: Sequence[ClaimSpec]) -> list[Holder]:
    """The addresses that this round may release."""
    wanted = world.wanted(specs)
    found = [orphan for orphan in world.orphans.values() if (orphan.key, orphan.pool) not in wanted]
    for spec in specs:
        claim = world.claims.get(spec.key)
        if claim is None or (spec.present and not is_terminating(claim)):
            continue
        if holder := world.address_of(claim):
            found.append(holder)
    return found


def observe(
    store: Store, specs: Sequence[ClaimSpec], more_pools: Collection[Ref], claims: dict[Key, Obj] | None = None
) -> World:
    """All that the plans of these claims need. ``claims`` spares reading them."""
    keys = [spec.key for spec in specs]
    claims = store.find_named(store.claim_kind, keys) if claims is None else claims
    world = survey(store, _read_pools(store, specs, claims, more_pools), {namespace for namespace, _ in keys})
    named = [world.addresses[key] for key in keys if key in world.addresses]
    if unread := {holder.pool for holder in named if holder.pool} - world.ledgers.keys():
        return observe(store, specs, {*more_pools, *unread})
    world.claims = claims
    matched = {h.key for h in named if h.key in claims and h.claim_uid == claims[h.key]["metadata"]["uid"]}
    look_up_claims(store, world, (holder for holder in (*named, *suspects(world)) if holder.key not in matched))
    for spec in specs:
        if (holder := world.addresses.get(spec.key)) and _is_released_by_name(world, spec, holder):
            world.orphans[spec.key] = holder
    world.evidence = evidence.gather(store, _leaving(world, specs), {spec.key for spec in specs if spec.force})
    linked = {cluster for spec in specs for cluster in _clusters(spec, world.claims.get(spec.key)) if cluster}
    world.clusters = store.find_named(store.cluster_kind, linked) if linked else {}
    return world


def _clusters(spec: ClaimSpec, claim: Obj | None) -> tuple[Key | None, Key | None]:
    wanted = spec.cluster_name or spec.metadata.get("labels", {}).get(kinds.CLUSTER_NAME)
    return kinds.cluster_of(claim) if claim else None, (spec.key[0], wanted) if wanted else None


def _read_pools(
    store: Store, specs: Sequence[ClaimSpec], claims: Mapping[Key, Obj], more: Collection[Ref]
) -> dict[Ref, Obj | None]:
    choices = {spec.pools for spec in specs if spec.pools and spec.key not in claims}
    refs = {*more, *(ref for claim in claims.values() if (ref := kinds.pool_of(claim))), *(c[0] for c in choices)}
    found = store.find(refs)
    second = {ref for first, *others in choices if first not in found for ref in others} - refs
    found |= store.find(second)
    return {ref: found.get(ref) for ref in refs | second}
