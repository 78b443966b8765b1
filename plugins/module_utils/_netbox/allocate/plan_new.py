"""The part of a plan for a claim that a read has just shown to have no record: find it a place, and create one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

from ..._core.engine.bulk import BulkRead
from ..._core.engine.plan import Note, Stale, Steps, Warn
from ..._core.errors import BerthError, RequestFailed
from ..model import choice, marks, parents
from ..model.kinds import ADDRESS
from ..model.records import Record
from ..spec import Claim
from . import numbers
from .checks.hidden import refuse_hidden
from .create import Create, LeaseNeeded, ListRefused, PlaceTaken, place_fields
from .decision import Decision
from .ipam import Ipam, Snapshot
from .placement import Answer, NoRoom, Placement, fixed_location, is_fixed
from .progress import Progress
from .steps import Rank, ReadAgain, each, refuse_host_mask, require_if_match, wanted_fields
from .tenants import resolve

_PATIENCE = 7  # Looks at a full parent while other runs' records in it are still unsettled.


def create_or_adopt(progress: Progress, snapshot: Snapshot) -> Steps[Record | None]:
    """Gives the record that the claim is to adopt. In every other case the next read decides."""
    claim = progress.claim
    if progress.refusal:
        progress.in_doubt = False
        raise progress.refusal
    yield from refuse_hidden(progress)
    progress.stored, progress.in_doubt = None, False

    candidates = yield FindParents(claim)
    if is_fixed(claim):
        progress.parent = fixed_location(claim, candidates).parent
    answer = yield FindPlace(progress, candidates)
    if isinstance(answer, Decision):
        return (yield from _adopt(answer))
    if isinstance(answer, Placement):
        yield from _create(progress, snapshot, answer)
    elif isinstance(answer, NoRoom):
        yield from _wait_for_room(progress, candidates, answer.error)
    else:
        yield Note("waits for other claims of the list to get their places")
    return None


def _adopt(decision: Decision) -> Steps[Record | None]:
    """The whole record, unless it has changed since it was judged."""
    yield from map(Warn, decision.warnings)
    judged = decision.record
    whole: Record | None = (yield ReadAgain(judged)) if judged else None
    if judged and whole and whole.row["last_updated"] == judged.row["last_updated"]:
        return whole
    return None


def _wait_for_room(progress: Progress, candidates: Sequence[Record], exhausted: BerthError) -> Steps[None]:
    """A parent can look full because another run has just served this very claim, so one miss is not final."""
    progress.misses += 1
    if progress.misses == 1:
        yield Note("sees no room, and looks once more")
        return
    if progress.misses < _PATIENCE and (yield IsUnsettled(candidates)):
        yield Note("sees no room, but another run may yet take a record back")
        raise Stale(progress.contended())
    raise exhausted


def _create(progress: Progress, snapshot: Snapshot, placement: Placement) -> Steps[None]:
    """A claim that names something unknown fails here, before any write or Lease."""
    claim, parent = progress.claim, placement.parent
    progress.parent = parent
    yield Note(_explain(claim, placement))
    if claim.kind is ADDRESS and parent:
        yield from _note_open_ranges(progress, parent)
    if placement.needs_confirming:
        require_if_match(claim, snapshot, _deed(claim))
    state = marks.UNCONFIRMED if placement.needs_confirming else marks.LIVE
    refuse_host_mask(claim, snapshot)
    place = place_fields(claim, placement, needs_ranges_mask=snapshot.needs_ranges_mask)
    fields = (yield from wanted_fields(progress, None, state)) | place
    body = yield from resolve(progress, fields)
    try:
        yield Create(progress, placement, fields, body)
    except LeaseNeeded:
        yield Note(f"starts over under the Lease of {parent}")
        progress.awaits_lease = True
    except ListRefused:
        yield Note(f"its list was refused, and it goes again in one of at most {progress.list_limit}")
    except BerthError as error:
        yield Note(f"was not created: {error.msg}")
        _after_refusal(progress, error)


def _deed(claim: Claim) -> str:
    """What makes Berth choose the place, in the words of ``require_if_match``."""
    if claim.planned:
        return "claimed from a saved plan"
    if claim.restriction:
        return f"drawn from {claim.restriction.name}"
    return "claimed with reserve_first" if claim.reserve_first else "claimed"


def _after_refusal(progress: Progress, error: BerthError) -> None:
    """No refusal is final before another read: a second run of the claim may be what stood in the way."""
    if isinstance(error, PlaceTaken) and not (is_fixed(progress.claim) and progress.lost_races):
        progress.lost_races += 1
        raise Stale(error)
    if isinstance(error, RequestFailed) and error.status == 409:  # There is no room for the whole list.
        if progress.was_refused_room:
            raise Stale(error)
        progress.was_refused_room = True
    elif isinstance(error, RequestFailed) and error.uncertain and error.stale:
        raise error  # The driver has looked it up, and has given up.
    elif isinstance(error, PlaceTaken) and progress.claim.planned:
        progress.refusal = choice.plan_changed(progress.claim, f"{error.msg}.")
    else:
        progress.refusal = error


def _note_open_ranges(progress: Progress, parent: Record) -> Steps[None]:
    ranges = yield FindOpenRanges(parent)
    progress.open_ranges = tuple(ranges or ())
    if ranges is None:
        yield Warn("The token may not view IP ranges, so new addresses may lie in a utilized one.")


def _explain(claim: Claim, placement: Placement) -> str:
    """For the trace."""
    if placement.span is None or not placement.needs_confirming:
        return f"lets NetBox pick in {placement.parent}"
    value = claim.kind.text(placement.span)
    if claim.value:
        return f"proposes {value}, which it asks for"
    if claim.planned:
        return f"proposes {value}, as planned"
    if choice.is_limited(claim):
        return f"proposes {value} in {placement.parent}.{choice.limits(claim)}"
    why = "must keep out of what is marked utilized" if claim.kind is ADDRESS else "is not picked by NetBox"
    return f"proposes {value} in {placement.parent}, as this {claim.kind.name} {why}"


@dataclass(frozen=True)
class FindParents(BulkRead):
    """The parents that may serve a claim, best first."""

    claim: Claim
    rank = Rank.PARENTS

    @classmethod
    def fetch_all(cls, ipam: Ipam, reads: Sequence[Self]) -> list[list[Record] | Exception]:
        claims = [read.claim for read in reads]
        ipam.parents.load(claims)
        return each(ipam.parents.of, claims)


@dataclass(frozen=True)
class FindPlace(BulkRead):
    progress: Progress
    candidates: Sequence[Record]
    rank = Rank.PLACE

    @classmethod
    def fetch_all(cls, ipam: Ipam, reads: Sequence[Self]) -> list[Answer]:
        batch = {read.progress: read.candidates for read in reads}
        answers = ipam.placer().place(batch) if ipam.kind.is_ip else numbers.place(ipam, batch)
        return [answers.get(read.progress) for read in reads]


@dataclass(frozen=True)
class FindOpenRanges(BulkRead):
    """The ranges in a parent whose addresses NetBox gives out. None if the token may not view ranges."""

    parent: Record
    rank = Rank.LOOK

    @classmethod
    def fetch_all(cls, ipam: Ipam, reads: Sequence[Self]) -> list[list[Record] | Exception | None]:
        def find(read: Self) -> list[Record] | None:
            ranges = ipam.utilized.open_ranges(read.parent)
            return ranges if ipam.utilized.may_view_ranges else None

        return each(find, reads)


@dataclass(frozen=True)
class IsUnsettled(BulkRead):
    """Whether a run under way may still take back a record in one of these parents."""

    candidates: Sequence[Record]
    rank = Rank.BEFORE_CREATING

    @classmethod
    def fetch_all(cls, ipam: Ipam, reads: Sequence[Self]) -> list[bool | Exception]:
        by_id = {parent.id: parent for read in reads for parent in read.candidates}
        is_unsettled = cache(lambda number: parents.is_unsettled(ipam.finder, by_id[number]))
        return each(lambda read: any(is_unsettled(parent.id) for parent in read.candidates), reads)
