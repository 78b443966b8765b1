"""The NetBox side of a pass over resources: the allocator holds their records, and its planner releases them."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import InvalidInput, as_failure
from ..._core.http.retry import back_off
from ..._core.kube.kinds import Obj, Ref, dig
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..allocate import allocator, plan, use
from ..allocate.confirm import Place, occupants
from ..allocate.job import Job
from ..allocate.writer import Writer
from ..model.records import Record
from ..reasons import NetBoxReason
from ..spec import Claim, Lock
from .pair import Pair

_NO_NAMESPACE = ("NamespaceMissing", "NamespaceTerminating")
_RELEASE_ROUNDS = 6


def preview(context: Context, wanted: Mapping[Pair, Claim]) -> None:
    """Fail the claims that would fail again, without a write or a Lease."""
    dry = Context(context.params, replace(context.mode, check=True), context.secrets)
    jobs = dict(zip(wanted, allocator.serve(dry, list(wanted.values())), strict=True))
    # A claim that was given room and then failed must not keep that room from those behind it.
    while any(job.outcome.reason == NetBoxReason.EXHAUSTED for job in jobs.values()) and (
        broken := [pair for pair, job in jobs.items() if job.parent and job.outcome.status == Status.FAILED]
    ):
        for pair in broken:
            pair.fail(jobs.pop(pair).outcome)
        jobs = dict(zip(jobs, allocator.serve(dry, [job.claim for job in jobs.values()]), strict=True))
    parents = Writer(dry, next(iter(wanted.values())).kind).parents
    for pair, job in jobs.items():
        with pair.guarded():
            if job.outcome.status == Status.FAILED:
                pair.fail(job.outcome)
            elif job.record is None:  # Check mode only warns of a missing parent.
                parents.of(job.claim)


def _with_dropped_fields(writer: Writer, pair: Pair, claim: Claim) -> Claim:
    """A record that the operator wrote has no mark, so only the child's annotation says which fields to clear."""
    if not (pair.child and claim.content):
        return claim
    fields = dict(claim.content.custom_fields)
    for name in pair.reader.written(pair.child).keys() - {*fields, pair.reader.hash_field}:
        with suppress(InvalidInput):  # NetBox no longer has the field.
            fields[name] = writer.directory.typed(name, None, "custom_fields").value
    return replace(claim, content=replace(claim.content, custom_fields=fields))


def _own_records(writer: Writer, jobs: Mapping[Pair, Job]) -> list[Pair]:
    """The children that were refused a record which is theirs, from a time when they had another hash or none."""
    refused = {pair: job for pair, job in jobs.items() if job.outcome.reason == Reason.NOT_OWNED and job.claim.value}
    places = [
        Place(job.claim.value, job.parent.vrf_id if job.parent else None, None)
        for job in refused.values()
        if job.claim.value
    ]
    ids = [[record.id for record in found if record.kind is writer.kind] for found in occupants(writer, places)]
    whole = {record.id: record for record in writer.table.among("id", (str(n) for some in ids for n in some), {})}
    return [
        pair
        for pair, some in zip(refused, ids, strict=True)
        if pair.child and any(pair.reader.made(pair.child, whole[n]) for n in some if n in whole)
    ]


def hold(context: Context, wanted: Mapping[Pair, Claim], wait: int) -> None:
    """Give each pair its job. The Lease is skipped where its namespace is missing, as no operator can use it there."""
    if not wanted:
        return
    writer, lock = (
        Writer(context, next(iter(wanted.values())).kind),
        Lock(context.params["netbox_operator_namespace"], wait),
    )
    jobs: dict[Pair, Job] = {}

    def serve(claims: Mapping[Pair, Claim]) -> None:
        jobs.update(zip(claims, allocator.serve(context, list(claims.values())), strict=True))

    serve({pair: replace(_with_dropped_fields(writer, pair, claim), lock=lock) for pair, claim in wanted.items()})
    serve({pair: replace(job.claim, lock=None) for pair, job in jobs.items() if job.outcome.reason in _NO_NAMESPACE})
    serve({pair: replace(jobs[pair].claim, adopt=True) for pair in _own_records(writer, jobs)})
    for pair, job in jobs.items():
        pair.take(job)


