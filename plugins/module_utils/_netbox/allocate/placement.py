"""Choose a place for each claim that has no record. One round's claims are placed together, in the list's order."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from ..._core import addresses
from ..._core.addresses import Index
from ..._core.engine.plan import Stale
from ..._core.errors import BerthError, InvalidInput
from ..._core.libraries import optional
from ..model import choice, parents, room
from ..model.kinds import ADDRESS, PREFIX, RANGE
from ..model.occupants import Location, occupants
from ..model.records import Record, RecordFinder
from ..model.utilized import Utilized, is_marked, why_avoided
from ..reasons import NetBoxReason
from ..spec import Claim
from .decision import Decision, adoption, whose
from .progress import Progress

with optional():
    from netaddr import IPRange

_ORDERLY = 4  # For this many lost races a claim keeps to the lowest place, so that a few rivals leave no gaps.
_SPREAD = 16  # After each further one it picks among this many more places, so that a crowd parts ways.


@dataclass(frozen=True)
class Placement:
    """Where a record is to be created. Without a ``span`` NetBox picks the place, under its lock."""

    parent: Record | None
    span: IPRange | None
    is_prediction: bool = False
    """The span is what NetBox would pick, for check mode."""
    number: int | None = None
    """The number that NetBox would pick, for check mode."""

    @property
    def needs_confirming(self) -> bool:
        return self.span is not None and not self.is_prediction


@dataclass(frozen=True)
class NoRoom:
    error: BerthError
    """The claim's outcome, if that stays so."""


Answer = Placement | Decision | NoRoom | Exception | None
"""A decision names a record to adopt. None means that the claim's turn comes in a later round."""
Candidates = Mapping[Progress, Sequence[Record]]
"""For each claim, the parents that may serve it, best first."""


def is_fixed(claim: Claim) -> bool:
    """Whether only one value will do: the one that the claim asks for, or that its plan gives it."""
    return bool(claim.value or claim.planned)


def fixed_location(claim: Claim, candidates: Sequence[Record]) -> Location:
    """Where that value lies. Raises if the claim may not have it."""
    if claim.planned:
        span, parent = choice.planned_place(claim, claim.planned, candidates)
        return Location(span, parent.vrf_id, parent)
    if claim.value is None:
        raise TypeError(f"The {claim} takes any value.")
    return _asked_location(claim, claim.value, candidates)


def _asked_location(claim: Claim, value: IPRange, candidates: Sequence[Record]) -> Location:
    if claim.source is None:
        return Location(value, None, None)
    if claim.restriction and choice.breaks_restriction(claim, value):
        msg = f"The {claim.kind.name} {claim.kind.text(value)} lies outside {claim.restriction.name}."
        raise InvalidInput(f"{msg} Ask for one inside, or let Berth choose.")
    for parent in candidates:
        if value in (parent.span if claim.kind is PREFIX else parents.usable(parent)):
            return Location(value, parent.vrf_id, parent)
    msg = f"The {claim.kind.name} {claim.kind.text(value)} is not among the usable addresses of {claim.source}."
    raise InvalidInput(msg)


