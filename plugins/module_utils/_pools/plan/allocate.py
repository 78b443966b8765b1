"""Plan one claim's way to an address: propose in one round, confirm and bind in the next. Pure."""

from __future__ import annotations

from ..._core.engine.outcome import Outcome
from ..._core.errors import BerthError, Waiting
from ..._core.kube import writes
from ..._core.kube.kinds import Obj, dig, is_terminating
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from .. import kinds
from ..model.occupancy import Holder, Ledger
from ..model.snapshot import World
from ..reasons import PoolReason
from ..serve.job import Plan, Writes, applied
from ..spec import ClaimSpec, Request
from . import adoption
from . import writes as objects
from .release import await_sweep, left_to_provider, pause_of, pool_paused, running_provider

_NO_ROOM = (PoolReason.POOL_EXHAUSTED, PoolReason.ADDRESS_IN_USE)


def _marks(spec: ClaimSpec, world: World, ledger: Ledger, claim: Obj | None) -> list[KubeWrite]:
    """The step, if any, that gives the claim its finalizer and, for a module's item, all else."""
    ref = world.claim_kind.ref(*spec.key)
    if spec.owner is None:
        return writes.set_finalizer(ref, claim or {}, kinds.RELEASE_ADDRESS, present=True)
    fixed = {"poolRef": kinds.pool_reference(ledger.ref), "clusterName": spec.cluster_name}
    # The spec can never change, so it stays out of what later runs compare.
    wanted = {"metadata": {**spec.metadata, "finalizers": [kinds.RELEASE_ADDRESS]}}
    marks = writes.ensure(ref, wanted, claim, spec.owner, adopt=spec.adopt)
    if claim is None:
        return [KubeWrite("create", ref, body={**(marks[0].body or {}), "spec": {k: v for k, v in fixed.items() if v}})]
    ways_out = "Keep it as it is, or release it with state: absent and claim again."
    if ledger.ref not in spec.pools:
        raise BerthError(Reason.CLAIM_CHANGED, f"{ref} is in {ledger.ref}, not in {spec.pools[0]}. {ways_out}")
    if spec.cluster_name not in (None, linked := dig(claim, "spec", "clusterName")):
        raise BerthError(Reason.CLAIM_CHANGED, f"{ref} has cluster_name {linked}, not {spec.cluster_name}. {ways_out}")
    return marks


