"""Make sure of a place that Berth chose itself: any range, a value that was asked for or planned, and one that must
keep out of a part of its parent.

NetBox does not check such a write under a lock, so the record starts unconfirmed. It is confirmed only if a read that
began after it was stored shows no rival. Of two rivals the later one always sees the earlier, so both cannot pass.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from ..._core.engine.bulk import BulkRead, BulkWrite
from ..._core.engine.outcome import Change, Outcome
from ..._core.engine.plan import Note, Plan, Stale, Steps
from ..._core.errors import BerthError, RequestFailed
from ..model.forecast import forecast_of
from ..model.kinds import PREFIX
from ..model.occupants import Location, occupants
from ..model.records import Record
from .decision import contest
from .ipam import Ipam, Snapshot
from .progress import Progress
from .steps import Rank, each, require_if_match, wanted_fields
from .writes import TakeBack, after_refusal, delete, update


def confirm(progress: Progress, snapshot: Snapshot, record: Record) -> Steps[Record | None]:
    """Gives the record once it is confirmed, or None if only its rivals could be removed so far."""
    progress.unconfirmed = record
    require_if_match(progress.claim, snapshot, "confirmed")
    try:
        location = yield Barrier(progress, record)
    except RequestFailed as error:
        raise after_refusal(progress, record, error) from None
    rivals = yield FindRivals(record, location)
    if not rivals:
        fields = yield from wanted_fields(progress, record)
        return (yield from update(progress, record, fields | {"status": "active"}))

    losers = contest(record, rivals)
    verdict = "gives way to" if record in losers else "goes before"
    yield Note(f"{record.with_id} {verdict} {', '.join(rival.with_id for rival in rivals)}")
    yield from delete(progress, losers)
    if record in losers:
        progress.lost_races += 1
        raise Stale(progress.contended())
    return None


def plan_withdrawal(progress: Progress, failure: Outcome) -> Plan:
    """Take back the record that NetBox would not let this run confirm. The claim fails either way."""
    if progress.unconfirmed:
        with suppress(BerthError):
            yield TakeBack(progress, progress.unconfirmed)
    return failure


@dataclass(frozen=True)
class Barrier(BulkWrite):
    """Wait for the allocations that NetBox has begun. It is a POST, though it stores nothing, and one serves all.

    Gives where to look for the record's rivals.
    """

    progress: Progress
    record: Record
    rank = Rank.BARRIER

    @classmethod
    def send_all(cls, ipam: Ipam, writes: Sequence[Self]) -> list[Location | Exception]:
        answers = each(lambda write: write.locate(ipam), writes)
        if locations := [answer for answer in answers if isinstance(answer, Location)]:
            ipam.barrier(next((location.parent for location in locations if location.parent), None))
        return answers

    def locate(self, ipam: Ipam) -> Location:
        parent = ipam.parents.containing(self.progress.claim, self.record) if ipam.kind is PREFIX else None
        return Location(self.record.span, self.record.vrf_id, parent)

    def predict(self, ipam: Ipam) -> Location:
        """Check mode judges by what NetBox shows now, as it does for every other value."""
        return self.locate(ipam)

    def describe(self) -> Change:
        return Change(f"a barrier before confirming {self.record.with_id}", None, {}, is_interim=True)


@dataclass(frozen=True)
class FindRivals(BulkRead):
    """The other records that are in a record's place, or have its hash."""

    record: Record
    location: Location
    rank = Rank.RIVALS

    @classmethod
    def fetch_all(cls, ipam: Ipam, reads: Sequence[Self]) -> list[list[Record]]:
        twins = defaultdict(list)
        same_hash = ipam.finder.by_hash([read.record.hash for read in reads if read.record.hash])
        for twin in forecast_of(ipam.context).applied_to(same_hash):
            twins[twin.hash, twin.vrf_id].append(twin)
        answers = []
        for read, nearby in zip(reads, occupants(ipam.finder, [read.location for read in reads]), strict=True):
            ours = read.record
            rivals = {(other.kind, other.id): other for other in (*nearby, *twins[ours.hash, ours.vrf_id])}
            rivals.pop((ours.kind, ours.id), None)
            answers.append(list(rivals.values()))
        return answers
