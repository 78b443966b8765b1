"""Make sure of a place that Berth chose itself: any range, a value that was asked for, and an address that must
keep out of what is marked utilized.

NetBox does not check such a write under a lock, so the record starts unconfirmed. It is confirmed only if a read that
began after it was stored shows no rival. Of two rivals the later one always sees the earlier, so both cannot pass.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..._core import addresses
from ..._core.addresses import Index
from ..._core.errors import BerthError, RequestFailed
from ..._core.libraries import optional
from ..._core.reasons import Reason
from ..model.kinds import ADDRESS, PREFIX, RANGE
from ..model.parents import network_of, ranges_in, vrf_filter
from ..model.records import Record, Table
from . import plan
from .job import Job
from .writer import Writer

with optional():
    from netaddr import IPRange


class Place(NamedTuple):
    span: IPRange
    vrf_id: int | None
    parent: Record | None


def _nearby(writer: Writer, spans: Sequence[IPRange], vrf_id: int | None, parent: str | None) -> Iterator[Record]:
    kind, table, query = writer.kind, writer.table, vrf_filter(vrf_id)
    if kind is PREFIX and parent:
        yield from table.where(query | {"within": parent})
    elif kind is not RANGE:
        yield from table.among(kind.value_fields[0], map(kind.text, spans), query)
    else:
        for version in {span.version for span in spans}:
            yield from ranges_in(writer.context, version, vrf_id)
        cidrs = (cidr for span in spans for cidr in addresses.cidrs(span))
        yield from Table(writer.context, ADDRESS).among("parent", cidrs, query, ADDRESS.brief_fields)


def occupants(writer: Writer, places: Sequence[Place]) -> list[list[Record]]:
    """For each place, the records that stand in its way."""

    def area(place: Place) -> tuple[int | None, str | None]:
        return place.vrf_id, network_of(place.parent) if place.parent and writer.kind is PREFIX else None

    areas = defaultdict(list)
    for place in places:
        areas[area(place)].append(place.span)
    found = {key: Index(_nearby(writer, spans, *key), lambda record: record.span) for key, spans in areas.items()}
    overlapping = [found[area(place)].overlapping(place.span) for place in places]
    return [
        [r for r in records if r.span == place.span] if writer.kind is PREFIX and not place.parent else records
        for place, records in zip(places, overlapping, strict=True)
    ]


def confirm(writer: Writer, pending: Sequence[tuple[Job, Record]]) -> None:
    located: list[tuple[Job, Record, Place]] = []
    for job, record in pending:
        job.unconfirmed = record
        with job.guarded():
            writer.require_if_match(job, "confirmed")
            parent = writer.parents.containing(job.claim, record) if writer.kind is PREFIX else None
            located.append((job, record, Place(record.span, record.vrf_id, parent)))
    if not located:
        return
    try:
        writer.barrier(next((place.parent for _, _, place in located if place.parent), None))
    except RequestFailed as error:
        for job, record, _ in located:
            job.write_failed(record, error)
        return
    twins = defaultdict(list)
    for twin in writer.table.by_hash([record.hash for _, record, _ in located if record.hash]):
        twins[twin.hash, twin.vrf_id].append(twin)
    verdicts = []
    for (job, record, _), near in zip(located, occupants(writer, [place for *_, place in located]), strict=True):
        rivals = {(other.kind, other.id): other for other in (*near, *twins[record.hash, record.vrf_id])}
        rivals.pop((record.kind, record.id), None)
        verdicts.append((job, (record, plan.contest(record, list(rivals.values())))))
    writer.each(lambda job, verdict: _settle(writer, job, *verdict), verdicts)


def withdraw(writer: Writer, jobs: Sequence[Job]) -> None:
    """Take back what NetBox would not let this run confirm. After a passing fault, the next run finishes it instead."""
    for job in jobs:
        if job.unconfirmed and job.result and job.result.reason in (Reason.FORBIDDEN, Reason.REJECTED):
            with job.guarded(), suppress(BerthError), writer.unchanged(job, job.unconfirmed):
                writer.netbox.delete(writer.kind.path, job.unconfirmed.row)
                job.note_deleted(job.unconfirmed)


def _settle(writer: Writer, job: Job, record: Record, losers: Sequence[Record]) -> None:
    if losers:
        if writer.delete(job, losers) and record in losers:
            job.races += 1
            job.set_back()
        return
    confirmed = writer.update(job, record, writer.wanted(job, record) | {"status": "active"})
    if confirmed and job.claim.on_change != "replace":  # That takes another round, to give up the earlier value.
        job.succeed(confirmed)
