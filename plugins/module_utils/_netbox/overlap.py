"""Warn of what NetBox allows but users seldom mean: it counts prefixes and addresses apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from .._core.context import Context
from .._core.errors import BerthError
from .job import Job
from .kinds import ADDRESS, PREFIX, RANGE
from .parents import network_of, vrf_filter
from .records import Record, Table
from .space import Index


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
        with suppress(BerthError):
            index = Index(_others(context, entries[0][2], [record for _, record, _ in entries]), lambda r: r.span)
            for job, record, _ in entries:
                if others := index.overlapping(record.span):
                    job.warnings.append(
                        f"{job.claim.label} got {record}, which overlaps the {others[0].kind.name} {others[0]}. "
                        "Claim prefixes and addresses from separate parents."
                    )
