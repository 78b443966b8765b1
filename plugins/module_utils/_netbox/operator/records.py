"""The NetBox side of a pass over resources: obtain their records from the allocator, and release them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ..._core.engine.driver import drive
from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.plan import PLAN_AGAIN, Plan, Steps, Warn
from ..._core.errors import InvalidInput
from ..._core.kube.kinds import Obj, Ref, dig
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..allocate import allocator
from ..allocate.decision import decide
from ..allocate.ipam import Ipam
from ..allocate.job import ClaimJob, jobs_for
from ..allocate.progress import Progress
from ..allocate.steps import CheckUse
from ..allocate.writes import delete
from ..model.occupants import Location, occupants
from ..model.records import Record, RecordFinder
from ..reasons import NetBoxReason
from ..spec import Claim, Lock
from .pair import Pair

_NO_NAMESPACE = (Reason.NAMESPACE_MISSING, Reason.NAMESPACE_TERMINATING)


def _serve(context: Context, claims: Mapping[Pair, Claim]) -> dict[Pair, ClaimJob]:
    return dict(zip(claims, allocator.serve(context, list(claims.values())), strict=True))


def preview(context: Context, wanted: Mapping[Pair, Claim]) -> None:
    """Fail the claims that would fail again, without a write or a Lease."""
    dry = Context(context.params, replace(context.mode, check=True), context.secrets)
    jobs = _serve(dry, wanted)
    while blocking := _blocking_room(jobs):
        for pair in blocking:
            pair.fail(jobs.pop(pair).result)
        jobs = _serve(dry, {pair: job.claim for pair, job in jobs.items()})
    for pair, job in jobs.items():
        with pair.guarded():
            if (result := job.result).status == Status.FAILED:
                pair.fail(result)
            elif job.progress.record is None:  # Check mode only warns of a missing parent.
                job.server.parents.of(job.claim)


def _blocking_room(jobs: Mapping[Pair, ClaimJob]) -> list[Pair]:
    """The claims that were given room and then failed, if another claim has found none."""
    if not any(job.result.reason == NetBoxReason.EXHAUSTED for job in jobs.values()):
        return []
    return [pair for pair, job in jobs.items() if job.progress.parent and job.result.status == Status.FAILED]


def obtain(context: Context, wanted: Mapping[Pair, Claim], wait: int) -> None:
    """Serve each pair's claim. The Lease is skipped where its namespace is missing, as no operator can use it there."""
    if not wanted:
        return
    ipam = Ipam(context, next(iter(wanted.values())).kind)
    lock = Lock(context.params["netbox_operator_namespace"], wait)
    locked = {pair: replace(_with_dropped_fields(ipam, pair, claim), lock=lock) for pair, claim in wanted.items()}
    jobs = _serve(context, locked)
    unlockable = [pair for pair, job in jobs.items() if job.result.reason in _NO_NAMESPACE]
    jobs |= _serve(context, {pair: replace(jobs[pair].claim, lock=None) for pair in unlockable})
    adopting = _refused_their_own(ipam.finder, jobs)
    jobs |= _serve(context, {pair: replace(jobs[pair].claim, adopt=True) for pair in adopting})
    for pair, job in jobs.items():
        pair.take(job)


def _with_dropped_fields(ipam: Ipam, pair: Pair, claim: Claim) -> Claim:
    """A record that the operator wrote has no mark, so only the child's annotation says which fields to clear."""
    if not (pair.child and claim.content):
        return claim
    fields = dict(claim.content.custom_fields)
    for name in pair.reader.written(pair.child).keys() - {*fields, pair.reader.hash_field}:
        with suppress(InvalidInput):  # NetBox no longer has the field.
            fields[name] = ipam.resolver.typed(name, None, "custom_fields").value
    return replace(claim, content=replace(claim.content, custom_fields=fields))


