"""When each resource of one kind is served next, during a watch. Pure: the time is passed in.

A resource is in at most one batch at a time. Batches run in lanes, so that nothing new queues behind
the backlog that the watch began with or behind routine work, and nothing at all behind a server that is timing out.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from .._core.engine.outcome import Outcome, Status
from .._core.kube.kinds import Ref
from .feed import Sighting
from .passes import is_stalled

Lane = Literal["new", "backlog", "again", "stalled"]
_UNSERVED: tuple[Lane, ...] = ("new", "backlog")
# How many batches a lane may run, and how old its latest must be before another starts beside it.
_INDEPENDENT = (16, 0.2)
_COMPETING = (2, 10.0)
_WAKE_EVERY = 0.5
# Waking n resources lets each rest n times this long, which bounds the load from a busy kind.
_NEARBY_COST = 0.05
_TROUBLED_COST = 0.005
_LONGEST_QUIET = 10.0  # A pass that found nothing to do is followed by twice its time for new work alone.
_FREE_REPEATS = 3
_LONGEST_REST = 60.0
RESYNC = 300.0


@dataclass(frozen=True, eq=False)
class Batch:
    lane: Lane
    refs: tuple[Ref, ...]
    started: float


@dataclass(slots=True)
class _Entry:
    seen: Sighting
    lane: Lane
    served: float = -math.inf
    repeats: int = 0
    """Passes in a row that changed something, with no edit of the spec in between."""

    @property
    def rested(self) -> float:
        """A resource that never settles is served ever less often, so that Berth cannot chase its own writes."""
        extra = min(self.repeats - _FREE_REPEATS, 10)
        return self.served + (min(0.5 * 2.0**extra, _LONGEST_REST) if extra >= 0 else 0.0)


class Agenda:
    def __init__(self, retry_after: float, *, independent: bool = False) -> None:
        self._width, self._patience = _INDEPENDENT if independent else _COMPETING
        self._retry_after = retry_after
        self._entries: dict[Ref, _Entry] = {}
        self._by_uid: dict[str, Ref] = {}
        self._due: dict[Ref, float] = {}
        self._troubled: set[Ref] = set()
        self._busy: set[Ref] = set()
        self._stirred: set[str | None] = set()
        self._wake_troubled = False
        self._woke = self._resynced = self._quiet_until = -math.inf
        self.batches: list[Batch] = []

    def holds(self, ref: Ref) -> bool:
        return ref in self._entries or ref in self._busy

    def saw(self, change: str, seen: Sighting, *, backlog: bool = False) -> None:
        """An event on one of the kind's own resources. ``backlog`` marks those of the first list."""
        ref, entry = seen.ref, self._entries.get(seen.ref)
        if entry and change != "DELETED" and (entry.seen.uid, entry.seen.generation) == (seen.uid, seen.generation):
            self._wake([ref])
            return
        if entry:
            del self._entries[ref], self._by_uid[entry.seen.uid]
            self._due.pop(ref, None)
            self._troubled.discard(ref)
        if change != "DELETED":
            self._entries[ref] = _Entry(seen, "backlog" if backlog else "new")
            self._by_uid[seen.uid], self._due[ref] = ref, -math.inf

    def saw_related(self, change: str, seen: Sighting) -> None:
        """An event on another kind. It wakes the object's owners, or else the resources that may refer to it."""
        owners = [self._by_uid[uid] for uid in seen.owners if uid in self._by_uid]
        self._wake(owners, rest=_WAKE_EVERY)
        self._wake_troubled |= not owners or change == "DELETED"
        if not owners:
            anywhere = not seen.ref.namespace or (seen.marked and change != "ADDED")
            self._stirred |= {None} if anywhere else {seen.ref.namespace, ""}

    def wake_all(self) -> None:
        self._wake(self._entries)

    def _wake(self, refs: Iterable[Ref], rest: float = 0.0) -> None:
        for ref in refs:
            entry = self._entries[ref]
            if entry.lane != "stalled":
                self._schedule(ref, max(entry.rested, entry.served + rest))

    def _schedule(self, ref: Ref, moment: float) -> None:
        self._due[ref] = min(moment, self._due.get(ref, math.inf))

    def _wake_many(self, now: float) -> None:
        if now - self._resynced >= RESYNC:  # NetBox and tenant clusters send no events, and certificates age.
            self._resynced = now
            self.wake_all()
        if now - self._woke < _WAKE_EVERY or not (self._wake_troubled or self._stirred):
            return
        everywhere = None in self._stirred
        nearby = [ref for ref in self._entries if everywhere or ref.namespace in self._stirred]
        for refs, cost in ((nearby, _NEARBY_COST), (self._troubled if self._wake_troubled else (), _TROUBLED_COST)):
            self._wake(refs, rest=max(1.0, len(refs) * cost))
        self._woke, self._wake_troubled, self._stirred = now, False, set()

    def take(self, now: float, *, only_new: bool = False) -> Iterator[Batch]:
        """The batches to start now."""
        self._wake_many(now)
        due = [ref for ref, moment in self._due.items() if moment <= now and ref not in self._busy]
        lanes: tuple[Lane, ...] = _UNSERVED if only_new or now < self._quiet_until else get_args(Lane)
        for lane in lanes:
            running = [batch.started for batch in self.batches if batch.lane == lane]
            if len(running) >= self._width or now - max(running, default=-math.inf) < self._patience:
                continue
            if refs := tuple(ref for ref in due if ref not in self._busy and self._entries[ref].lane == lane):
                for ref in refs:
                    del self._due[ref]
                    self._entries[ref].lane, self._entries[ref].served = "again", now
                self._busy.update(refs)
                self.batches.append(batch := Batch(lane, refs, now))
                yield batch

    def done(self, batch: Batch, outcomes: Mapping[Ref, Outcome], now: float) -> None:
        """A resource without an outcome was gone when the batch read it."""
        self.batches.remove(batch)
        self._busy.difference_update(batch.refs)
        if batch.lane == "again" and not any(outcome.changes for outcome in outcomes.values()):
            self._quiet_until = now + min(2 * (now - batch.started), _LONGEST_QUIET)
        for ref, outcome in outcomes.items():
            entry = self._entries.get(ref)
            if entry is None or entry.lane in _UNSERVED:
                continue
            entry.served, entry.lane = now, "stalled" if is_stalled(outcome) else "again"
            entry.repeats = entry.repeats + 1 if outcome.changes else 0
            if entry.lane == "stalled":
                self._due.pop(ref, None)
            elif ref in self._due:
                self._due[ref] = max(self._due[ref], entry.rested)
            if outcome.changes:
                self._wake([ref])
            if outcome.status in (Status.WAITING, Status.FAILED):
                self._troubled.add(ref)
                self._schedule(ref, now + self._retry_after)
            else:
                self._troubled.discard(ref)
