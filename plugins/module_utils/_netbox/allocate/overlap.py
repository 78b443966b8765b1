"""Warn of what NetBox allows but users seldom mean: a new value inside a prefix or range with another use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from ..._core.addresses import Index
from ..._core.errors import BerthError
from ..._core.task.context import Context
from ..model.kinds import ADDRESS, PREFIX, RANGE
from ..model.parents import network_of, vrf_filter
from ..model.records import Record, RecordFinder
from ..model.utilized import is_marked
from .job import ClaimJob
from .progress import Progress


def warn(context: Context, jobs: Sequence[ClaimJob]) -> None:
    """Only for new values, so that a rerun costs nothing. A token that may not look gets no warning."""
    parents: dict[int, Record] = {}
    by_parent: dict[int, dict[ClaimJob, Record]] = defaultdict(dict)
    for job in jobs:
        parent, record = job.progress.parent, job.progress.record
        if parent and record:
            parents.setdefault(parent.id, parent)
            by_parent[parent.id][job] = record
    for number, new in by_parent.items():
        try:
            _warn_in(context, parents[number], new)
        except Exception as error:
            for job in new:
                job.fail(error)


def _warn_in(context: Context, parent: Record, new: Mapping[ClaimJob, Record]) -> None:
    others: list[Record] = []
    with suppress(BerthError):
        others += _others(context, parent, list(new.values()))
    index = Index(others, lambda other: other.span)
    for job, record in new.items():
        job.warnings += _warnings(job.progress, record, parent, index.overlapping(record.span))


def _warnings(progress: Progress, record: Record, parent: Record, overlapping: Sequence[Record]) -> Iterator[str]:
    got = f"{progress.claim.label} got {record}"
    if is_marked(parent):
        yield f"{got} from {parent}, which is marked utilized. Check that the parent is right."
    if overlapping:
        advice = "Claim prefixes and addresses from separate parents."
        yield f"{got}, which overlaps the {overlapping[0].kind.name} {overlapping[0]}. {advice}"
    if around := next((other for other in progress.open_ranges if record.span in other.span), None):
        advice = "It is marked utilized." if is_marked(around) else "Mark it utilized to keep new claims out."
        yield f"{got}, which lies in the range {around}. {advice}"


def _others(context: Context, parent: Record, new: Sequence[Record]) -> Iterator[Record]:
    """The addresses and ranges that new prefixes may hold, or the prefixes that other new values may lie in."""
    query, cidr = vrf_filter(parent.vrf_id), network_of(parent)
    if new[0].kind is PREFIX:
        cidrs = [record.row["prefix"] for record in new]
        addresses = RecordFinder(context, ADDRESS).among("parent", cidrs, query, "id,vrf,address")
        ranges = RecordFinder(context, RANGE).where(query | {"parent": cidr}, "id,vrf,start_address,end_address")
        for found in context.map(lambda records: list(records), [addresses, ranges]):
            yield from found
    elif parent.row.get("children"):
        if new[0].kind is ADDRESS and len(new) == 1:
            query["contains"] = str(new[0].span[0])
        yield from RecordFinder(context, PREFIX).where(query | {"within": cidr}, "id,vrf,prefix")
