"""Plan a claim that takes over the address of the claim of its ``previous_name``. Pure.

The new IPAddress names its predecessor, and the pair counts as one holder. It is proposed and confirmed like any other,
so of two claims that want one address only one gets it. Only then does the old claim go, so the address is never free.
And only once that is gone is the new claim bound, so the address is never reported to both.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..._core.engine.plan import PLAN_AGAIN, Plan, Warn
from ..._core.errors import BerthError, InvalidInput, Waiting
from ..._core.kube.kinds import Obj, is_terminating
from ..._core.kube.marks.ownership import Owner, controller_of, not_owned
from ..._core.reasons import Reason
from .. import kinds
from ..kinds import Key
from ..model.occupancy import Occupancy
from ..model.occupant import Occupant
from ..model.snapshot import Snapshot
from ..reasons import PoolReason
from ..spec import ClaimSpec
from . import refusals, writes
from .allocate import Allocation
from .release import release
from .writes import applied


class Rename(Allocation):
    """One claim in one round. With nothing left under its previous name, it is an ordinary allocation."""

    def __init__(self, spec: ClaimSpec, previous: Key, snapshot: Snapshot, occupancy: Occupancy) -> None:
        super().__init__(spec, snapshot, occupancy)
        self.previous = previous
        self.old_ref = snapshot.claim_kind.ref(*previous)
        self.old_claim = snapshot.claims.get(previous)
        self.old = _confirmed(snapshot, previous)
        """The address of the previous name."""

    def plan(self) -> Plan:
        own = self.occupant
        if own and (own.pool != self.occupancy.ref or (own.is_pending and own.key in self.snapshot.orphans)):
            return super().plan()
        if own and self.old and self.occupancy.predecessor_of(own) is self.old:
            return self._hand_over(own, self.old)
        if self._has_an_address_of_its_own():
            return self._after_the_rename()
        if self.old:
            return self._begin(self.old)
        return self._without_old_address()

    # The plans

    def _begin(self, old: Occupant) -> Plan:
        """Propose the old address under the new name."""
        if refusal := self._why_not_begin(old):
            return (yield from self._refuse(refusal))
        self.occupancy.is_freeing = True
        if self.occupant:  # A killed run has proposed another address, which nobody was told.
            yield from writes.discard(self.snapshot, self.occupant)
            return PLAN_AGAIN
        claim = yield from self._write_claim()
        yield from applied(writes.forget_predecessor(self.snapshot, old))
        yield writes.propose_successor(self.snapshot, claim, old)
        return PLAN_AGAIN

    def _hand_over(self, own: Occupant, old: Occupant) -> Plan:
        """Confirm the new address, and in a later round remove the old one."""
        if refusal := self._why_hands_off(old) or self._why_unusable(old):
            return (yield from self._refuse(refusal))
        if own.is_pending:
            return (yield from self._confirm(own))
        if is_terminating(own.obj):
            return (yield from self._refuse(refusals.still_being_deleted(own)))
        claim = yield from self._write_claim()
        yield from applied(writes.confirm(self.snapshot, self.occupancy, claim, own))
        if self.old_claim:
            yield from release(self.snapshot, self.occupancy, self.old_claim)
        else:
            self.occupancy.is_freeing = True
            yield from writes.discard(self.snapshot, old)
        return PLAN_AGAIN

    def _after_the_rename(self) -> Plan:
        """The claim keeps its address. What now has the previous name is another claim, unless it is on its way out."""
        if self.old and kinds.previous_of(self.claim) != self.previous:
            msg = (
                f"{self.ref} has an address of its own, and {self.old} holds {self.old.ip}. Remove previous_name. "
                f"Or, to get {self.old.ip}, first release {self.ref.name} with state: absent."
            )
            return (yield from self._refuse(BerthError(PoolReason.RENAME_CONFLICT, msg)))
        if self.old_claim and self._is_all_but_gone(self.old_claim):
            yield from release(self.snapshot, self.occupancy, self.old_claim)
        return (yield from super().plan())

    def _without_old_address(self) -> Plan:
        """There is no address to keep, unless NetBox owes one. A claim of the previous name goes first."""
        if self.old_claim:
            if refusal := self._why_old_claim_stays(self.old_claim):
                return (yield from self._refuse(refusal))
            yield from release(self.snapshot, self.occupancy, self.old_claim)
            return PLAN_AGAIN
        if self.occupant is None and self.spec.key not in self.occupancy.owed:
            yield Warn(f"There is no {self.old_ref} to rename, so {self.ref.name} gets a new address.")
        return (yield from super().plan())

    def _bind(self, occupant: Occupant) -> Plan:
        """While its predecessor stands, the address is confirmed and not yet reported."""
        if self.occupancy.predecessor_of(occupant) is None:
            return (yield from super()._bind(occupant))
        self.occupancy.is_freeing = True
        claim = yield from self._write_claim()
        yield from applied(writes.confirm(self.snapshot, self.occupancy, claim, occupant))
        return PLAN_AGAIN

    # What they ask

    def _has_an_address_of_its_own(self) -> bool:
        if kinds.is_bound(self.claim) or (self.occupant and not self.occupant.is_pending):
            return True
        return self.old is not None and self.spec.key in self.occupancy.owed

    def _still_fits(self, pending: Occupant) -> bool:
        """A renamed claim keeps its address, whatever has become of the pool."""
        return self.occupancy.predecessor_of(pending) is not None or super()._still_fits(pending)

    def _why_not_begin(self, old: Occupant) -> BerthError | None:
        if refusal := self._why_hands_off(old) or self._why_unusable(old):
            return refusal
        if earlier := self.occupancy.predecessor_of(old):
            return _unfinished(self.previous, earlier.key)
        if rival := self.occupancy.successor_of(old):
            msg = f"{self.old_ref} is being renamed to {rival.key[1]}. Finish that, or correct previous_name."
            return BerthError(PoolReason.RENAME_CONFLICT, msg)
        return self.occupancy.closed

    def _why_hands_off(self, old: Occupant) -> BerthError | None:
        """Why this item may not take the old address, or not now."""
        if old.pool != self.occupancy.ref:
            return self._in_another_pool(str(old))
        if old.has_other_controller:
            return _controlled(str(old), old.obj)
        if self.old_claim:
            return self._why_old_claim_stays(self.old_claim) or self._why_not_its_address(self.old_claim, old)
        if not (self.spec.adopt or self._is_own_leftover(old)):
            return not_owned(self.snapshot.address_kind.ref(*old.key), old.obj)
        return self._why_not_now()

    def _why_old_claim_stays(self, claim: Obj) -> BerthError | None:
        if kinds.pool_of(claim) != self.occupancy.ref:
            return self._in_another_pool(str(self.old_ref))
        if not self._owns(claim):
            if controller_of(claim):
                return _controlled(str(self.old_ref), claim)
            if not self._adopts(claim):
                return not_owned(self.old_ref, claim)
        if earlier := _awaited_predecessor(self.snapshot, self.previous):
            return _unfinished(self.previous, earlier)
        return refusals.claim_paused(self.snapshot, claim) or self._why_not_now()

    def _why_not_its_address(self, claim: Obj, old: Occupant) -> BerthError | None:
        if self.snapshot.address_of(claim):
            return None
        msg = f"{old} is a reservation that its claim has not taken yet. Serve that claim once, then rename it."
        return BerthError(PoolReason.ADDRESS_CONFLICT, msg)

    def _why_not_now(self) -> BerthError | None:
        if self.snapshot.provider:
            provider = refusals.running_provider(self.snapshot)
            msg = f"previous_name cannot be served beside {provider}, which would give a new address. Stop it first."
            return BerthError(PoolReason.REQUEST_UNSUPPORTED, msg)
        return self._why_wait() or self._why_pool_is_closed()

    def _in_another_pool(self, title: str) -> BerthError:
        msg = f"{title} is not in {self.occupancy.ref}, and a claim keeps its pool. Correct pool or previous_name."
        return BerthError(Reason.CLAIM_CHANGED, msg)

    def _is_all_but_gone(self, claim: Obj) -> bool:
        """Whether only Berth's finalizer still keeps the old claim."""
        if not is_terminating(claim) or self.previous in self.snapshot.addresses:
            return False
        return kinds.has_finalizer(claim, kinds.RELEASE_ADDRESS) and self._why_old_claim_stays(claim) is None

    def _owns(self, claim: Obj) -> bool:
        return self.spec.owner is not None and replace(self.spec.owner, item=self.previous[1]).owns(claim)

    def _adopts(self, claim: Obj) -> bool:
        return self.spec.adopt or (self.spec.owner is not None and self.spec.owner.adopts(claim))

    def _is_own_leftover(self, old: Occupant) -> bool:
        """Whether Berth made or restored this address, which has no claim, for the item's tenant."""
        marks, owner = Owner.of(old.obj), self.spec.owner
        if marks is None or owner is None or not self.snapshot.berth_made(old):
            return False
        return owner.tenant is None or marks.tenant in (None, owner.tenant)


