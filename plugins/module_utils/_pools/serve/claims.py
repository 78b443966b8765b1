"""Serve a batch of claims in rounds: one view of the cluster, then all writes side by side."""

from __future__ import annotations

import hashlib
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import BerthError
from ..._core.kube import balancers, lease
from ..._core.kube.kinds import LEASE, Obj, Ref, is_terminating
from ..._core.kube.ownership import not_owned, reference_to
from .. import kinds
from ..cluster.client import Store
from ..kinds import Key
from ..model.occupancy import Holder, Ledger
from ..model.snapshot import World, observe
from ..plan import adoption, upkeep, writes
from ..plan.allocate import Allocation
from ..plan.release import LEFT_TO_PROVIDER, await_sweep, in_foreign_pool, release
from ..spec import ClaimSpec
from . import job as jobs
from .job import Job, Plan

LEASE_SECONDS = 15
PROVIDER_PATIENCE = 10.0
_MOST_LEASES = 4
_LEASE_PATIENCE = 60.0  # For all of a batch's Leases together: a tenant can hold the one in its namespace.


def plan(spec: ClaimSpec, world: World) -> Plan:
    if spec.key in world.replaced:
        return None
    claim, pool = world.claims.get(spec.key), world.pool_for(spec)
    creates = spec.present and spec.owner is not None
    if claim is None and not creates:
        return await_sweep(world, world.orphans[spec.key]) if spec.key in world.orphans else Outcome.absent()
    if claim and _is_foreign(spec, claim) and not spec.present:
        return Outcome.absent()
    if pool is None:
        raise in_foreign_pool(world, world.claims[spec.key])
    if claim is None or (spec.present and not is_terminating(claim)):
        return (yield from Allocation(spec, world, world.ledgers[pool]).plan())
    if _is_foreign(spec, claim):
        raise not_owned(world.claim_kind.ref(*spec.key), claim)
    outcome = yield from release(world, world.ledgers[pool], claim)
    return None if creates else outcome


def _is_foreign(spec: ClaimSpec, claim: Obj) -> bool:
    return spec.owner is not None and not spec.owner.owns(claim) and not (spec.adopt and spec.present)


def _turn(spec: ClaimSpec, world: World) -> int:
    """Releases are planned first and requests next, so that neither loses its room to a plain claim."""
    claim = world.claims.get(spec.key)
    if not spec.present or (claim and is_terminating(claim)):
        return 0
    return 1 if spec.request or kinds.is_annotated(claim, kinds.REQUESTED) else 2


def _discarding(world: World, holder: Holder) -> Plan:
    yield from writes.discard(world, holder)
    return None


def _counting(world: World, ledger: Ledger) -> Plan:
    yield from jobs.applied(upkeep.count(world, ledger, ledger.pool))
    return Outcome.ready()


def _warnings(spec: ClaimSpec, world: World) -> Iterator[str]:
    """What to say if this round's view leads to a write."""
    if spec.adopt and spec.present:
        yield from adoption.former_owner(world.claim_kind.ref(*spec.key), world.claims.get(spec.key), spec.owner)
    if spec.key in world.evidence.unchecked:
        yield balancers.UNREAD
    if world.doubted and not world.provider:
        ignored = world.doubted[0]
        yield f"{ignored.ref} is not taken for {kinds.PROVIDER}, as {ignored.doubt}. Find out who wrote it."


