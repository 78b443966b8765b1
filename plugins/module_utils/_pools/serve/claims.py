"""Serve a batch of claims, and see to the upkeep of their pools: the sweep and the counts."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from ..._core.engine.driver import drive
from ..._core.engine.job import Job
from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.plan import Plan
from ..._core.errors import BerthError
from ..._core.kube.kinds import Obj, Ref
from ..cluster import observe
from ..cluster.client import IpamClient
from ..kinds import Key
from ..model.occupancy import Occupancy
from ..model.snapshot import Snapshot
from ..plan import rename, upkeep
from ..plan.plan_claim import plan_claim, priority
from ..reasons import PoolReason
from ..spec import ClaimSpec
from .job import IpamJob
from .leases import PoolLeases

PROVIDER_PATIENCE = 10.0
HoldBack = Callable[[Snapshot, Sequence[ClaimSpec]], None]
"""Gets each round's snapshot and claims before they are planned, and may restrict what its pools give out."""


class _ClaimJob(IpamJob):
    def __init__(self, client: IpamClient, spec: ClaimSpec) -> None:
        super().__init__(f"IPAddressClaim {'/'.join(spec.key)}", client)
        self.spec = spec
        self.pool: Ref | None = None


class _CountJob(IpamJob):
    """While it is unfinished, its pool is read in every round."""

    def __init__(self, client: IpamClient, pool: Ref) -> None:
        super().__init__(f"Counts of {pool}", client)
        self.pool = pool

    def set_back(self) -> bool:
        """The pause after a conflict does not grow with the rounds in which it only waited for the claims."""
        self.stalls = self.setbacks
        return super().set_back()

    def fail(self, error: Exception) -> None:
        """A failed read or a busy pool only leaves the counts to a later run. The claims report it if it stops them."""
        self.outcome = Outcome.ready() if isinstance(error, BerthError) else Outcome.of(error)


class ClaimBatch:
    """``counting`` writes the pools' counts too; under ``reconcile`` the pools' own controllers do that."""

    def __init__(
        self, client: IpamClient, specs: Sequence[ClaimSpec], *, counting: bool, hold_back: HoldBack | None = None
    ) -> None:
        self._client, self._counting, self._hold_back = client, counting, hold_back
        self._claims = {spec.key: _ClaimJob(client, spec) for spec in specs}
        for key, refusal in rename.refused_in_list(specs).items():
            self._claims[key].outcome = Outcome.of(refusal)
        self._counts: dict[Ref, _CountJob] = {}
        self._sweeps: dict[tuple[Ref, Key], IpamJob] = {}
        self._jobs: list[IpamJob] = list(self._claims.values())
        """The claims and the counts. A sweep needs no round of its own, as its pool's count job waits for it."""
        self._leases = PoolLeases(client.context)
        self._collided: list[Occupancy] = []
        """The pools in which one of these claims lost a collision in the last round."""
        self._just_read: dict[Key, Obj] | None = None

    def run(self, just_read: dict[Key, Obj] | None = None) -> None:
        """Bring every claim to an outcome. ``just_read`` spares the first round reading the claims."""
        self._just_read = just_read
        try:
            drive(self._client.context, self._jobs, self._plan_round)
        finally:
            self._leases.release()

    def await_provider(self) -> None:
        """Run the claims that were left to the provider again, for as long as it keeps serving some."""
        fewest, deadline, pause = len(self._claims) + 1, 0.0, 0.1
        while left := [job for job in self._claims.values() if _is_left_to_provider(job)]:
            if len(left) < fewest:
                fewest, deadline = len(left), time.monotonic() + PROVIDER_PATIENCE
            if time.monotonic() > deadline:
                return
            self._client.context.progress(f"{len(left)} to go. {left[0].result.msg}")
            time.sleep(pause)
            pause = min(pause * 1.5, 2.0)
            for job in left:
                job.outcome = None
            self.run()

    def _plan_round(self, pending: Sequence[IpamJob]) -> list[tuple[Job, Plan]]:
        """The sweeps are planned first and the counts last, as each plan sees what earlier ones take and free."""
        self._leases.take(self._collided)
        claims = [job for job in pending if isinstance(job, _ClaimJob)]
        uncounted = [job.pool for job in pending if isinstance(job, _CountJob)]
        specs = [job.spec for job in claims]
        just_read, self._just_read = self._just_read, None
        snapshot = observe.for_claims(self._client, specs, uncounted, just_read)
        pools = _pools_in_use(snapshot, claims, uncounted)
        if self._hold_back:
            self._hold_back(snapshot, specs)
        self._note_promises(snapshot)
        self._collided = [pool for pool in pools if any(loser.key in self._claims for loser in pool.losers)]
        return [
            *self._plan_sweeps(snapshot, pools, specs),
            *_plan_claims(snapshot, claims),
            *self._plan_counts(snapshot, pools),
        ]

    def _note_promises(self, snapshot: Snapshot) -> None:
        for job in self._claims.values():
            if job.spec.planned and job.pool in snapshot.pools:
                snapshot.pools[job.pool].promised.setdefault(job.spec.planned.request.address, job.spec.key)

    def _plan_sweeps(
        self, snapshot: Snapshot, pools: Sequence[Occupancy], specs: Sequence[ClaimSpec]
    ) -> Iterator[tuple[Job, Plan]]:
        wanted = snapshot.wanted(specs)
        for pool in pools:
            for occupant in upkeep.to_sweep(snapshot, pool, wanted):
                job = self._sweeps.setdefault((pool.ref, occupant.key), IpamJob(f"Sweep of {occupant}", self._client))
                if job.outcome is None:
                    pool.is_freeing = True
                    yield job, upkeep.plan_sweep(snapshot, occupant)
                elif occupant.key in self._claims:
                    self._claims[occupant.key].outcome = job.outcome  # It cannot get past a sweep that has failed.

    def _plan_counts(self, snapshot: Snapshot, pools: Sequence[Occupancy]) -> Iterator[tuple[Job, Plan]]:
        for pool in pools:
            if pool.ref not in self._counts:
                self._counts[pool.ref] = _CountJob(self._client, pool.ref)
                self._jobs.append(self._counts[pool.ref])
            job = self._counts[pool.ref]
            job.outcome = None
            yield job, upkeep.plan_counts(snapshot, pool, write=self._counting)

    def outcomes(self) -> list[Outcome]:
        """One for each spec, in order. A sweep is reported with the claim of its name, if the batch has one."""
        results = {key: job.result for key, job in self._claims.items()}
        reporters = self._reporters(results)
        for (pool, swept), sweep in self._sweeps.items():
            if key := swept if swept in results else reporters.get(pool):
                results[key] = _with_upkeep(results[key], pool, sweep)
        for pool, count in self._counts.items():
            if key := reporters.get(pool):
                results[key] = _with_upkeep(results[key], pool, count)
        return [_described(results[key], job) for key, job in self._claims.items()]

    def _reporters(self, results: Mapping[Key, Outcome]) -> dict[Ref, Key]:
        """For each pool, the claim that reports its upkeep: a changed one, if there is any."""
        reporters: dict[Ref, Key] = {}
        for key in sorted(results, key=lambda key: not results[key].changes):
            if pool := self._claims[key].pool:
                reporters.setdefault(pool, key)
        return reporters