class Allocation:
    """One claim in one round. Nothing is written before the verdict is known, so a refusal leaves no object."""

    def __init__(self, spec: ClaimSpec, world: World, ledger: Ledger) -> None:
        self.spec, self.world, self.ledger = spec, world, ledger
        self.ref = world.claim_kind.ref(*spec.key)
        self.claim = world.claims.get(spec.key)
        self.holder = world.addresses.get(spec.key)
        self.marks = _marks(spec, world, ledger, self.claim)
        self.wanted: Obj = (self.marks[0].predicted if self.marks else self.claim) or {}

    def plan(self) -> Plan:
        pause = pause_of(self.world, self.wanted)
        try:
            if self.holder and self.holder.key in self.world.orphans and not self._adoptable(self.holder):
                self._check_may_write(pause)
                return await_sweep(self.world, self.holder)
            if self.holder and self.holder.pool != self.ledger.ref:
                raise BerthError(
                    PoolReason.ADDRESS_CONFLICT, f"{self.holder} is in another pool. Remove it, or rename the claim."
                )
            if self.holder and not self.holder.pending:
                return (yield from self._keep(self.holder, pause))
            self._check_may_write(pause)
            return (yield from self._decide(self.holder) if self.holder else self._propose())
        except BerthError as refusal:
            return (yield from self._refuse(refusal, paused=pause is not None))

    def _adoptable(self, holder: Holder) -> bool:
        return not holder.pending and holder.pool == self.ledger.ref

    def _check_may_write(self, pause: Waiting | None) -> None:
        if pause:
            raise pause
        if (cluster := kinds.cluster_of(self.wanted)) and cluster not in self.world.clusters:
            raise Waiting(
                PoolReason.CLUSTER_NOT_FOUND, f"Cluster {'/'.join(cluster)} does not exist, and the claim names it."
            )
        if self.ledger.paused:
            raise pool_paused(self.ledger)
        if self.world.provider and self.holder:
            raise left_to_provider(self.world)

    def _check_pool_serves(self) -> None:
        if self.ledger.pool is None:
            raise Waiting(
                PoolReason.POOL_NOT_FOUND, f"{self.ledger.ref} does not exist. Create it, or check the name and scope."
            )
        if is_terminating(self.ledger.pool):
            raise Waiting(
                PoolReason.POOL_TERMINATING, f"{self.ledger.ref} is being deleted, and hands out nothing more."
            )

    @property
    def _request(self) -> Request | None:
        asked = dig(self.wanted, "metadata", "annotations", kinds.REQUESTED)
        return Request.parse(asked, f"The annotation {kinds.REQUESTED}") if asked else None

    def _propose(self) -> Plan:
        self._check_pool_serves()
        if self.world.provider and self._request:
            msg = f"address is not granted by {running_provider(self.world)}, which takes no requests. Leave it out."
            raise BerthError(PoolReason.REQUEST_UNSUPPORTED, msg)
        first = self.ledger.take(self.spec.key, self._request)
        claim = yield from applied(self.marks, self.claim)
        if self.world.provider:
            return Outcome.ready() if self.world.check and not self.claim else Outcome.of(left_to_provider(self.world))
        yield objects.propose(self.world, self.ledger, claim, first)
        return None

    def _decide(self, pending: Holder) -> Plan:
        if is_terminating(pending.obj):
            raise Waiting(Reason.TERMINATING, f"{pending} is still being deleted.")
        if pending.key in self.ledger.rivals:
            return None  # The losers are removed in this round, and only a new list can show who is left.
        if not self._still_fits(pending):
            self.ledger.freeing = True
            yield from objects.discard(self.world, pending)
            return None
        return (yield from self._bind(pending))

    def _still_fits(self, pending: Holder) -> bool:
        """The pool may have shrunk or gone since the address was proposed."""
        try:
            self._check_pool_serves()
            return self.ledger.valid_layout.allows(pending.span) and _grants(pending, self._request)
        except BerthError:
            return False

    def _keep(self, holder: Holder, pause: Waiting | None) -> Plan:
        """A confirmed address stays with its claim, whatever becomes of the pool."""
        self._check_sound(holder)
        try:
            self._check_may_write(pause)
        except Waiting:
            if self.world.provider and not self.claim:
                yield from applied(self.marks)
                return Outcome.of(left_to_provider(self.world))
            if not kinds.is_bound(self.claim):
                raise
            if self.spec.owner:
                yield from applied(self.marks)
            return Outcome.ready(**holder.values)
        rivals = self.ledger.rivals.get(holder.key, ())
        if not kinds.is_bound(self.claim) and any(not is_terminating(rival.obj) for rival in rivals):
            return None  # If this one was made by hand, its pending rival may be about to be confirmed.
        return (yield from self._bind(holder))

    def _check_sound(self, holder: Holder) -> None:
        if holder.span is None or holder.values["prefix_length"] is None:
            raise BerthError(PoolReason.ADDRESS_INVALID, f"{holder} holds no valid address. Delete it.")
        if twin := next((rival for rival in self.ledger.rivals.get(holder.key, ()) if not rival.pending), None):
            msg = f"{holder} and {twin} both hold {holder.values['ip']}. Release the one that is not in use."
            raise BerthError(PoolReason.DUPLICATE_ADDRESS, msg)
        if holder.is_let_go:
            raise Waiting(Reason.TERMINATING, f"{holder} is still being deleted.")
        if not _grants(holder, self.spec.request):
            msg = f"{self.ref} holds {holder.values['address']}, not {self.spec.request}. Release it to change that."
            raise BerthError(Reason.CLAIM_CHANGED, msg)

    def _bind(self, holder: Holder) -> Plan:
        claim = yield from applied(self.marks, self.claim)
        yield from applied(objects.confirm(self.world, self.ledger, claim, holder))
        yield from applied(objects.bind(self.world, claim, fence=holder.pending))
        outcome = Outcome.ready(**holder.values)
        if not kinds.is_bound(claim) and (holder.has_other_controller or self.world.is_reservation(holder)):
            return outcome.warn(adoption.of_address(holder))
        if holder.pending and kinds.is_bound(claim):
            return outcome.warn(f"{holder} had been removed by force. Its claim now has {holder.values['address']}.")
        return outcome

    def _refuse(self, refusal: BerthError, *, paused: bool) -> Plan:
        if refusal.reason in _NO_ROOM and self.ledger.freeing:
            return None
        if (
            self.world.hopeful
            and not self.claim
            and refusal.reason in (PoolReason.POOL_NOT_FOUND, PoolReason.CLUSTER_NOT_FOUND)
        ):
            yield from applied(self.marks)
            return Outcome.ready()
        if self.claim and not paused and not self.world.provider:
            if self.spec.owner is None:
                claim = yield from applied(self.marks, self.claim)
                yield from applied(objects.explain(self.world, claim, refusal))
            elif self._is_half_made(self.claim) and not isinstance(refusal, Waiting):
                yield from self._withdraw(self.claim)
        return Outcome.of(refusal)

    def _withdraw(self, claim: Obj) -> Writes[None]:
        """Binding and this deletion need the same version of the claim, so only one of them happens."""
        if deleted := (yield KubeWrite("delete", self.ref, claim)):
            yield from applied(writes.set_finalizer(self.ref, deleted, kinds.RELEASE_ADDRESS, present=False))

    def _is_half_made(self, claim: Obj) -> bool:
        return bool(self.spec.owner and self.spec.owner.owns(claim)) and not kinds.is_bound(claim) and not self.holder


def _grants(holder: Holder, request: Request | None) -> bool:
    if request is None:
        return True
    same_length = request.length in (None, holder.values["prefix_length"])
    return holder.span is not None and holder.span.first == request.address and same_length
