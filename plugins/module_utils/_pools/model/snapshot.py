"""What one round read from the cluster, for the whole batch. ``cluster/observe.py`` fills it in. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ..._core.errors import BerthError
from ..._core.kube.kinds import Kind, Obj, Ref
from ..._core.kube.leaders import HeldLease
from ..._core.kube.marks.ownership import Owner
from .. import kinds
from ..kinds import Key
from ..spec import ClaimSpec
from .occupancy import Occupancy
from .occupant import Occupant


@dataclass
class Evidence:
    """Whether the addresses that a round wants to release may go."""

    refusals: dict[Key, BerthError] = field(default_factory=dict)
    """The addresses that must stay, and why."""
    unchecked: set[Key] = field(default_factory=set)
    """The addresses that go although the account may not list Services."""


@dataclass
class Snapshot:
    claim_kind: Kind
    address_kind: Kind
    installation: str
    now: datetime
    addresses: dict[Key, Occupant]
    addresses_not_served: BerthError | None
    """Set if the cluster does not serve IPAddresses, so that finding none proves nothing."""
    pools: dict[Ref, Occupancy]
    """Each pool that was looked for, whether it exists or not."""
    provider: HeldLease | None
    """The Lease that shows the upstream provider to be running. It then does all allocating, sweeping and counting."""
    provider_releases: bool
    """Whether the address of a deleted claim is left for the provider to remove."""
    ignored_leases: Sequence[HeldLease]
    """Leases of the provider's name that do not show it to be running."""
    claims: dict[Key, Obj] = field(default_factory=dict)
    clusters: dict[Key, Obj] = field(default_factory=dict)
    expected: set[Ref | Key] = field(default_factory=set)
    """Pools and Clusters that are missing, but may be there by the time that a new claim is made."""
    replaced: set[Key] = field(default_factory=set)
    """Claims that were made anew between two reads. They wait for the next round."""
    orphans: dict[Key, Occupant] = field(default_factory=dict)
    """Addresses that Berth made for a claim that is gone."""
    evidence: Evidence = field(default_factory=Evidence)

    def berth_made(self, occupant: Occupant) -> bool:
        """Whether the address bears the marks of this installation."""
        marks = Owner.of(occupant.obj)
        return bool(marks and (marks.installation, marks.component) == (self.installation, kinds.ADDRESS_COMPONENT))

    def address_of(self, claim: Obj) -> Occupant | None:
        """The claim's address. A namesake in another pool, under another controller, or reserved by hand is not."""
        occupant = self.addresses.get(kinds.key_of(claim))
        if occupant is None or occupant.pool != kinds.pool_of(claim) or occupant.has_other_controller:
            return None
        if not kinds.is_bound(claim) and self.is_reservation(occupant):
            return None
        return occupant

    def is_reservation(self, occupant: Occupant) -> bool:
        """Whether nothing shows that the address was ever given to a claim.

        A restore can drop the owner references and the claim's status. Berth's marks and the finalizer outlast it.
        """
        is_protected = kinds.has_finalizer(occupant.obj, kinds.PROTECT_ADDRESS)
        return not (occupant.claim_uid or self.berth_made(occupant) or is_protected)

    def wanted(self, specs: Iterable[ClaimSpec]) -> set[tuple[Key, Ref | None]]:
        """The claims that these items keep, make or rename, each with its pool."""
        making = (spec for spec in specs if spec.makes_claim)
        return {(key, self.pool_for(spec)) for spec in making for key in spec.keys}

    def is_handed_over(self, occupant: Occupant) -> bool:
        occupancy = self.pools.get(occupant.pool) if occupant.pool else None
        return occupancy is not None and occupancy.is_handed_over(occupant)

    def pool_for(self, spec: ClaimSpec) -> Ref | None:
        """The pool that the claim is in, or else the one that its options mean."""
        if claim := self.claims.get(spec.key):
            return kinds.pool_of(claim)
        for ref in spec.pools:
            if ref in self.pools and self.pools[ref].pool:
                return ref
        return spec.pools[0] if spec.pools else None