def _refused_their_own(finder: RecordFinder, jobs: Mapping[Pair, ClaimJob]) -> list[Pair]:
    """The children that were refused a record which is theirs, from a time when they had another hash or none."""
    refused: dict[Pair, Location] = {}
    for pair, job in jobs.items():
        if job.claim.value and job.result.reason == Reason.NOT_OWNED:
            parent = job.progress.parent
            refused[pair] = Location(job.claim.value, parent.vrf_id if parent else None, None)
    ids: dict[Pair, list[int]] = {}
    for pair, found in zip(refused, occupants(finder, list(refused.values())), strict=True):
        ids[pair] = [record.id for record in found if record.kind is finder.kind]
    whole = finder.by_id(number for numbers in ids.values() for number in numbers)

    def has_made_one(pair: Pair) -> bool:
        records = [whole[number] for number in ids[pair] if number in whole]
        return pair.child is not None and any(pair.reader.made(pair.child, record) for record in records)

    return list(filter(has_made_one, refused))


@dataclass(frozen=True, eq=False)
class Removal:
    """A resource that has gone or is going, and the claim that releases its record."""

    pair: Pair
    claim: Claim
    child: Obj | None
    """With a child, nothing is deleted unless its own record is among those with the hash."""
    witness: Ref
    uid: str | None
    """The removal stands only while ``witness`` is this object, or with None while there is none."""


def release(context: Context, removals: Sequence[Removal]) -> None:
    """A pair whose record may still be there afterwards has a problem."""
    jobs, _ = jobs_for(context, [removal.claim for removal in removals])
    removal_of = dict(zip(jobs, removals, strict=True))

    def plan_round(pending: Sequence[ClaimJob]) -> list[tuple[ClaimJob, Plan]]:
        found = _read(context, pending[0].server.finder, [removal_of[job] for job in pending])
        return [(job, _plan_release(job.progress, removal_of[job], found[removal_of[job]])) for job in pending]

    drive(context, jobs, plan_round)
    for job, removal in removal_of.items():
        removal.pair.take(job)


def _read(context: Context, finder: RecordFinder, removals: Sequence[Removal]) -> dict[Removal, list[Record]]:
    """The records with each removal's hashes, or else the one that its child names. None if it no longer stands."""
    by_hash = defaultdict(list)
    for record in finder.by_hash([key for removal in removals for key in removal.claim.hashes]):
        by_hash[record.hash].append(record)
    found = {removal: [record for key in removal.claim.hashes for record in by_hash[key]] for removal in removals}
    named = {removal: dig(removal.child, "status", "id") for removal in removals if not found[removal]}
    by_id = finder.by_id(number for number in named.values() if isinstance(number, int))
    found |= {removal: [by_id[number]] for removal, number in named.items() if number in by_id}
    # Read after NetBox: a successor of the same name has the same hash, and must keep its record.
    live = context.kube.find(removal.witness for removal in removals if found[removal])
    for removal in removals:
        if dig(live.get(removal.witness), "metadata", "uid") != removal.uid:
            found[removal] = []
    return found


def _plan_release(progress: Progress, removal: Removal, found: Sequence[Record]) -> Plan:
    records = yield from _to_delete(removal, found)
    if records and removal.child:  # A value that never had a child was never reported, so nothing uses it.
        winner = min(records, key=lambda record: record.rank)
        (use,) = yield CheckUse(removal.claim, [winner])
        yield from map(Warn, use.warnings)
        if use.refusal:
            raise use.refusal
        if use.goes_later:
            return PLAN_AGAIN
    yield from delete(progress, records)
    return Outcome.absent()


def _to_delete(removal: Removal, records: Sequence[Record]) -> Steps[Sequence[Record]]:
    child, reader = removal.child, removal.pair.reader
    if child and records:
        if unhashed := [record for record in records if not record.hash]:
            return [record for record in unhashed if reader.made(child, record)]
        value, number = reader.value(child)[0], dig(child, "status", "id")
        own = {record.hash for record in records if record.span == value or record.id == number}
        records = [record for record in records if record.hash in own and record.hash in removal.claim.hashes]
    decision = decide(removal.claim, records)
    yield from map(Warn, decision.warnings)
    return decision.delete
