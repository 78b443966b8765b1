"""Plan one claim's way to an address: propose in one round, confirm and bind in the next. Pure."""

from __future__ import annotations

from dataclasses import replace

from ..._core.engine.outcome import Outcome
from ..._core.engine.plan import PLAN_AGAIN, Plan, Stale, Steps
from ..._core.errors import BerthError, Waiting
from ..._core.kube.kinds import Obj, Ref, dig, is_terminating
from ..._core.kube.writes import KubeWrite, ensure, set_finalizer
from ..._core.libraries import optional
from ..._core.reasons import Reason
from .. import kinds
from ..cluster.client import CreateForProvider
from ..model.occupancy import Occupancy
from ..model.occupant import Occupant
from ..model.snapshot import Snapshot
from ..reasons import PoolReason
from ..spec import ClaimSpec, Request
from . import adoption, planned, refusals, writes
from .writes import AFTER_COUNTS, applied

with optional():
    from netaddr import IPAddress

_NO_ROOM = (PoolReason.POOL_EXHAUSTED, PoolReason.ADDRESS_IN_USE, Reason.PLAN_CHANGED)


class Allocation:
    """One claim in one round. Nothing is written before the verdict is known, so a refusal leaves no object."""

    def __init__(self, spec: ClaimSpec, snapshot: Snapshot, occupancy: Occupancy) -> None:
        self.spec, self.snapshot, self.occupancy = spec, snapshot, occupancy
        self.ref = snapshot.claim_kind.ref(*spec.key)
        self.claim = snapshot.claims.get(spec.key)
        self.occupant = snapshot.addresses.get(spec.key)
        """The IPAddress of the claim's name."""
        self.claim_writes = _claim_writes(
            _without_met_request(spec, self.claim, self.occupant), self.ref, occupancy.ref, self.claim
        )
        self.wanted: Obj = (self.claim_writes[0].predicted if self.claim_writes else self.claim) or {}
        """The claim as it is after those writes."""
        self.pause = refusals.claim_paused(snapshot, self.wanted)

    def plan(self) -> Plan:
        occupant = self.occupant
        if occupant is None:
            return self._propose()
        is_in_pool = occupant.pool == self.occupancy.ref
        if occupant.key in self.snapshot.orphans and (occupant.is_pending or not is_in_pool):
            return self._await_sweep(occupant)
        if not is_in_pool:
            msg = f"{occupant} is in another pool. Remove it, or rename the claim."
            return self._refuse(BerthError(PoolReason.ADDRESS_CONFLICT, msg))
        if occupant.is_pending:
            return self._confirm(occupant)
        return self._keep(occupant)

    # The plans

    def _propose(self) -> Plan:
        """Set a free slot aside, and create a pending address on it."""
        if refusal := self._why_wait() or self._why_pool_is_closed() or self.occupancy.closed:
            return (yield from self._refuse(refusal))
        try:
            address = self._take()
        except BerthError as error:
            return (yield from self._refuse(error))
        if self.snapshot.provider and self.spec.key in self.occupancy.owed:
            yield writes.restore_for_provider(self.snapshot, self.occupancy, self.spec, address)
            return PLAN_AGAIN
        if self.snapshot.provider:
            return (yield from self._leave_to_provider())
        claim = yield from self._write_claim()
        yield writes.propose(self.snapshot, self.occupancy, claim, address)
        return PLAN_AGAIN  # Only a list that contains the address can show that it has no rival.

    def _confirm(self, pending: Occupant) -> Plan:
        """Confirm a pending address, if it has no rival and still fits the pool."""
        if refusal := self._why_wait() or self.occupancy.closed:
            return (yield from self._refuse(refusal))
        if is_terminating(pending.obj):
            return (yield from self._refuse(refusals.still_being_deleted(pending)))
        if self.occupancy.has_lost(pending):  # This round's sweep removes it.
            raise Stale(BerthError(Reason.CONTENDED, f"{pending} lost {pending.ip} to another claim."))
        if pending.key in self.occupancy.rivals:
            return PLAN_AGAIN  # Its rivals are swept, and only a new list can show who is left.
        if not self._still_fits(pending):
            self.occupancy.is_freeing = True
            yield from writes.discard(self.snapshot, pending)
            return PLAN_AGAIN
        return (yield from self._bind(pending))

    def _keep(self, confirmed: Occupant) -> Plan:
        """Report a confirmed address. It stays with its claim, whatever becomes of the pool."""
        if refusal := self._why_unusable(confirmed):
            return (yield from self._refuse(refusal))
        if waiting := self._why_wait():
            return (yield from self._keep_untouched(confirmed, waiting))
        rivals = self.occupancy.rivals.get(confirmed.key, ())
        if not kinds.is_bound(self.claim) and any(not is_terminating(rival.obj) for rival in rivals):
            return PLAN_AGAIN  # If this one was made by hand, its pending rival may be about to be confirmed.
        return (yield from self._bind(confirmed))

    def _keep_untouched(self, confirmed: Occupant, waiting: Waiting) -> Plan:
        """While the address may not be written to, it is reported only if the claim is bound to it already."""
        if self.snapshot.provider and not self.claim:
            yield from self._write_claim()
            return Outcome.of(refusals.left_to_provider(self.snapshot))
        if not kinds.is_bound(self.claim):
            return (yield from self._refuse(waiting))
        if self.spec.owner:
            yield from self._write_claim()
        return Outcome.ready(**confirmed.values)

    def _bind(self, occupant: Occupant) -> Plan:
        """Confirm or adopt the address, point the claim at it, and only then report it."""
        claim = yield from self._write_claim()
        yield from applied(writes.confirm(self.snapshot, self.occupancy, claim, occupant))
        yield from applied(writes.bind(self.snapshot, claim, fence=occupant.is_pending))
        outcome = Outcome.ready(**occupant.values)
        was_bound = kinds.is_bound(claim)
        if not was_bound and (occupant.has_other_controller or self.snapshot.is_reservation(occupant)):
            return outcome.warn(adoption.of_address(occupant))
        if was_bound and occupant.is_pending:
            return outcome.warn(f"{occupant} had been removed by force. Its claim now has {occupant.address}.")
        return outcome

    def _await_sweep(self, orphan: Occupant) -> Plan:
        """An orphan that the claim cannot adopt has its name, and must go first."""
        if waiting := self._why_wait():
            return (yield from self._refuse(waiting))
        if refusal := refusals.orphan_stays(self.snapshot, orphan):
            return Outcome.of(refusal)
        return PLAN_AGAIN

    def _leave_to_provider(self) -> Plan:
        if self.claim:
            yield from self._write_claim()
        elif kinds.is_bound((yield CreateForProvider(self.claim_writes[0]))):
            return Outcome.ready()
        return Outcome.of(refusals.left_to_provider(self.snapshot))

    def _refuse(self, refusal: BerthError) -> Plan:
        """End with this refusal. A custom resource is told of it, and a claim that was left half made is removed."""
        if refusal.reason in _NO_ROOM and self.occupancy.is_freeing:
            return PLAN_AGAIN
        if self.claim is None and self._is_about_expected_object(refusal):
            yield from self._write_claim()
            return Outcome.ready()
        if self.claim is None or self.pause or self.snapshot.provider:
            return Outcome.of(refusal)
        if self.spec.owner is None:
            claim = yield from self._write_claim()
            yield from applied(writes.explain(self.snapshot, claim, refusal))
        elif self._is_half_made(self.claim) and not isinstance(refusal, Waiting):
            yield from self._withdraw(self.claim)
        return Outcome.of(refusal)

    def _write_claim(self) -> Steps[Obj]:
        yield AFTER_COUNTS
        return (yield from applied(self.claim_writes, self.claim))

    def _withdraw(self, claim: Obj) -> Steps[None]:
        """Delete the claim. Binding needs the same version of it, so only one of the two happens."""
        yield AFTER_COUNTS
        if deleted := (yield from applied([KubeWrite("delete", self.ref, claim)])):
            yield from applied(set_finalizer(self.ref, deleted, kinds.RELEASE_ADDRESS, present=False))

    # What they ask

    def _why_wait(self) -> Waiting | None:
        """What forbids writing to the claim's address for now."""
        if self.pause:
            return self.pause
        cluster = kinds.cluster_of(self.wanted)
        if cluster and cluster not in self.snapshot.clusters:
            msg = f"Cluster {'/'.join(cluster)} does not exist, and the claim names it."
            return Waiting(PoolReason.CLUSTER_NOT_FOUND, msg)
        if pause := refusals.pool_paused(self.occupancy):
            return pause
        if self.snapshot.provider and self.occupant:
            return refusals.left_to_provider(self.snapshot)
        return None

    def _why_pool_is_closed(self) -> Waiting | None:
        ref, pool = self.occupancy.ref, self.occupancy.pool
        if pool is None:
            return Waiting(PoolReason.POOL_NOT_FOUND, f"{ref} does not exist. Create it, or check the name and scope.")
        if is_terminating(pool):
            return Waiting(PoolReason.POOL_TERMINATING, f"{ref} is being deleted, and hands out nothing more.")
        return None

    def _why_unusable(self, confirmed: Occupant) -> BerthError | None:
        if confirmed.slot is None or confirmed.prefix_length is None:
            return BerthError(PoolReason.ADDRESS_INVALID, f"{confirmed} holds no valid address. Delete it.")
        if twin := self.occupancy.confirmed_rival(confirmed):
            msg = f"{confirmed} and {twin} both hold {confirmed.ip}. Release the one that is not in use."
            return BerthError(PoolReason.DUPLICATE_ADDRESS, msg)
        if confirmed.is_released:
            return refusals.still_being_deleted(confirmed)
        if not _grants(confirmed, self.spec.request):
            msg = f"{self.ref} holds {confirmed.address}, not {self.spec.request}. Release it to change that."
            return BerthError(Reason.CLAIM_CHANGED, msg)
        return planned.why_not_held(self.spec, confirmed)

    def _take(self) -> IPAddress:
        request = self._grantable_request()
        if self.spec.planned:
            return planned.take(self.spec.key, self.spec.planned, request, self.snapshot, self.occupancy)
        if request is None and (owed := self.occupancy.owed.get(self.spec.key)):
            return self._take_back(owed)
        return self.occupancy.take(self.spec.key, request)

    def _take_back(self, owed: IPAddress) -> IPAddress:
        try:
            return self.occupancy.take(self.spec.key, Request(owed, None))
        except BerthError as error:
            way_out = "To give the claim another, release it with state: absent first."
            msg = f"NetBox has {owed} for this claim, which cannot get it back: {error.msg} {way_out}"
            raise BerthError(error.reason, msg) from None

    def _request(self) -> Request | None:
        asked = dig(self.wanted, "metadata", "annotations", kinds.REQUESTED)
        return Request.parse(asked, f"The annotation {kinds.REQUESTED}") if asked else None

    def _grantable_request(self) -> Request | None:
        request = self._request()
        if request and self.snapshot.provider:
            provider = refusals.running_provider(self.snapshot)
            msg = f"address is not granted by {provider}, which takes no requests. Leave it out."
            raise BerthError(PoolReason.REQUEST_UNSUPPORTED, msg)
        return request

    def _still_fits(self, pending: Occupant) -> bool:
        """The pool may have shrunk or gone since the address was proposed, and the request may have changed."""
        if self._why_pool_is_closed() or planned.why_not_held(self.spec, pending):
            return False
        if pending.slot and self.occupancy.is_kept_from(pending.key, pending.slot.ip):
            return False
        try:
            return self.occupancy.valid_layout.allows(pending.slot) and _grants(pending, self._request())
        except BerthError:
            return False

    def _is_about_expected_object(self, refusal: BerthError) -> bool:
        if refusal.reason == PoolReason.POOL_NOT_FOUND:
            return self.occupancy.ref in self.snapshot.expected
        if refusal.reason == PoolReason.CLUSTER_NOT_FOUND:
            return kinds.cluster_of(self.wanted) in self.snapshot.expected
        return False

    def _is_half_made(self, claim: Obj) -> bool:
        """Whether a run made the claim and was killed before it proposed an address."""
        if self.occupant or kinds.is_bound(claim):
            return False
        return self.spec.owner is not None and self.spec.owner.owns(claim)


