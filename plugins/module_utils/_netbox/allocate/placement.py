"""Choose a place for each claim that has no record. One round's claims are placed together, in the list's order."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from ..._core import addresses
from ..._core.addresses import Index
from ..._core.engine.plan import Stale
from ..._core.errors import BerthError, InvalidInput
from ..._core.libraries import optional
from ..model import parents
from ..model.kinds import ADDRESS, PREFIX, RANGE
from ..model.occupants import Location, occupants
from ..model.records import Record, RecordFinder
from ..model.utilized import Utilized, is_marked
from ..reasons import NetBoxReason
from ..spec import Claim
from .decision import Decision, adoption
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


def asked_location(claim: Claim, value: IPRange, candidates: Sequence[Record]) -> Location:
    """Where the value that a claim asks for lies."""
    if claim.source is None:
        return Location(value, None, None)
    for parent in candidates:
        room = parent.span if claim.kind is PREFIX else parents.usable(parent)
        if value in room:
            return Location(value, parent.vrf_id, parent)
    msg = f"The {claim.kind.name} {claim.kind.text(value)} is not among the usable addresses of {claim.source}."
    raise InvalidInput(msg)


class Placer:
    """Serves one round: what it knows of free room is out of date after that.

    ``given`` has the places of new records that NetBox does not show yet. Those given here are added.
    """

    def __init__(self, finder: RecordFinder, utilized: Utilized, given: dict[Progress, Location] | None = None) -> None:
        self.context, self.kind = finder.context, finder.kind
        self._finder, self._utilized = finder, utilized
        self._given = {} if given is None else given
        self._free: dict[int, list[IPRange]] = {}

    def place(self, batch: Candidates) -> dict[Progress, Answer]:
        """Values that are asked for go first, or another claim might be given one. Those left out have to wait."""
        for progress in batch:
            self._given.pop(progress, None)
        first_with_hash = {progress.claim.hashes[0]: progress for progress in reversed(list(batch))}
        asked: dict[Progress, Location] = {}
        others: dict[Progress, Sequence[Record]] = {}
        for progress, candidates in batch.items():
            claim = progress.claim
            if first_with_hash[claim.hashes[0]] is not progress:
                continue  # It must see the first one's record.
            if claim.value:
                asked[progress] = asked_location(claim, claim.value, candidates)
            else:
                others[progress] = candidates
        answers = self._place_asked(asked)
        if any(isinstance(answer, Placement) for answer in answers.values()):
            return answers
        return answers | self._place_anywhere(others)

    def _place_asked(self, asked: Mapping[Progress, Location]) -> dict[Progress, Answer]:
        if not asked:
            return {}
        locations = {**self._given, **asked}
        index = Index(locations, lambda progress: locations[progress].span)
        granted = set(self._given)

        def earlier_rival(location: Location) -> Progress | None:
            rivals = (other for other in index.overlapping(location.span) if other in granted)
            return next((other for other in rivals if locations[other].vrf_id == location.vrf_id), None)

        answers: dict[Progress, Answer] = {}
        found = occupants(self._finder, list(asked.values()))
        for (progress, location), records in zip(asked.items(), found, strict=True):
            claim = progress.claim
            decision = adoption(claim, records)
            if any(record.kind is claim.kind and record.is_keyed_by(claim) for record in records):
                answers[progress] = Stale(progress.contended())  # Another run of this claim was quicker.
            elif decision.error:
                answers[progress] = decision.error
            elif rival := earlier_rival(location):
                answers[progress] = self._give_way(rival)
            elif decision.record:
                granted.add(progress)
                answers[progress] = decision
            else:
                granted.add(progress)
                self._given[progress] = location
                answers[progress] = Placement(location.parent, location.span)
        return answers

    def _give_way(self, rival: Progress) -> Answer:
        """An earlier claim of the list asks for the same place. The next round shows whether it got it."""
        return None

    def _place_anywhere(self, batch: Candidates) -> dict[Progress, Answer]:
        demand = Counter(parent.id for candidates in batch.values() for parent in candidates)
        given = Index(self._given.values(), lambda location: location.span)
        answers: dict[Progress, Answer] = {}
        for progress, candidates in batch.items():
            try:
                answers[progress] = self._first_with_room(progress, candidates, demand, given)
            except Exception as error:
                answers[progress] = error
        served = {answer.parent.id for answer in answers.values() if isinstance(answer, Placement) and answer.parent}
        for progress in [progress for progress in batch if answers[progress] is None]:
            try:
                answers[progress] = self._no_room(progress, batch[progress], served)
            except Exception as error:
                answers[progress] = error
        return answers

    def _first_with_room(
        self, progress: Progress, candidates: Sequence[Record], demand: Counter[int], given: Index[Location]
    ) -> Placement | None:
        selectable = [parent for parent in candidates if _may_serve(parent, progress.claim)]
        if len(selectable) == 1 and self._may_skip_look(progress, selectable[0]):
            return Placement(selectable[0], None)
        for parent in selectable:
            if parent.id not in self._free:
                self._free[parent.id] = self._room_in(parent, demand[parent.id], given)
            if span := self._take(progress, parent):
                self._given[progress] = Location(span, parent.vrf_id, parent)
                return Placement(parent, span) if self._must_choose(parent) else self._left_to_netbox(parent, span)
        return None

    def _may_skip_look(self, progress: Progress, parent: Record) -> bool:
        """Whether NetBox may be asked for a value with no look at the parent's room. It says so if there is none."""
        return not self._must_choose(parent) and not progress.was_refused_room

    def _left_to_netbox(self, parent: Record, lowest: IPRange) -> Placement:
        return Placement(parent, None)

    def _must_choose(self, parent: Record) -> bool:
        """Whether Berth must choose the place, because NetBox cannot be left to pick it."""
        return self.kind.available is None or bool(self._avoided(parent))

    def _avoided(self, parent: Record) -> list[Record]:
        """What is marked utilized in a parent, and would not be skipped anyway."""
        if self.kind is ADDRESS:
            return self._utilized.within(parent)
        if self.kind is RANGE:
            return self._utilized.children(parent)
        return []

    def _room_in(self, parent: Record, demand: int, given: Index[Location]) -> list[IPRange]:
        """The parent's gaps, without the places that are given already."""

        def taken(span: IPRange) -> list[IPRange]:
            return [location.span for location in given.overlapping(span) if location.vrf_id == parent.vrf_id]

        gaps = self._free_in(parent, demand + len(taken(parent.span)))
        return [left for gap in gaps for left in addresses.gaps(gap, taken(gap))]

    def _free_in(self, parent: Record, wanted: int) -> list[IPRange]:
        """The parent's gaps in NetBox, enough of them for ``wanted`` values if it has that many."""
        if self._must_choose(parent):
            return parents.free(self.context, self.kind, parent, [record.span for record in self._avoided(parent)])
        return parents.offered(self.context, self.kind, parent, wanted)

    def _take(self, progress: Progress, parent: Record) -> IPRange | None:
        """The lowest place that is left in the parent or, in a crowd, one of the lowest."""
        size = progress.claim.size_in(parent.span)
        places = addresses.slots(self._free[parent.id], size, aligned=self.kind is PREFIX)
        spread = _SPREAD * max(0, progress.lost_races - _ORDERLY) if self._must_choose(parent) else 0
        choice = list(islice(places, 1 + spread))
        if not choice:
            return None
        span = random.choice(choice)
        self._free[parent.id] = addresses.without(self._free[parent.id], span)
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
            room = candidates[0].span if self.kind is PREFIX else parents.usable(candidates[0])
            where = f"{candidates[0]}, with a size of {room.size} addresses, has no"
        wanted = {
            ADDRESS: "free address",
            PREFIX: f"free /{claim.length}",
            RANGE: f"run of {claim.size} free addresses",
        }
        avoided = [record for parent in candidates for record in self._avoided(parent)]
        avoided += [parent for parent in candidates if not _may_serve(parent, claim)]
        marked = f" The {avoided[0].kind.name} {avoided[0]} is marked utilized." if avoided else ""
        msg = f"{where} {wanted[self.kind]} left.{marked} Release claims, or use another parent."
        return BerthError(NetBoxReason.EXHAUSTED, msg)


def _may_serve(parent: Record, claim: Claim) -> bool:
    """A parent that is marked utilized serves only a claim that names it."""
    is_selected = bool(claim.source and claim.source.selector)
    return not (is_selected and is_marked(parent))