def _pools_in_use(snapshot: Snapshot, claims: Sequence[_ClaimJob], uncounted: Sequence[Ref]) -> list[Occupancy]:
    """The pools whose upkeep this round sees to. Each claim's job notes its own."""
    refs = dict.fromkeys(uncounted)
    for job in claims:
        claim, orphan = snapshot.claims.get(job.spec.key), snapshot.orphans.get(job.spec.key)
        if claim and job.spec.is_foreign(claim):
            continue
        for ref in (orphan.pool if orphan else None, snapshot.pool_for(job.spec)):
            if ref:
                job.pool = ref
                refs[ref] = None
    return [snapshot.pools[ref] for ref in refs if ref in snapshot.pools]


def _plan_claims(snapshot: Snapshot, claims: Sequence[_ClaimJob]) -> Iterator[tuple[Job, Plan]]:
    for job in sorted(claims, key=lambda job: priority(job.spec, snapshot)):
        if job.outcome is None:
            yield job, plan_claim(job.spec, snapshot)


def _is_left_to_provider(job: Job) -> bool:
    return job.outcome is not None and job.outcome.reason == PoolReason.PROVIDER_RUNNING


def _with_upkeep(outcome: Outcome, pool: Ref, job: Job) -> Outcome:
    """The outcome with the changes of this sweep or count. Its failure is only a warning."""
    result = job.result
    if job.outcome and job.outcome.status == Status.FAILED:
        outcome = outcome.warn(f"The upkeep of {pool} is left to a later run: {result.msg}")
    traceback = outcome.traceback or result.traceback
    return replace(outcome, changes=(*outcome.changes, *result.changes), traceback=traceback).warn(*result.warnings)


def _described(outcome: Outcome, job: _ClaimJob) -> Outcome:
    known = {"namespace": job.spec.key[0], "pool": job.pool.name if job.pool else None}
    return replace(outcome, values={**known, **outcome.values})