def _without_met_request(spec: ClaimSpec, claim: Obj | None, occupant: Occupant | None) -> ClaimSpec:
    """Pinning a claim to the address that it has already is no change, so that request is not stored."""
    if not (spec.request and occupant and kinds.is_bound(claim)) or kinds.is_annotated(claim, kinds.REQUESTED):
        return spec
    if occupant.is_pending or not _grants(occupant, spec.request):
        return spec
    annotations = {key: value for key, value in spec.metadata["annotations"].items() if key != kinds.REQUESTED}
    return replace(spec, metadata={**spec.metadata, "annotations": annotations})


def _claim_writes(spec: ClaimSpec, ref: Ref, pool: Ref, claim: Obj | None) -> list[KubeWrite]:
    """The write, if any, that gives the claim its finalizer and, for a module's item, all else."""
    if spec.owner is None:
        return set_finalizer(ref, claim or {}, kinds.RELEASE_ADDRESS, present=True)
    # A claim's spec can never change, so it stays out of what later runs compare.
    wanted = {"metadata": {**spec.metadata, "finalizers": [kinds.RELEASE_ADDRESS]}}
    marking = ensure(ref, wanted, claim, spec.owner, adopt=spec.adopt)
    if claim is None:
        fields: Obj = {"poolRef": kinds.pool_reference(pool)}
        if spec.cluster_name:
            fields["clusterName"] = spec.cluster_name
        return [KubeWrite("create", ref, body={**(marking[0].body or {}), "spec": fields})]
    ways_out = "Keep it as it is, or release it with state: absent and claim again."
    if pool not in spec.pools:
        raise BerthError(Reason.CLAIM_CHANGED, f"{ref} is in {pool}, not in {spec.pools[0]}. {ways_out}")
    linked = dig(claim, "spec", "clusterName")
    if spec.cluster_name not in (None, linked):
        raise BerthError(Reason.CLAIM_CHANGED, f"{ref} has cluster_name {linked}, not {spec.cluster_name}. {ways_out}")
    return marking


def _grants(occupant: Occupant, request: Request | None) -> bool:
    """Whether the address is the one that was asked for, if any was."""
    if request is None:
        return True
    if occupant.slot is None or occupant.slot.ip != request.address:
        return False
    return request.length in (None, occupant.prefix_length)
