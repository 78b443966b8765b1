"""A claim and its child during one pass: what is known of them, and the writes to them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ..._core import clock
from ..._core.engine.outcome import Change, Outcome, Status
from ..._core.kube import events, writes
from ..._core.kube.kinds import Obj, Ref
from ..._core.kube.settle import amend
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..allocate.job import ClaimJob
from ..allocate.progress import Progress
from ..model.records import Record
from ..spec import Claim
from . import status as resource_status
from .spec import Reader, reworded
from .status import Condition, ResourceStatus

_LONGEST_ERROR = 1500


@dataclass(eq=False)
class Pair:
    """Either object may be missing. ``problem`` is the first thing that went wrong, and ends the work on NetBox."""

    context: Context
    reader: Reader
    namespace: str
    name: str
    claim: Obj | None = None
    child: Obj | None = None
    asked: Claim | None = None
    """What the claim asks for."""
    progress: Progress | None = None
    """How far the allocator came with its record."""
    problem: Outcome | None = None
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def claim_ref(self) -> Ref:
        return self.reader.family.claim.ref(self.namespace, self.name)

    @property
    def child_ref(self) -> Ref:
        return self.reader.family.child.ref(self.namespace, self.name)

    @property
    def record(self) -> Record | None:
        """The record that NetBox has shown to be the pair's in this pass."""
        return self.progress.record if self.progress else None

    @property
    def has_created(self) -> bool:
        """Whether this pass may have created a record."""
        return self.progress is not None and self.progress.created

    @property
    def is_locked_out(self) -> bool:
        return self.problem is not None and self.problem.reason == Reason.LOCK_TIMEOUT

    def fail(self, problem: Outcome) -> None:
        """The text goes into conditions, so it holds no secret."""
        msg = self.context.secrets.scrub(reworded(problem.msg))[:_LONGEST_ERROR]
        self.problem = self.problem or Outcome(problem.status, problem.reason, msg, traceback=problem.traceback)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.fail(Outcome.of(error))

    def take(self, job: ClaimJob) -> None:
        """Note what the allocator did."""
        self.progress, outcome = job.progress, job.result
        self.changes += outcome.changes
        self.warnings += outcome.warnings
        if outcome.reason == Reason.LOCK_TIMEOUT:
            self.fail(replace(outcome, status=Status.WAITING))
        elif outcome.status in (Status.FAILED, Status.WAITING):
            self.fail(outcome)

    def write(self, ref: Ref, plan: Callable[[Any], Sequence[KubeWrite]]) -> bool:
        """Send the writes for one of the two objects, and say whether there were any."""
        slot = "claim" if ref == self.claim_ref else "child"
        obj, outcome = amend(self.context, ref, getattr(self, slot), plan)
        setattr(self, slot, obj)
        self.changes += outcome.changes
        if outcome.status != Status.READY:
            self.fail(outcome)
        return bool(outcome.changes)

    def unfinalize(self, ref: Ref, finalizer: str) -> None:
        obj = self.claim if ref == self.claim_ref else self.child
        if obj:
            self.write(ref, lambda live: writes.set_finalizer(ref, live, finalizer, present=False))

    def report(self, ref: Ref, served: Obj, status: ResourceStatus) -> bool:
        """Write the status for the generation that was served, and an Event for each condition that changes."""
        news: list[Condition] = []

        def plan(obj: Obj) -> list[KubeWrite]:
            news.clear()
            if obj["metadata"].get("generation") != served["metadata"].get("generation"):
                return []
            conditions, news[:] = resource_status.merged(obj, status.conditions, clock.now())
            return writes.set_status(ref, obj, status.fields | {"conditions": conditions})

        if written := self.write(ref, plan):
            for new in news:
                warning = not new.holds and new.reason != "DeletionInProgress"
                events.emit(self.context, ref.kind, served, new.reason, new.message, warning=warning)
        return written

    def report_problem(self, ref: Ref, served: Obj, status: ResourceStatus) -> None:
        """Like ``report``, with netbox-operator's Event for a Lease that was not got."""
        problem = self.problem if self.is_locked_out else None
        if self.report(ref, served, status) and problem:
            events.emit(self.context, ref.kind, served, "FailedToLockParentPrefix", problem.msg, warning=True)

    def outcome(self, *, absent: bool = False) -> Outcome:
        result = self.problem or (Outcome.absent() if absent else Outcome.ready())
        return result.after(self.changes).warn(*self.warnings)


def each(pairs: Sequence[Pair], work: Callable[[Pair], object]) -> None:
    """Side by side. An error is that pair's problem, and stops no other."""

    def guarded(pair: Pair) -> None:
        with pair.guarded():
            work(pair)

    if pairs:
        pairs[0].context.map(guarded, pairs)
