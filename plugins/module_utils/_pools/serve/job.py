"""How a pool or a claim keeps its account across the rounds."""

from __future__ import annotations

from ..._core.engine.job import Budget, Job
from ..._core.engine.outcome import Change, Outcome, Status
from ..._core.errors import BerthError
from ..._core.reasons import Reason
from ..cluster.client import IpamWrite

_ROUNDS = 40


class IpamJob(Job):
    """Its server is an ``IpamClient``. Many runs share one pool, so it starts over more often than other items."""

    budget = Budget(setbacks=_ROUNDS, lost_replies=5, stalls=_ROUNDS)

    @property
    def changes(self) -> list[Change]:
        """What its answered writes came to. Without any, one whose reply was lost counts, unless the item failed."""
        if changes := self._net_changes():
            return changes
        if self.outcome is None or self.outcome.status == Status.FAILED:
            return []
        return [sent.change for sent in self.sent if sent.doubt][-1:]

    def _net_changes(self) -> list[Change]:
        """The first and last state of each object, and of its status. One that came and went is no change."""
        net: dict[tuple[str, bool], Change] = {}
        for sent in self.sent:
            if sent.doubt:
                continue
            is_status = isinstance(sent.write, IpamWrite) and sent.write.write.verb == "status"
            key = sent.change.title, is_status
            first = net.get(key, sent.change)
            net[key] = Change(first.title, first.before, sent.change.after if sent.answer else None)
        return [change for change in net.values() if change.before or change.after]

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
