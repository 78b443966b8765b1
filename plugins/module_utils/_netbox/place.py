"""Find a parent for each claim that has no record and, where Berth must choose, a place in it."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from .._core.errors import BerthError, InvalidInput
from .._core.outcome import Outcome
from . import parents, plan, space
from .confirm import Place, occupants
from .job import Job
from .kinds import ADDRESS, PREFIX, RANGE
from .records import Record
from .space import Span
from .writer import Writer

_PATIENCE = 7  # Looks at a full parent while other runs' records in it are still unsettled.
_ORDERLY = 4  # For this many lost races a range keeps to the lowest place, so that a few rivals leave no gaps.
_SPREAD = 16  # After each further one it picks among this many more places, so that a crowd parts ways.


@dataclass(frozen=True)
class Order:
    """A record to create. Without a ``span`` NetBox picks the place, under its lock."""

    job: Job
    span: Span | None


def _exhausted(job: Job, candidates: Sequence[Record]) -> BerthError:
    claim = job.claim
    wanted = {ADDRESS: "free address", PREFIX: f"free /{claim.length}", RANGE: f"run of {claim.size} free addresses"}
    if claim.source and claim.source.selector:
        where = f"No prefix that matches {claim.source} has a"
    else:
        size = candidates[0].span.size if claim.kind is PREFIX else parents.usable(candidates[0]).size
        where = f"{candidates[0]}, with a size of {size} addresses, has no"
    return BerthError("Exhausted", f"{where} {wanted[claim.kind]} left. Release claims, or use another parent.")


class Placer:
    """Serves one round: what it knows of free room is out of date after that."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self._free: dict[int, list[Span]] = {}
        self._unsettled: dict[int, bool] = {}

    def place(self, jobs: Sequence[Job]) -> list[Order]:
        candidates: dict[Job, list[Record]] = {}
        self.writer.parents.load(job.claim for job in jobs)
        for job in jobs:
            with job.guarded():
                try:
                    candidates[job] = self.writer.parents.of(job.claim)
                except parents.ParentMissing as error:
                    self._without_parent(job, error)
        asked = self._asked({job: found for job, found in candidates.items() if job.claim.value})
        return asked + self._anywhere({job: found for job, found in candidates.items() if not job.claim.value}, asked)

    def _without_parent(self, job: Job, error: BerthError) -> None:
        if not self.writer.context.check:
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
        orders, adopted = [], []
        for job, found in zip(places, occupants(self.writer, list(places.values())), strict=True):
            decision = plan.adoption(job.claim, found)
            if any(record.kind is job.claim.kind and plan.is_keyed(job.claim, record) for record in found):
                job.set_back()  # Another run of this claim was quicker.
            elif decision.error:
                job.fail(decision.error)
            elif decision.record:
                adopted.append((job, decision.record))
            else:
                orders.append(Order(job, job.claim.value))
        whole = {r.id: r for r in self.writer.table.among("id", (str(record.id) for _, record in adopted), {})}
        self.writer.keep([(job, whole[r.id]) for job, r in adopted if r.id in whole and _same(r, whole[r.id])])
        return orders

    def _anywhere(self, candidates: dict[Job, list[Record]], asked: Sequence[Order]) -> list[Order]:
        writer, orders, homeless = self.writer, [], []
        if asked and not writer.context.check:
            return []  # They go in the next round, or they might be given a place that was asked for.
        reserved = [order.span for order in asked if order.span]
        demand = Counter(parent.id for found in candidates.values() for parent in found)
        for job, found in candidates.items():
            if len(found) == 1 and not (writer.kind is RANGE or writer.context.check or job.cramped):
                job.parent = found[0]
                orders.append(Order(job, None))
                continue
            with job.guarded():
                for parent in found:
                    if span := self._take(job, parent, demand[parent.id], reserved):
                        job.parent = parent
                        orders.append(Order(job, span if writer.kind is RANGE or writer.context.check else None))
                        break
                else:
                    homeless.append(job)
        served = {order.job.parent.id for order in orders if order.job.parent}
        for job in homeless:
            with job.guarded():
                self._no_room(job, candidates[job], served)
        return orders

    def _take(self, job: Job, parent: Record, demand: int, reserved: Sequence[Span]) -> Span | None:
        if parent.id not in self._free:
            free = parents.free(self.writer.context, self.writer.kind, parent, demand + len(reserved))
            self._free[parent.id] = [left for gap in free for left in space.gaps(gap, reserved)]
        places = space.slots(self._free[parent.id], job.claim.size_in(parent.span), aligned=self.writer.kind is PREFIX)
        spread = _SPREAD * max(0, job.races - _ORDERLY) if self.writer.kind is RANGE else 0
        choice = list(islice(places, 1 + spread))
        if not choice:
            return None
        span = random.choice(choice)
        self._free[parent.id] = space.without(self._free[parent.id], span)
        return span

    def _no_room(self, job: Job, candidates: Sequence[Record], served: set[int]) -> None:
        """A parent can look full because another run has just served this very claim, so one miss is not final."""
        if self.writer.context.check:
            raise _exhausted(job, candidates)
        if any(parent.id in served for parent in candidates):
            return
        job.misses += 1
        if job.misses == 1:
            return
        for parent in candidates:
            if parent.id not in self._unsettled:
                self._unsettled[parent.id] = parents.is_unsettled(self.writer.table, parent)
        if job.misses >= _PATIENCE or not any(self._unsettled[parent.id] for parent in candidates):
            raise _exhausted(job, candidates)
        job.set_back()


def _same(judged: Record, whole: Record) -> bool:
    return bool(judged.row["last_updated"] == whole.row["last_updated"])


def _asked_place(job: Job, candidates: Sequence[Record]) -> Place:
    claim, value = job.claim, job.claim.value or Span(4, 0, 0)
    if claim.source is None:
        return Place(value, None, None)
    for parent in candidates:
        if (parent.span if claim.kind is PREFIX else parents.usable(parent)).holds(value):
            return Place(value, parent.vrf_id, parent)
    msg = f"The {claim.kind.name} {claim.kind.text(value)} is not among the usable addresses of {claim.source}."
    raise InvalidInput(msg)