def why_unfinished(spec: ClaimSpec, snapshot: Snapshot, occupancy: Occupancy) -> BerthError | None:
    """Only an item with the same ``previous_name`` finishes a rename, as that removes another claim."""
    own = snapshot.addresses.get(spec.key)
    predecessor = occupancy.predecessor_of(own) if own else None
    previous = predecessor.key if predecessor else None
    if spec.owner is None:  # reconcile must not give a new address to a claim that is about to get an old one.
        previous = previous or _awaited_name(snapshot, spec.key)
    if previous is None or previous == spec.previous:
        return None
    refusal = _unfinished(spec.key, previous)
    return refusal if spec.owner else Waiting(PoolReason.RENAME_UNFINISHED, refusal.msg)


def refused_in_list(specs: Sequence[ClaimSpec]) -> dict[Key, BerthError]:
    """The items that contradict another of the same tenant. A release that would undercut a rename is among them."""
    by_key = {spec.key: spec for spec in specs}
    asked = Counter((spec.previous, spec.tenant) for spec in specs if spec.previous)
    refused: dict[Key, BerthError] = {}
    for spec in specs:
        if spec.previous is None:
            continue
        listed = by_key.get(spec.previous)
        if asked[spec.previous, spec.tenant] > 1:
            refused[spec.key] = named_twice(spec.previous[1])
        if listed and listed.tenant in (spec.tenant, None):
            refused[spec.key] = still_listed(spec.previous[1])
            if not listed.present:
                refused[listed.key] = refused[spec.key]
    return refused