@dataclass(frozen=True, eq=False)
class Release:
    pair: Pair
    claim: Claim
    child: Obj | None
    """With a child, nothing is deleted unless its own record is among those with the hash."""
    witness: Ref
    uid: str | None
    """The release holds only while ``witness`` is this object, or with None while there is none."""


def _found(writer: Writer, releases: Sequence[Release]) -> dict[Release, list[Record]]:
    by_hash = defaultdict(list)
    for record in writer.table.by_hash([key for release in releases for key in release.claim.hashes]):
        by_hash[record.hash].append(record)
    found = {release: [record for key in release.claim.hashes for record in by_hash[key]] for release in releases}
    stored = {release: dig(release.child, "status", "id") for release in releases if not found[release]}
    by_id = {r.id: r for r in writer.table.among("id", (str(n) for n in stored.values() if isinstance(n, int)), {})}
    return found | {release: [by_id[number]] for release, number in stored.items() if number in by_id}


def _doomed(release: Release, records: Sequence[Record]) -> Sequence[Record]:
    child, reader = release.child, release.pair.reader
    if child:
        if unhashed := [record for record in records if not record.hash]:
            return [record for record in unhashed if reader.made(child, record)]
        value, number = reader.value(child)[0], dig(child, "status", "id")
        own = {record.hash for record in records if record.span == value or record.id == number}
        records = [record for record in records if record.hash in own and record.hash in release.claim.hashes]
    decision = plan.decide(release.claim, records)
    release.pair.warnings += decision.warnings
    return decision.delete


def _withheld(context: Context, doomed: Sequence[tuple[Job, Sequence[Record]]]) -> set[Job]:
    """The jobs that may not delete in this round. Those whose value is in use have failed."""
    values = [(job, use.Release(job.claim, min(records, key=lambda r: r.rank))) for job, records in doomed if records]
    use.check(context, [value for _, value in values])
    for job, value in values:
        job.warnings += value.warnings
        if value.refusal:
            job.fail(value.refusal)
    return {job for job, value in values if value.refusal or value.goes_later}


def _release_round(writer: Writer, jobs: Mapping[Release, Job]) -> None:
    found = _found(writer, list(jobs))
    # Read after NetBox: a successor of the same name has the same hash, and must keep its record.
    live = writer.context.kube.find(release.witness for release in jobs if found[release])
    doomed = [
        (
            job,
            _doomed(release, found[release])
            if dig(live.get(release.witness), "metadata", "uid") == release.uid
            else (),
        )
        for release, job in jobs.items()
    ]

    # A value that never had a child was never reported, so nothing uses it.
    withheld = _withheld(writer.context, [entry for entry, one in zip(doomed, jobs, strict=True) if one.child])

    def delete(job: Job, records: Sequence[Record]) -> None:
        if writer.delete(job, records):
            job.result = Outcome.absent()

    writer.each(delete, [(job, records) for job, records in doomed if job not in withheld])


def release(context: Context, releases: Sequence[Release]) -> None:
    """A pair whose record may still be there afterwards has a problem."""
    jobs = {release: Job(release.claim) for release in releases}
    for attempt in range(_RELEASE_ROUNDS):
        pending = {release: job for release, job in jobs.items() if job.result is None}
        if not pending:
            break
        time.sleep(back_off(attempt) if attempt else 0)
        try:
            _release_round(Writer(context, releases[0].claim.kind), pending)
        except Exception as error:
            for job in pending.values():
                job.fail(as_failure(error))
    for one, job in jobs.items():
        one.pair.take(job)