class Batch:
    """``counting`` keeps the pools' counts too; under ``reconcile`` the pools' own controllers do that."""

    def __init__(self, store: Store, specs: Sequence[ClaimSpec], *, counting: bool) -> None:
        self.store, self.specs, self.counting = store, specs, counting
        self.jobs = {spec.key: Job() for spec in specs}
        self.pools: dict[Key, Ref] = {}
        self.chores: dict[Ref, dict[Key | None, Job]] = defaultdict(dict)
        """For each pool, the removal of an address by its key, and under None the counts."""
        self.unsettled: set[Ref] = set()
        self.leased: set[Ref] = set()
        self.lease_patience = _LEASE_PATIENCE

    def run(self, claims: dict[Key, Obj] | None = None) -> None:
        with ExitStack() as leases:
            for _ in jobs.rounds(self.store):
                specs = [spec for spec in self.specs if self.jobs[spec.key].outcome is None]
                if not specs and not self.unsettled:
                    return
                try:
                    collided = self._round(specs, observe(self.store, specs, self.unsettled, claims))
                except Exception as error:
                    for job in (self.jobs[spec.key] for spec in specs):
                        job.outcome = job.outcome or Outcome.of(error)
                    return
                claims = None
                self._take_turns(leases, collided)

    def await_provider(self) -> None:
        """Look again for as long as the provider keeps serving claims."""
        fewest, deadline, pause = len(self.jobs) + 1, 0.0, 0.1
        while left := [job for job in self.jobs.values() if job.outcome and job.outcome.reason == LEFT_TO_PROVIDER]:
            if len(left) < fewest:
                fewest, deadline = len(left), time.monotonic() + PROVIDER_PATIENCE
            if time.monotonic() > deadline:
                return
            self.store.context.progress(f"{len(left)} to go. {left[0].result.msg}")
            time.sleep(pause)
            pause = min(pause * 1.5, 2.0)
            for job in left:
                job.outcome = None
            self.run()

    def _round(self, specs: Sequence[ClaimSpec], world: World) -> list[Ledger]:
        """Returns the pools in which one of these claims lost a collision."""
        ledgers = self._pools_in_use(specs, world)
        wanted = world.wanted(specs)
        removals = []
        for ledger in list(ledgers):
            try:
                removals += self._removals(world, ledger, wanted)
            except Exception as error:
                ledgers.remove(ledger)
                self._fail_pool(ledger.ref, error)
        for spec in specs:
            self.jobs[spec.key].warnings += _warnings(spec, world)
        open_ = (spec for spec in specs if self.jobs[spec.key].outcome is None)
        ordered = sorted(open_, key=lambda spec: _turn(spec, world))
        started = jobs.start([*removals, *((self.jobs[spec.key], plan(spec, world)) for spec in ordered)])
        self.unsettled = {ledger.ref for ledger in ledgers if (ledger.taken or ledger.freeing) and not world.provider}
        if self.counting:  # Before a released claim goes, for a later run finds the pool only through it.
            self._count(world, [ledger for ledger in ledgers if ledger.ref not in self.unsettled])
        jobs.finish(self.store, started)
        return [ledger for ledger in ledgers if any(loser.key in self.jobs for loser in ledger.losers)]

    def _removals(self, world: World, ledger: Ledger, wanted: Collection[tuple[Key, object]]) -> list[tuple[Job, Plan]]:
        removals = []
        for holder in upkeep.litter(world, ledger, wanted):
            if (chore := self.chores[ledger.ref].setdefault(holder.key, Job())).outcome is None:
                ledger.freeing = True
                chore.warnings += [balancers.UNREAD] if holder.key in world.evidence.unchecked else []
                removals.append((chore, _discarding(world, holder)))
            elif holder.key in self.jobs:
                self.jobs[holder.key].outcome = chore.outcome
        return removals

    def _fail_pool(self, pool: Ref, error: Exception) -> None:
        for job in (self.jobs[key] for key, ref in self.pools.items() if ref == pool):
            job.outcome = job.outcome or Outcome.of(error)

    def _pools_in_use(self, specs: Sequence[ClaimSpec], world: World) -> list[Ledger]:
        refs = set(self.unsettled)
        for spec in specs:
            claim, orphan = world.claims.get(spec.key), world.orphans.get(spec.key)
            if not (claim and _is_foreign(spec, claim)):
                for ref in filter(None, (orphan.pool if orphan else None, world.pool_for(spec))):
                    self.pools[spec.key] = ref
                    refs.add(ref)
        return [world.ledgers[ref] for ref in refs if ref in world.ledgers]

    def _count(self, world: World, ledgers: Sequence[Ledger]) -> None:
        chores = {ledger: self.chores[ledger.ref].setdefault(None, Job()) for ledger in ledgers}
        plans = ((chore, _counting(world, ledger)) for ledger, chore in chores.items())
        for chore in chores.values():
            chore.outcome = None
        jobs.finish(self.store, jobs.start(plans))
        self.unsettled |= {ledger.ref for ledger, chore in chores.items() if chore.outcome is None}

    def _take_turns(self, leases: ExitStack, collided: Sequence[Ledger]) -> None:
        """Queue up behind the pool's Lease after a collision. It saves retries, so failing to get it stops nothing."""
        for ledger in sorted(collided, key=lambda ledger: ledger.ref):
            if ledger.pool and ledger.ref not in self.leased and len(self.leased) < _MOST_LEASES:
                if self.store.context.check:
                    return
                self.leased.add(ledger.ref)
                owner = reference_to(ledger.ref.kind, ledger.pool, controller=False) | {"blockOwnerDeletion": False}
                ref, metadata = lease_of(ledger.ref), {"ownerReferences": [owner]}
                started, wait = time.monotonic(), max(0.0, self.lease_patience)
                with suppress(BerthError):
                    turn = lease.held(self.store.kube, ref, seconds=LEASE_SECONDS, wait=wait, metadata=metadata)
                    leases.enter_context(turn)
                self.lease_patience -= time.monotonic() - started

    def outcomes(self) -> list[Outcome]:
        """A pool's chores are reported with one of its claims, a changed one if there is any."""
        results = {key: job.result for key, job in self.jobs.items()}
        speakers: dict[Ref, Key] = {}
        for key in sorted(self.pools, key=lambda key: not results[key].changes):
            speakers.setdefault(self.pools[key], key)
        for pool, chores in self.chores.items():
            for subject, chore in chores.items():
                if speaker := subject if subject in results else speakers.get(pool):
                    results[speaker] = _with_chore(results[speaker], pool, chore)
        return [_described(results[spec.key], spec, self.pools) for spec in self.specs]


def lease_of(pool: Ref) -> Ref:
    return LEASE.ref(pool.namespace or "default", f"berth-pool-{hashlib.sha256(str(pool).encode()).hexdigest()[:16]}")


def _with_chore(outcome: Outcome, pool: Ref, chore: Job) -> Outcome:
    if chore.outcome and chore.outcome.status == Status.FAILED:
        outcome = outcome.warn(f"The upkeep of {pool} is left to a later run: {chore.outcome.msg}")
    result = chore.result
    traceback = outcome.traceback or result.traceback
    return replace(outcome, changes=(*outcome.changes, *result.changes), traceback=traceback).warn(*result.warnings)


def _described(outcome: Outcome, spec: ClaimSpec, pools: Mapping[Key, Ref]) -> Outcome:
    pool = pools.get(spec.key)
    return replace(outcome, values={"namespace": spec.key[0], "pool": pool and pool.name, **outcome.values})
