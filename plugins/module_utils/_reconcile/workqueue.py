"""When each resource of one kind is served next, during a watch. Pure: the time is passed in.

A resource is in at most one batch at a time. Batches run in lanes, so that nothing new queues behind
the backlog that the watch began with or behind routine work, and nothing at all behind a server that is timing out.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from .._core.engine.outcome import Outcome, Status
from .._core.kube.kinds import Ref
from .informer import ADDED, DELETED, ObjectMeta
from .reconciler import is_slow_to_retry

Lane = Literal["new", "backlog", "again", "slow"]
_UNSERVED: tuple[Lane, ...] = ("new", "backlog")
# How many batches a lane may run, and how old its latest must be before another starts beside it.
_INDEPENDENT = (16, 0.2)
_COMPETING = (2, 10.0)
_WAKE_EVERY = 0.5
# Waking n resources lets each rest n times this long, which bounds the load from a busy kind.
_NEARBY_COST = 0.05
_UNREADY_COST = 0.005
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
    meta: ObjectMeta
    lane: Lane
    served_at: float = -math.inf
    repeats: int = 0
    """Passes in a row that changed something, with no edit of the spec in between."""

    @property
    def not_before(self) -> float:
        """When it may be served again. One that keeps changing rests ever longer: Berth may be chasing itself."""
        if self.repeats < _FREE_REPEATS:
            return self.served_at
        doublings = min(self.repeats - _FREE_REPEATS, 10)
        return self.served_at + min(0.5 * 2.0**doublings, _LONGEST_REST)

    def has_same_spec(self, meta: ObjectMeta) -> bool:
        return self.meta.uid == meta.uid and self.meta.generation == meta.generation


class WorkQueue:
    def __init__(self, retry_after: float, *, independent: bool = False) -> None:
        self.batches: list[Batch] = []
        """Those under way."""
        self._most_batches, self._batch_gap = _INDEPENDENT if independent else _COMPETING
        self._retry_after = retry_after
        self._entries: dict[Ref, _Entry] = {}
        self._by_uid: dict[str, Ref] = {}
        self._due: dict[Ref, float] = {}
        self._busy: set[Ref] = set()
        self._unready: set[Ref] = set()
        # Whom events on related kinds have asked to wake, since that was last done.
        self._wake_namespaces: set[str] = set()
        self._wake_everywhere = False
        self._wake_unready = False
        self._woke_at = self._resynced_at = self._quiet_until = -math.inf

    def knows(self, ref: Ref) -> bool:
        return ref in self._entries or ref in self._busy

    def saw(self, event_type: str, meta: ObjectMeta, *, backlog: bool = False) -> None:
        """Take an event on one of the kind's own resources. ``backlog`` marks those of the first list."""
        ref = meta.ref
        if event_type == DELETED:
            self._drop(ref)
        elif ref in self._entries and self._entries[ref].has_same_spec(meta):
            self._wake([ref])
        else:
            self._drop(ref)
            self._entries[ref] = _Entry(meta, "backlog" if backlog else "new")
            self._by_uid[meta.uid] = ref
            self._due[ref] = -math.inf

    def _drop(self, ref: Ref) -> None:
        if entry := self._entries.pop(ref, None):
            del self._by_uid[entry.meta.uid]
            self._due.pop(ref, None)
            self._unready.discard(ref)

    def saw_related(self, event_type: str, meta: ObjectMeta) -> None:
        """Take an event on another kind. It wakes the object's owners, or else the resources that may refer to it."""
        owners = [self._by_uid[uid] for uid in meta.owners if uid in self._by_uid]
        if event_type == DELETED or not owners:
            self._wake_unready = True  # They may be waiting for just this.
        is_change_to_ours = meta.marked and event_type != ADDED
        if owners:
            self._wake(owners, rest=_WAKE_EVERY)
        elif is_change_to_ours or not meta.ref.namespace:
            self._wake_everywhere = True
        else:
            self._wake_namespaces |= {meta.ref.namespace, ""}  # Resources in no namespace can refer to any.

    def wake_all(self) -> None:
        self._wake(self._entries)

    def _wake(self, refs: Iterable[Ref], rest: float = 0.0) -> None:
        """Make these due, at least ``rest`` after their last pass. Slow ones go only by their timer."""
        for ref in refs:
            entry = self._entries[ref]
            if entry.lane != "slow":
                self._schedule(ref, max(entry.not_before, entry.served_at + rest))

    def _schedule(self, ref: Ref, moment: float) -> None:
        self._due[ref] = min(moment, self._due.get(ref, math.inf))

    def take(self, now: float, *, only_new: bool = False) -> Iterator[Batch]:
        """The batches to start now."""
        if now - self._resynced_at >= RESYNC:  # NetBox and tenant clusters send no events, and certificates age.
            self._resynced_at = now
            self.wake_all()
        self._wake_for_related(now)
        due = [ref for ref, moment in self._due.items() if moment <= now and ref not in self._busy]
        is_quiet = only_new or now < self._quiet_until
        lanes: tuple[Lane, ...] = _UNSERVED if is_quiet else get_args(Lane)
        for lane in lanes:
            if not self._has_room(lane, now):
                continue
            refs = tuple(ref for ref in due if ref not in self._busy and self._entries[ref].lane == lane)
            if refs:
                yield self._start(Batch(lane, refs, now))

    def _wake_for_related(self, now: float) -> None:
        """Wake those whom ``saw_related`` has noted. It is put off until here, so that many events cost one search."""
        is_asked = self._wake_unready or self._wake_everywhere or self._wake_namespaces
        if not is_asked or now - self._woke_at < _WAKE_EVERY:
            return
        if self._wake_everywhere:
            self._wake_many(self._entries, _NEARBY_COST)
        else:
            self._wake_many([ref for ref in self._entries if ref.namespace in self._wake_namespaces], _NEARBY_COST)
        if self._wake_unready:
            self._wake_many(self._unready, _UNREADY_COST)
        self._woke_at = now
        self._wake_unready = self._wake_everywhere = False
        self._wake_namespaces.clear()

    def _wake_many(self, refs: Collection[Ref], cost: float) -> None:
        self._wake(refs, rest=max(1.0, len(refs) * cost))

    def _has_room(self, lane: Lane, now: float) -> bool:
        starts = [batch.started for batch in self.batches if batch.lane == lane]
        if len(starts) >= self._most_batches:
            return False
        return not starts or now - max(starts) >= self._batch_gap

    def _start(self, batch: Batch) -> Batch:
        for ref in batch.refs:
            del self._due[ref]
            self._entries[ref].lane = "again"
            self._entries[ref].served_at = batch.started
        self._busy.update(batch.refs)
        self.batches.append(batch)
        return batch

    def done(self, batch: Batch, outcomes: Mapping[Ref, Outcome], now: float) -> None:
        """End a batch, and schedule its resources. One without an outcome was gone when the batch read it."""
        self.batches.remove(batch)
        self._busy.difference_update(batch.refs)
        if batch.lane == "again" and not any(outcome.changes for outcome in outcomes.values()):
            self._quiet_until = now + min(2 * (now - batch.started), _LONGEST_QUIET)
        for ref, outcome in outcomes.items():
            entry = self._entries.get(ref)
            if entry and entry.lane not in _UNSERVED:  # Otherwise it was deleted or edited during the pass.
                self._reschedule(ref, entry, outcome, now)

    def _reschedule(self, ref: Ref, entry: _Entry, outcome: Outcome, now: float) -> None:
        entry.served_at = now
        entry.lane = "slow" if is_slow_to_retry(outcome) else "again"
        entry.repeats = entry.repeats + 1 if outcome.changes else 0
        if entry.lane == "slow":
            self._due.pop(ref, None)
        elif ref in self._due:
            self._due[ref] = max(self._due[ref], entry.not_before)
        if outcome.changes:
            self._wake([ref])
        if outcome.status in (Status.WAITING, Status.FAILED):
            self._unready.add(ref)
            self._schedule(ref, now + self._retry_after)
        else:
            self._unready.discard(ref)