class Placer:
    """Serves one round: what it knows of free room is out of date after that."""

    def __init__(self, finder: RecordFinder, utilized: Utilized) -> None:
        self.context, self.kind = finder.context, finder.kind
        self._finder, self._utilized = finder, utilized
        self._demand: dict[int, list[Progress]] = defaultdict(list)
        """By each parent's id, the claims that it may serve."""
        self._parents: dict[int, Record] = {}
        self._marked: dict[int, list[Record]] = {}
        self._taken: dict[int, list[IPRange]] = {}
        """What NetBox has in the parents that were listed."""
        self._free: dict[int, list[IPRange]] = {}
        self._given_elsewhere: dict[int, list[IPRange]] = defaultdict(list)
        """What another parent, around or inside this one, has given out of its room."""

    def place(self, batch: Candidates) -> dict[Progress, Answer]:
        """Fixed values go first, or another claim might be given one. Those left out have to wait."""
        first_with_hash = {progress.claim.hashes[0]: progress for progress in reversed(list(batch))}
        fixed: dict[Progress, Location] = {}
        others: dict[Progress, Sequence[Record]] = {}
        for progress, candidates in batch.items():
            claim = progress.claim
            if first_with_hash[claim.hashes[0]] is not progress:
                continue  # It must see the first one's record.
            if is_fixed(claim):
                fixed[progress] = fixed_location(claim, candidates)
            else:
                others[progress] = candidates
        answers = self._place_fixed(fixed)
        if any(isinstance(answer, Placement) for answer in answers.values()):
            return answers
        return answers | self._place_anywhere(others)

    def _place_fixed(self, fixed: Mapping[Progress, Location]) -> dict[Progress, Answer]:
        if not fixed:
            return {}
        index = Index(fixed, lambda progress: fixed[progress].span)
        granted: set[Progress] = set()

        def earlier_rival(location: Location) -> Progress | None:
            rivals = (other for other in index.overlapping(location.span) if other in granted)
            return next((other for other in rivals if fixed[other].vrf_id == location.vrf_id), None)

        answers: dict[Progress, Answer] = {}
        found = occupants(self._finder, list(fixed.values()))
        for (progress, location), records in zip(fixed.items(), found, strict=True):
            claim = progress.claim
            decision = adoption(claim, records)
            if any(record.kind is claim.kind and record.is_keyed_by(claim) for record in records):
                answers[progress] = Stale(progress.contended())  # Another run of this claim was quicker.
            elif error := decision.error or self._objection_to_plan(claim, location):
                answers[progress] = error
            elif rival := earlier_rival(location):
                answers[progress] = self._give_way(progress, rival)
            else:
                granted.add(progress)
                answers[progress] = decision if decision.record else Placement(location.parent, location.span)
        return answers

    def _objection_to_plan(self, claim: Claim, location: Location) -> BerthError | None:
        """A planned value must keep out of all that a run without a plan keeps out of."""
        parent = location.parent
        if claim.value or parent is None:
            return None
        if not _may_serve(parent, claim):
            return choice.plan_changed(claim, f"The prefix {parent} is marked utilized.")
        if marked := [record for record in self._avoided(parent) if _common(record.span, location.span)]:
            return choice.plan_changed(claim, why_avoided(marked[0]))
        if self.kind is ADDRESS and (around := self._utilized.ranges(location.span, location.vrf_id, populated=True)):
            return choice.plan_changed(claim, f"That lies in the range {around[0]} of {whose(around[0])}.")
        return None

    def _give_way(self, progress: Progress, rival: Progress) -> Answer:
        """An earlier claim of the list asks for the same place. The next round shows whether it got it."""
        return None

    def _place_anywhere(self, batch: Candidates) -> dict[Progress, Answer]:
        for progress, candidates in batch.items():
            for parent in candidates:
                self._parents[parent.id] = parent
                self._demand[parent.id].append(progress)
        answers: dict[Progress, Answer] = {}
        for progress in self._in_order(batch):
            try:
                answers[progress] = self._first_with_room(progress, batch[progress])
            except Exception as error:
                answers[progress] = error
        served = {answer.parent.id for answer in answers.values() if isinstance(answer, Placement) and answer.parent}
        for progress in [progress for progress in batch if answers[progress] is None]:
            try:
                answers[progress] = self._no_room(progress, batch[progress], served)
            except Exception as error:
                answers[progress] = error
        return answers

    def _in_order(self, batch: Candidates) -> list[Progress]:
        """The places that Berth chooses are created first, and NetBox then picks around them."""
        return sorted(batch, key=lambda progress: not self._is_chosen(progress, batch[progress]))

    def _is_chosen(self, progress: Progress, candidates: Sequence[Record]) -> bool:
        with suppress(BerthError):  # The claim meets that error again when it is placed.
            return any(self._must_choose(progress.claim, parent) for parent in candidates)
        return False

    def _first_with_room(self, progress: Progress, candidates: Sequence[Record]) -> Placement | None:
        claim = progress.claim
        selectable = [parent for parent in candidates if _may_serve(parent, claim)]
        if len(selectable) == 1 and self._may_skip_look(progress, selectable[0]):
            return Placement(selectable[0], None)
        for parent in selectable:
            if span := self._take(progress, parent):
                is_chosen = self._must_choose(claim, parent)
                return Placement(parent, span) if is_chosen else self._left_to_netbox(parent, span)
        return None

    def _may_skip_look(self, progress: Progress, parent: Record) -> bool:
        """Whether NetBox may be asked for a value with no look at the parent's room. It says so if there is none."""
        return not self._must_choose(progress.claim, parent) and not progress.was_refused_room

    def _left_to_netbox(self, parent: Record, lowest: IPRange) -> Placement:
        return Placement(parent, None)

    def _must_choose(self, claim: Claim, parent: Record) -> bool:
        """Whether Berth must choose the place, because NetBox cannot be left to pick it."""
        return self.kind.available is None or choice.is_limited(claim) or bool(self._avoided(parent))

    def _avoided(self, parent: Record) -> list[Record]:
        """What is marked utilized in a parent, and would not be skipped anyway."""
        if self.kind is PREFIX:
            return []
        if parent.id not in self._marked:
            find = self._utilized.within if self.kind is ADDRESS else self._utilized.children
            self._marked[parent.id] = find(parent)
        return self._marked[parent.id]

    def _room_in(self, parent: Record) -> list[IPRange]:
        """The parent's gaps, without the places that are given already."""
        if parent.id not in self._free:
            self._free[parent.id] = _less(self._free_in(parent), room.to_be_taken(self.context, self.kind, parent))
        if given := self._given_elsewhere.pop(parent.id, None):
            self._free[parent.id] = _less(self._free[parent.id], given)
        return self._free[parent.id]

    def _free_in(self, parent: Record) -> list[IPRange]:
        """The parent's gaps in NetBox, enough of them for its claims if it has that many."""
        if not self._is_listed(parent):
            return room.offered(self.context, self.kind, parent, self._wanted_of(parent))
        if parent.id not in self._taken:
            unread = [other for other in self._parents.values() if other.id not in self._taken]
            self._taken |= room.taken_from(self.context, self.kind, list(filter(self._is_listed, unread)))
        if self.kind is PREFIX:
            return addresses.gaps(parent.span, self._taken[parent.id])
        avoided = [record.span for record in self._avoided(parent)]
        # A record that the token may not view shows only as a race that is lost again and again.
        has_lost = any(progress.lost_races > 1 for progress in self._demand[parent.id])
        if avoided or has_lost:
            avoided += room.withheld(self.context, parent)
        return addresses.gaps(parents.usable(parent), [*self._taken[parent.id], *avoided])

    def _is_listed(self, parent: Record) -> bool:
        """Whether the parent's room is worked out from what lies in it, as NetBox's short list would not do."""
        return any(self._is_chosen(progress, [parent]) for progress in self._demand[parent.id])

    def _wanted_of(self, parent: Record) -> int:
        """How many of the parent's first free addresses may go to this round's claims, or are predicted already."""
        claims = sum(len(self._demand[other.id]) for other in self._overlapping(parent.span))
        return claims + sum(span.size for span in room.to_be_taken(self.context, self.kind, parent))

    def _overlapping(self, span: IPRange) -> list[Record]:
        """Those of the round's parents that overlap the span."""
        return self._parent_index.overlapping(span)

    @cached_property
    def _parent_index(self) -> Index[Record]:
        return Index(self._parents.values(), lambda parent: parent.span)

    def _take(self, progress: Progress, parent: Record) -> IPRange | None:
        """The lowest place that is left in the parent for this claim or, in a crowd, one of the lowest."""
        claim, free = progress.claim, self._room_in(parent)
        gaps = _within(free, choice.allowed(claim, parent)) if choice.is_limited(claim) else free
        places = addresses.slots(gaps, claim.size_in(parent.span), aligned=self.kind is PREFIX)
        spread = _SPREAD * max(0, progress.lost_races - _ORDERLY) if self._must_choose(claim, parent) else 0
        lowest = list(islice(places, 1 + spread))
        if not lowest:
            return None
        span = random.choice(lowest)
        self._free[parent.id] = addresses.without(free, span)
        for other in self._overlapping(span):
            if other.id != parent.id and room.takes_room(other, self.kind, span, parent.vrf_id):
                self._given_elsewhere[other.id].append(span)
        return span

    def _no_room(self, progress: Progress, candidates: Sequence[Record], served: set[int]) -> NoRoom | None:
        """Room that went to others of this round may yet stay free, so that does not count."""
        if any(parent.id in served for parent in candidates):
            return None
        return NoRoom(self._exhausted(progress.claim, candidates))

    def _exhausted(self, claim: Claim, candidates: Sequence[Record]) -> BerthError:
        if claim.source and claim.source.selector:
            where = f"No prefix that matches {claim.source} has a"
        else:
            whole = candidates[0].span if self.kind is PREFIX else parents.usable(candidates[0])
            where = f"{candidates[0]}, with a size of {whole.size} addresses, has no"
        wanted = {
            ADDRESS: "free address",
            PREFIX: f"free /{claim.length}",
            RANGE: f"run of {claim.size} free addresses",
        }
        avoided = [record for parent in candidates for record in self._avoided(parent)]
        avoided += [parent for parent in candidates if not _may_serve(parent, claim)]
        marked = f" {why_avoided(avoided[0])}" if avoided else ""
        msg = f"{where} {wanted[self.kind]} left.{marked}{choice.limits(claim)} Release claims, or use another parent."
        return BerthError(NetBoxReason.EXHAUSTED, msg)


def _common(one: IPRange, other: IPRange) -> IPRange | None:
    """What two spans of one family share."""
    first, last = max(one.first, other.first), min(one.last, other.last)
    return addresses.numbered(one.version, first, last) if first <= last else None


def _less(gaps: Sequence[IPRange], spans: Sequence[IPRange]) -> list[IPRange]:
    """What these spans leave of the ordered gaps."""
    index = Index(spans, lambda span: span)
    return [left for gap in gaps for left in addresses.gaps(gap, index.overlapping(gap))]


def _within(gaps: Sequence[IPRange], parts: Sequence[IPRange]) -> Iterator[IPRange]:
    """What lies both in the ordered gaps and in the ordered parts."""
    for part in parts:
        for gap in gaps:
            if shared := _common(gap, part):
                yield shared


def _may_serve(parent: Record, claim: Claim) -> bool:
    """A parent that is marked utilized serves only a claim that names it."""
    is_selected = bool(claim.source and claim.source.selector)
    return not (is_selected and is_marked(parent))
