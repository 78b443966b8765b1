"""Carry out plans, round after round, until each has an outcome.

A plan is a pure generator over one round's view. It yields a step and is sent the object that came
of it. It returns an outcome, or None to be made anew from the next view. A conflict or a lost reply
also ends it for the round, so no write is ever repeated blindly.
"""

from __future__ import annotations

import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ..._core.engine.outcome import Change, Outcome, Status
from ..._core.errors import RequestFailed
from ..._core.http.retry import back_off
from ..._core.kube.kinds import Obj
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..cluster.client import Store

T = TypeVar("T")
Writes = Generator[KubeWrite, Obj | None, T]
Plan = Writes[Outcome | None]
_ROUNDS = 40
_FAULTS = 5


@dataclass(eq=False)
class Job:
    """One item across the rounds."""

    outcome: Outcome | None = None
    warnings: list[str] = field(default_factory=list)
    """About its writes, so they are reported only if it made any."""
    _changes: dict[tuple[str, bool], Change] = field(default_factory=dict)
    _unanswered: Change | None = None
    _faults: int = 0

    @property
    def changes(self) -> list[Change]:
        """Each object's first and last state. A write whose reply was lost counts, unless the item failed."""
        made = [change for change in self._changes.values() if change.before or change.after]
        served = self.outcome is not None and self.outcome.status != Status.FAILED
        return made or ([self._unanswered] if self._unanswered and served else [])

    @property
    def result(self) -> Outcome:
        msg = f"Other writers kept changing the same objects for {_ROUNDS} rounds. Run again."
        outcome = (self.outcome or Outcome(Status.FAILED, Reason.CONTENDED, msg)).after(self.changes)
        return outcome.warn(*self.warnings) if outcome.changes else outcome

    def advance(self, plan: Plan, answer: Obj | None = None) -> KubeWrite | None:
        try:
            return plan.send(answer)
        except StopIteration as end:
            self.outcome = end.value
        except Exception as error:
            self.outcome = Outcome.of(error)
        return None

    def carry_out(self, store: Store, plan: Plan, step: KubeWrite | None) -> None:
        while step:
            try:
                change = step.describe()
                answer = store.apply(step)
            except Exception as error:
                self._stumble(step, error)
                return
            key = (str(step.ref), step.verb == "status")
            after = change.after if answer else None
            self._changes[key] = Change(change.title, self._changes.get(key, change).before, after)
            step = self.advance(plan, answer)

    def _stumble(self, step: KubeWrite, error: Exception) -> None:
        if isinstance(error, RequestFailed) and error.uncertain:
            self._unanswered = step.describe()
            self._faults += 1
        if not (isinstance(error, RequestFailed) and error.stale) or self._faults >= _FAULTS:
            self.outcome = Outcome.of(error)


Started = tuple[Job, Plan, KubeWrite]


def start(plans: Iterable[tuple[Job, Plan]]) -> list[Started]:
    """Run each plan up to its first write, in order: that is where slots are handed out."""
    return [(job, plan, step) for job, plan in plans if (step := job.advance(plan))]


def finish(store: Store, started: Sequence[Started]) -> None:
    store.context.map(lambda work: work[0].carry_out(store, work[1], work[2]), started)


def rounds(store: Store) -> Iterator[int]:
    """Undisturbed work takes up to three rounds; only later ones pause first."""
    for number in range(_ROUNDS):
        if number >= 3 and not store.context.check:
            time.sleep(back_off((number - 3) // 2))
        yield number


def applied(steps: Iterable[KubeWrite], obj: Obj | None = None) -> Writes[Obj]:
    """The object after these steps, of which there may be none. Empty if it is gone."""
    for step in steps:
        obj = yield step
    return obj or {}
