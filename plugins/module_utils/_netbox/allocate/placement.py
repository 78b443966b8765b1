"""Find a parent for each claim that has no record and, where Berth must choose, a place in it."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from ..._core import addresses
from ..._core.addresses import Index
from ..._core.engine.outcome import Outcome
from ..._core.errors import BerthError, InvalidInput
from ..._core.libraries import optional
from ..._core.reasons import Reason
from ..model import parents, utilized
from ..model.kinds import ADDRESS, PREFIX, RANGE
from ..model.records import Record
from ..reasons import NetBoxReason
from . import plan
from .confirm import Place, occupants
from .hidden import refuse_hidden
from .job import Job
from .writer import Writer

with optional():
    from netaddr import IPRange

_PATIENCE = 7  # Looks at a full parent while other runs' records in it are still unsettled.
_ORDERLY = 4  # For this many lost races a claim keeps to the lowest place, so that a few rivals leave no gaps.
_SPREAD = 16  # After each further one it picks among this many more places, so that a crowd parts ways.


@dataclass(frozen=True)
class Order:
    """A record to create. Without a ``span`` NetBox picks the place, under its lock."""

    job: Job
    span: IPRange | None
    is_prediction: bool = False
    """The span is what NetBox would pick, for check mode."""

    @property
    def needs_confirming(self) -> bool:
        return self.span is not None and not self.is_prediction


def _exhausted(job: Job, candidates: Sequence[Record], avoided: Sequence[Record]) -> BerthError:
    claim = job.claim
    wanted = {ADDRESS: "free address", PREFIX: f"free /{claim.length}", RANGE: f"run of {claim.size} free addresses"}
    if claim.source and claim.source.selector:
        where = f"No prefix that matches {claim.source} has a"
    else:
        size = candidates[0].span.size if claim.kind is PREFIX else parents.usable(candidates[0]).size
        where = f"{candidates[0]}, with a size of {size} addresses, has no"
    marked = f" The {avoided[0].kind.name} {avoided[0]} is marked utilized." if avoided else ""
    return BerthError(
        NetBoxReason.EXHAUSTED, f"{where} {wanted[claim.kind]} left.{marked} Release claims, or use another parent."
    )


class Placer:
    """Serves one round: what it knows of free room is out of date after that."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self._free: dict[int, list[IPRange]] = {}
        self._unsettled: dict[int, bool] = {}

    def place(self, jobs: Sequence[Job]) -> list[Order]:
        """Orders for claims that a read has just shown to have no record."""
        refuse_hidden(self.writer, jobs)
        jobs = [job for job in jobs if job.result is None]
        candidates: dict[Job, list[Record]] = {}
        self.writer.parents.load(job.claim for job in jobs)
        for job in jobs:
            job.stored, job.in_doubt = None, False
            with job.guarded():
                try:
                    candidates[job] = self.writer.parents.of(job.claim)
                except parents.ParentMissing as error:
                    self._without_parent(job, error)
        asked = self._asked({job: found for job, found in candidates.items() if job.claim.value})
        orders = asked + self._anywhere({job: found for job, found in candidates.items() if not job.claim.value}, asked)
        for order in orders:
            with order.job.guarded():
                self._note_ranges(order.job)
        return [order for order in orders if order.job.result is None]

    def _note_ranges(self, job: Job) -> None:
        if self.writer.kind is not ADDRESS or job.parent is None:
            return
        job.avoidable = tuple(self.writer.utilized.open_ranges(job.parent))
        if not self.writer.utilized.may_view_ranges:
            job.warnings.append("The token may not view IP ranges, so new addresses may lie in a utilized one.")

    def _without_parent(self, job: Job, error: BerthError) -> None:
        context = self.writer.context
        is_foreseen = job.claim.source is not None and job.claim.source.span in context.shared(parents.foreseen)
        if not context.check or (context.mode.exact and not is_foreseen):
            raise error
        job.note(None, {"parent": str(job.claim.source)})
        job.warnings.append(f"{error.msg} A real run fails unless an earlier task makes it.")
        job.result = Outcome.ready()

    def _asked(self, candidates: dict[Job, list[Record]]) -> list[Order]:
        places: dict[Job, Place] = {}
        for job, found in candidates.items():
            with job.guarded():
                places[job] = _asked_place(job, found)
                job.parent = places[job].parent
        asked = Index(places, lambda job: places[job].span)
        orders, adopted, granted = [], [], set[Job]()
        for job, found in zip(places, occupants(self.writer, list(places.values())), strict=True):
            decision = plan.adoption(job.claim, found)
            earlier = (other for other in asked.overlapping(places[job].span) if other in granted)
            if any(record.kind is job.claim.kind and plan.is_keyed(job.claim, record) for record in found):
                job.set_back()  # Another run of this claim was quicker.
            elif decision.error:
                job.fail(decision.error)
            elif rival := next((other for other in earlier if places[other].vrf_id == places[job].vrf_id), None):
                self._give_way(job, rival)
            elif decision.record:
                granted.add(job)
                job.warnings += decision.warnings
                adopted.append((job, decision.record))
            else:
                granted.add(job)
                orders.append(Order(job, job.claim.value))
        if self.writer.context.check and self.writer.kind is ADDRESS:
            orders = self._outside_populated_ranges(orders, places)
        whole = {r.id: r for r in self.writer.table.among("id", (str(record.id) for _, record in adopted), {})}
        self.writer.keep([(job, whole[r.id]) for job, r in adopted if r.id in whole and _same(r, whole[r.id])])
        return orders

    def _give_way(self, job: Job, rival: Job) -> None:
        """An earlier claim of the list asks for the same place. A real run sees its record in the next round."""
        if self.writer.context.check:
            msg = f"The place overlaps the one that {rival.claim.label} asks for. Ask for another value."
            job.fail(BerthError(NetBoxReason.VALUE_TAKEN, msg))

    def _outside_populated_ranges(self, orders: Sequence[Order], places: dict[Job, Place]) -> list[Order]:
        """For check mode: fail the addresses that NetBox would refuse, and give the rest."""
        for order in orders:
            span, vrf_id, _ = places[order.job]
            if around := self.writer.utilized.ranges(span, vrf_id, populated=True):
                msg = f"NetBox would refuse {span[0]}: the range {around[0]} is populated. Ask for another address."
                order.job.fail(BerthError(Reason.REJECTED, msg))
        return [order for order in orders if order.job.result is None]

    def _anywhere(self, candidates: dict[Job, list[Record]], asked: Sequence[Order]) -> list[Order]:
        writer, orders, homeless = self.writer, [], []
        if asked and not writer.context.check:
            return []  # They go in the next round, or they might be given a place that was asked for.
        reserved = [order.span for order in asked if order.span]
        demand = Counter(parent.id for found in candidates.values() for parent in found)
        for job, found in candidates.items():
            with job.guarded():
                if order := self._order(job, _selectable(job, found), demand, reserved):
                    orders.append(order)
                else:
                    homeless.append(job)
        served = {order.job.parent.id for order in orders if order.job.parent}
        for job in homeless:
            with job.guarded():
                self._no_room(job, candidates[job], served)
        return orders

    def _order(
        self, job: Job, found: Sequence[Record], demand: Counter[int], reserved: Sequence[IPRange]
    ) -> Order | None:
        """An order in the first of these parents that has room."""
        check = self.writer.context.check
        if len(found) == 1 and not (self._must_choose(found[0]) or check or job.cramped):
            job.parent = found[0]
            return Order(job, None)
        for parent in found:
            if span := self._take(job, parent, demand[parent.id], reserved):
                job.parent = parent
                if self._must_choose(parent):
                    return Order(job, span)
                return Order(job, span if check else None, is_prediction=check)
        return None

    def _avoided(self, parent: Record) -> list[Record]:
        """What is marked utilized in a parent, and would not be skipped anyway."""
        if self.writer.kind is ADDRESS:
            return self.writer.utilized.within(parent)
        return self.writer.utilized.children(parent) if self.writer.kind is RANGE else []

    def _must_choose(self, parent: Record) -> bool:
        """Whether Berth must choose the place, because NetBox cannot be left to pick it."""
        return self.writer.kind is RANGE or bool(self._avoided(parent))

    def _take(self, job: Job, parent: Record, demand: int, reserved: Sequence[IPRange]) -> IPRange | None:
        if parent.id not in self._free:
            avoided = [record.span for record in self._avoided(parent)]
            free = parents.free(self.writer.context, self.writer.kind, parent, demand + len(reserved), avoided)
            self._free[parent.id] = [left for gap in free for left in addresses.gaps(gap, reserved)]
        places = addresses.slots(
            self._free[parent.id], job.claim.size_in(parent.span), aligned=self.writer.kind is PREFIX
        )
        spread = _SPREAD * max(0, job.races - _ORDERLY) if self._must_choose(parent) else 0
        choice = list(islice(places, 1 + spread))
        if not choice:
            return None
        span = random.choice(choice)
        self._free[parent.id] = addresses.without(self._free[parent.id], span)
        return span

    def _no_room(self, job: Job, candidates: Sequence[Record], served: set[int]) -> None:
        """A parent can look full because another run has just served this very claim, so one miss is not final."""
        avoided = [record for parent in candidates for record in self._avoided(parent)]
        avoided += [parent for parent in candidates if parent not in _selectable(job, [parent])]
        if self.writer.context.check:
            raise _exhausted(job, candidates, avoided)
        if any(parent.id in served for parent in candidates):
            return
        job.misses += 1
        if job.misses == 1:
            return
        for parent in candidates:
            if parent.id not in self._unsettled:
                self._unsettled[parent.id] = parents.is_unsettled(self.writer.table, parent)
        if job.misses >= _PATIENCE or not any(self._unsettled[parent.id] for parent in candidates):
            raise _exhausted(job, candidates, avoided)
        job.set_back()


def _selectable(job: Job, found: Sequence[Record]) -> Sequence[Record]:
    """A parent that is marked utilized serves only a claim that names it."""
    if job.claim.source and job.claim.source.selector:
        return [parent for parent in found if not utilized.is_marked(parent)]
    return found


def _same(judged: Record, whole: Record) -> bool:
    return bool(judged.row["last_updated"] == whole.row["last_updated"])


def _asked_place(job: Job, candidates: Sequence[Record]) -> Place:
    claim, value = job.claim, job.claim.value or addresses.numbered(4, 0, 0)
    if claim.source is None:
        return Place(value, None, None)
    for parent in candidates:
        if value in (parent.span if claim.kind is PREFIX else parents.usable(parent)):
            return Place(value, parent.vrf_id, parent)
    msg = f"The {claim.kind.name} {claim.kind.text(value)} is not among the usable addresses of {claim.source}."
    raise InvalidInput(msg)
