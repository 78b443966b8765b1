"""Warn of what NetBox allows but users seldom mean: a new value inside a prefix or range with another use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...._core.addresses import Index
from ...._core.errors import BerthError
from ...._core.task.context import Context
from ...model.forecast import forecast_of
from ...model.kinds import ADDRESS, PREFIX, RANGE
from ...model.parents import network_of, vrf_filter
from ...model.records import Record, RecordFinder
from ...model.utilized import is_marked
from ..job import ClaimJob
from ..progress import Progress


class _New(NamedTuple):
    job: ClaimJob
    record: Record
    parent: Record


def warn(context: Context, jobs: Sequence[ClaimJob]) -> None:
    """Only for new values, so that a rerun costs nothing. A token that may not look gets no warning."""
    by_vrf: dict[int | None, list[_New]] = defaultdict(list)
    for job in jobs:
        parent, record = job.progress.parent, job.progress.record
        if parent and record:
            by_vrf[parent.vrf_id].append(_New(job, record, parent))
    for group in by_vrf.values():
        try:
            _warn_in_vrf(context, group)
        except Exception as error:
            for new in group:
                new.job.fail(error)


def _warn_in_vrf(context: Context, group: Sequence[_New]) -> None:
    others: list[Record] = []
    with suppress(BerthError):
        others += forecast_of(context).applied_to(_others(context, group))
    index = Index(others, lambda other: other.span)
    for job, record, parent in group:
        overlapping = [other for other in index.overlapping(record.span) if not _is_around(other, parent)]
        job.warnings += _warnings(job.progress, record, parent, overlapping)


def _is_around(other: Record, parent: Record) -> bool:
    return other.kind is PREFIX and parent.span in other.span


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


def _others(context: Context, group: Sequence[_New]) -> Iterator[Record]:
    """The addresses and ranges that new prefixes may hold, or the prefixes that other new values may lie in."""
    first = group[0]
    query = vrf_filter(first.parent.vrf_id)
    if first.record.kind is PREFIX:
        cidrs = [new.record.row["prefix"] for new in group]
        parents = [network_of(new.parent) for new in group]
        addresses = RecordFinder(context, ADDRESS).among("parent", cidrs, query, "id,vrf,address")
        ranges = RecordFinder(context, RANGE).among("parent", parents, query, "id,vrf,start_address,end_address")
        for found in context.map(lambda records: list(records), [addresses, ranges]):
            yield from found
        return
    if first.record.kind is ADDRESS and len(group) == 1:
        query["contains"] = str(first.record.span[0])
    parents = [network_of(new.parent) for new in group if new.parent.row.get("children")]
    yield from RecordFinder(context, PREFIX).within(parents, query, "id,vrf,prefix")