def named_twice(previous_name: str) -> InvalidInput:
    return InvalidInput(f"previous_name {previous_name} is given to several claims. Keep it on one.")


def still_listed(previous_name: str) -> InvalidInput:
    return InvalidInput(
        f"previous_name {previous_name} is also the name of a claim in this list. "
        "Take that claim out, as the rename removes it. If the rename is done, remove previous_name."
    )


def _confirmed(snapshot: Snapshot, key: Key) -> Occupant | None:
    occupant = snapshot.addresses.get(key)
    return occupant if occupant and not (occupant.is_pending or occupant.is_released) else None


def _awaited_name(snapshot: Snapshot, key: Key) -> Key | None:
    """The previous name of a claim that a run has made, and has not yet given an address."""
    claim = snapshot.claims.get(key)
    return None if kinds.is_bound(claim) or _confirmed(snapshot, key) else kinds.previous_of(claim)


def _awaited_predecessor(snapshot: Snapshot, key: Key) -> Key | None:
    previous = _awaited_name(snapshot, key)
    return previous if previous and _confirmed(snapshot, previous) else None


def _unfinished(key: Key, previous: Key) -> BerthError:
    msg = (
        f"The rename of IPAddressClaim {'/'.join(previous)} to {key[1]} is not finished. "
        f"Run the claim {key[1]} once more with previous_name: {previous[1]}."
    )
    return BerthError(PoolReason.RENAME_UNFINISHED, msg)


def _controlled(title: str, obj: Obj) -> BerthError:
    controller = controller_of(obj) or {}
    msg = f"{title} is controlled by {controller['kind']} {controller['name']}, and cannot be renamed."
    return BerthError(Reason.NOT_OWNED, f"{msg} Correct previous_name.")
