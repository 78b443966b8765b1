"""One pool as both systems show it, and what that says about each of its records. Pure.

The cluster says who holds an address. NetBox remembers it for the case that the cluster forgets.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from ..._core.addresses import Index
from ..._core.home import Home
from ..._core.kube.kinds import Obj, Ref, is_terminating
from ..._core.kube.marks import served_by
from ..._core.kube.marks.ownership import Owner
from ..._core.libraries import optional
from ..._pools import kinds
from ..._pools.kinds import Key
from ..._pools.model import addresses
from ..._pools.model.layout import Layout
from ..._pools.model.occupant import Occupant, predecessors
from ..inventory import Inventory
from ..spec import Recording, is_recorded
from .record import ROLE, TASK, Entry, Holder, Vrf

with optional():
    from netaddr import IPAddress, IPNetwork, IPRange


class Goal(Enum):
    MIRROR = "NetBox shows what the pool has given"
    FORGET = "The pool stays, and is recorded no more"
    RELEASE = "The pool stays, and only the records of some released claims go"
    REMOVE = "The pool goes, and its records with it"


@dataclass(frozen=True)
class Target:
    """A pool, and what is to become of its records."""

    ref: Ref
    goal: Goal
    tenant: str | None = None
    recording: Recording = field(default_factory=Recording)
    layout: Layout | None = None
    """Needed to mirror."""
    move: bool = False
    """The pool counts as new, and records from another cluster as its own."""
    adopt: bool = False
    create_tenant: bool = False
    restores: bool = False
    """Whether the addresses that a new pool lacks are made again. Otherwise they are only kept from other claims."""
    is_unasked: bool = False
    """Someone has deleted the pool, and no item asks for that. An inventory may still list it and its claims."""
    former_uid: str | None = None
    """The uid of the pool that this run has seen, and then deleted."""
    only: frozenset[Key] | None = None
    """The claims whose records are seen to, if not all."""
    released: Mapping[Key, Owner | None] = field(default_factory=dict)
    """The claims that this run has released, each with the item that asked for it. ``reconcile`` has none."""

    @cached_property
    def subnet(self) -> IPNetwork | None:
        if self.layout is None or not self.layout.ranges:
            return None
        return addresses.network(self.layout.ranges[0][0], self.layout.prefix)

    @cached_property
    def gateway(self) -> IPAddress | None:
        """Unless it is link-local, and so the same address on many networks."""
        if self.layout is None or self.layout.gateway is None:
            return None
        gateway = addresses.parse_address(self.layout.gateway)
        return None if gateway.is_link_local() else gateway


class Foreign(NamedTuple):
    """Someone else's address or populated range in NetBox."""

    span: IPRange
    title: str
    id: int = 0
    """Of an address."""


class Fate(Enum):
    """Of a record whose address the pool does not have."""

    RELEASED = "The cluster shows that it was released"
    AWAITED = "Its claim may come back for it"
    LOST = "The pool is new, so nothing shows that it was released"


@dataclass
class View:
    target: Target
    installation: str
    inventory: Inventory
    pool: Obj | None
    occupants: Sequence[Occupant]
    addresses: Mapping[Key, Occupant]
    """Of all pools in these namespaces."""
    claims: Mapping[Key, Obj]
    records: Sequence[Entry]
    """The pool's own, lowest id first."""
    home: Home | None = None
    vrf: Vrf = field(default_factory=Vrf)
    foreign: Sequence[Foreign] = ()
    """In the pool's VRF."""

    @property
    def uid(self) -> str | None:
        return self.pool["metadata"]["uid"] if self.pool else None

    @property
    def may_record(self) -> bool:
        """Whether the pool, as just read, still asks for records."""
        return is_recorded(self.target.ref, self.pool)

    @cached_property
    def holders(self) -> dict[IPAddress, list[Occupant]]:
        """The confirmed occupants of each address. One that only Berth's restore made comes last.

        A claim that is being renamed holds its address under the old name, until that is gone.
        """
        found, successors = defaultdict(list), predecessors(self.occupants)
        for occupant in sorted(self.occupants, key=lambda occupant: (occupant.is_restored, occupant.rank)):
            if occupant.slot and not occupant.is_pending and occupant.key not in successors:
                found[occupant.slot.ip].append(occupant)
        return dict(found)

    @cached_property
    def records_at(self) -> dict[IPAddress, list[Entry]]:
        found = defaultdict(list)
        for record in self.records:
            found[record.ip].append(record)
        return dict(found)

    @cached_property
    def _foreign(self) -> Index[Foreign]:
        return Index(self.foreign, lambda foreign: foreign.span)

    def foreign_at(self, ip: IPAddress) -> Foreign | None:
        return next(iter(self._foreign.overlapping(IPRange(ip, ip))), None)

    def keys_at(self, ip: IPAddress) -> list[Key]:
        """The claims that an address concerns: those that hold it, and then those that NetBox has for it."""
        recorded = [record.holder.key for record in self.records_at.get(ip, ()) if record.holder]
        return [*(occupant.key for occupant in self.holders.get(ip, ())), *recorded]

    def holder_for(self, occupant: Occupant, record: Entry | None) -> Holder:
        """What the record is to say of this occupant. While its claim is missing, the record knows best."""
        uid = occupant.obj["metadata"]["uid"]
        if claim := self.claims.get(occupant.key):
            owner = Owner.of(claim)
            if owner is None or owner.installation != self.installation:
                return Holder(occupant.key, uid)
            return Holder(occupant.key, uid, ROLE if served_by.is_roles(claim) else TASK, owner.tenant)
        known = record.holder if record else None
        if known and known.key == occupant.key:
            return Holder(occupant.key, uid, known.made_by, known.tenant)
        return Holder(occupant.key, uid)

    def is_listed(self, holder: Holder) -> bool:
        return self.inventory.of(holder.tenant).wants(holder.key, self.target.ref)

    def fate(self, record: Entry, holder: Holder) -> Fate:
        """Judge a record whose holder does not have its address. NetBox must have been read before the cluster."""
        namesake = self.addresses.get(holder.key)
        if namesake and not namesake.is_pending:
            return Fate.RELEASED  # A claim has one address, and this one has another.
        if not self.is_listed(holder) and self._was_released_here(holder):
            return Fate.RELEASED
        if self.target.move or record.mark is None or record.mark.uid != self.uid:
            return Fate.LOST
        return Fate.AWAITED if self._may_come_back(holder) else Fate.RELEASED

    def _was_released_here(self, holder: Holder) -> bool:
        if holder.key not in self.target.released:
            return False
        item = self.target.released[holder.key]
        if item is None:
            return holder.made_by != ROLE  # Someone deleted the claim, and the inventory may still list it.
        return item.tenant is None or holder.tenant in (None, item.tenant)

    def _may_come_back(self, holder: Holder) -> bool:
        claim = self.claims.get(holder.key)
        if claim and not is_terminating(claim) and kinds.pool_of(claim) == self.target.ref:
            return True
        if holder.made_by == ROLE and holder.tenant in self.inventory.tenants:
            return self.is_listed(holder)
        return holder.made_by is not None  # Only its own playbook or inventory can say that it is not wanted.

    @cached_property
    def held_back(self) -> list[tuple[Entry, Holder, Fate]]:
        """The records whose claims do not have their addresses, and may come back for them."""
        found: list[tuple[Entry, Holder, Fate]] = []
        for ip, (record, *_) in self.records_at.items():
            holder = record.holder
            if holder and ip not in self.holders and (fate := self.fate(record, holder)) != Fate.RELEASED:
                found.append((record, holder, fate))
        return found
