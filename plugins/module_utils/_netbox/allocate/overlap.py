"""Warn of what NetBox allows but users seldom mean: a new value inside a prefix or range with another use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..._core.addresses import Index
from ..._core.errors import BerthError
from ..._core.task.context import Context
from ..model.kinds import ADDRESS, PREFIX, RANGE
from ..model.parents import network_of, vrf_filter
from ..model.records import Record, Table
from ..model.utilized import is_marked
from .job import Job


def _others(context: Context, parent: Record, new: Sequence[Record]) -> Iterator[Record]:
    query, cidr = vrf_filter(parent.vrf_id), network_of(parent)
    if new[0].kind is PREFIX:

        def addresses() -> list[Record]:
            cidrs = (record.row["prefix"] for record in new)
            return list(Table(context, ADDRESS).among("parent", cidrs, query, "id,vrf,address"))

        def ranges() -> list[Record]:
            return list(Table(context, RANGE).where(query | {"parent": cidr}, "id,vrf,start_address,end_address"))

        for found in context.map(lambda read: read(), [addresses, ranges]):
            yield from found
    elif parent.row.get("children"):
        only = {"contains": new[0].row["address"].partition("/")[0]} if new[0].kind is ADDRESS and len(new) == 1 else {}
        yield from Table(context, PREFIX).where(query | only | {"within": cidr}, "id,vrf,prefix")


def warn(context: Context, jobs: Sequence[Job]) -> None:
    """Only for new values, so that a rerun costs nothing. A token that may not look gets no warning."""
    by_parent: dict[int, list[tuple[Job, Record, Record]]] = defaultdict(list)
    for job in jobs:
        if job.parent and job.record:
            by_parent[job.parent.id].append((job, job.record, job.parent))
    for entries in by_parent.values():
        try:
            _warn_in(context, entries[0][2], [(job, record) for job, record, _ in entries])
        except Exception as error:
            for job, _, _ in entries:
                job.fail(error)


def _warn_in(context: Context, parent: Record, new: Sequence[tuple[Job, Record]]) -> None:
    others: list[Record] = []
    with suppress(BerthError):
        others += _others(context, parent, [record for _, record in new])
    index = Index(others, lambda other: other.span)
    for job, record in new:
        got = f"{job.claim.label} got {record}"
        if is_marked(parent):
            job.warnings.append(f"{got} from {parent}, which is marked utilized. Check that the parent is right.")
        if found := index.overlapping(record.span):
            job.warnings.append(
                f"{got}, which overlaps the {found[0].kind.name} {found[0]}. "
                "Claim prefixes and addresses from separate parents."
            )
        if around := next((other for other in job.avoidable if record.span in other.span), None):
            advice = "It is marked utilized." if is_marked(around) else "Mark it utilized to keep new claims out."
            job.warnings.append(f"{got}, which lies in the range {around}. {advice}")
