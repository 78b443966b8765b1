"""How a pool or a claim keeps its account across the rounds."""

from __future__ import annotations

from typing import Any

from ..._core.engine.job import Budget, Job
from ..._core.engine.outcome import Change, Outcome, Status
from ..._core.engine.plan import Write
from ..._core.errors import BerthError
from ..._core.reasons import Reason
from ..cluster.client import IpamWrite

_ROUNDS = 40


class IpamJob(Job):
    """Its server is an ``IpamClient``. Many runs share one pool, so it starts over more often than other items."""

    budget = Budget(setbacks=_ROUNDS, lost_replies=5, stalls=_ROUNDS)

    def __init__(self, title: str, server: Any) -> None:
        super().__init__(title, server)
        self._net: dict[tuple[str, bool], Change] = {}
        self._replaced: list[Change] = []
        """The removals of objects that were then made anew. As one update, a saved plan would allow neither write."""

    def note_write(self, write: Write, change: Change, answer: Any) -> None:
        """Keep only the first and last state of each object, and of its status. Whole writes would fill the memory."""
        is_status = isinstance(write, IpamWrite) and write.write.verb == "status"
        key = change.title, is_status
        earlier = self._net.get(key)
        was_removed = earlier is not None and earlier.before is not None and earlier.after is None
        if was_removed and change.before is None:
            self._replaced.append(self._net.pop(key))
        first = self._net.get(key, change)
        self._net[key] = Change(first.title, first.before, change.after if answer else None)

    @property
    def changes(self) -> list[Change]:
        """What its answered writes came to. Without any, one whose reply was lost counts, unless the item failed."""
        if changes := [change for change in (*self._replaced, *self._net.values()) if change.before or change.after]:
            return changes
        if self.outcome is None or self.outcome.status == Status.FAILED:
            return []
        return [sent.change for sent in self.sent if sent.doubt][-1:]

    @property
    def result(self) -> Outcome:
        """The planners' warnings are about its writes, so they are reported only if it made any."""
        outcome = self.outcome
        if outcome is None or self.setbacks >= self.budget.setbacks:
            outcome = Outcome.of(self.contended())
        if changes := self.changes:
            return outcome.after(changes).warn(*self.warnings)
        return outcome

    def contended(self) -> BerthError:
        msg = f"Other writers kept changing the same objects for {_ROUNDS} rounds. Run again."
        return BerthError(Reason.CONTENDED, msg)
