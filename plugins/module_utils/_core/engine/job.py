"""One item's account across the rounds: its writes, its warnings, its setbacks and at last its outcome."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..errors import BerthError, RequestFailed
from ..reasons import Reason
from .outcome import Change, Outcome
from .plan import Write


@dataclass(frozen=True)
class Budget:
    """How often an item starts over before it fails."""

    setbacks: int = 10
    """Conflicts, lost races and lost replies together."""
    lost_replies: int = 4
    stalls: int = 30
    """Rounds that bring it no further, those in which it only waits for a rival included."""


@dataclass(frozen=True, eq=False)
class Sent:
    """A write that was made, predicted, or left without a clear answer."""

    write: Write
    change: Change
    doubt: RequestFailed | None = None
    """Why it is not known whether the server made it."""


class Job:
    """``title`` names the item in the trace. ``server`` is what its steps are given."""

    budget = Budget()

    def __init__(self, title: str, server: Any) -> None:
        self.title = title
        self.server = server
        self.outcome: Outcome | None = None
        """How its last plan ended. Until it is set, the item is planned in every round."""
        self.sent: list[Sent] = []
        self.warnings: list[str] = []
        self.setbacks = 0
        self.lost_replies = 0
        self.stalls = 0
        self.is_stalled = False
        self.stopped_at: Write | None = None
        """The write whose conflict or lost reply ended its last plan."""

    @property
    def changes(self) -> list[Change]:
        """What ``--diff`` shows. A capability may sum its writes up in another way."""
        return [sent.change for sent in self.sent]

    @property
    def result(self) -> Outcome:
        outcome = self.outcome or Outcome.of(self.contended())
        return outcome.after(self.changes).warn(*self.warnings)

    def contended(self) -> BerthError:
        """The failure of an item that is still unfinished after the last round."""
        return BerthError(Reason.CONTENDED, f"Other writers kept getting in the way of {self.title}. Run again.")

    def fail(self, error: Exception) -> None:
        self.outcome = Outcome.of(error)

    def stall(self) -> None:
        self.stalls += 1
        self.is_stalled = True

    def starts_over(self, write: Write, error: RequestFailed) -> bool:
        """Whether the item is read and planned anew after this failure. If not, its planner gets the error."""
        return error.stale

    def set_back(self) -> bool:
        """Count a conflict or a lost reply. Returns whether the item may start over."""
        self.setbacks += 1
        self.stall()
        return self.setbacks < self.budget.setbacks

    def note_write(self, write: Write, change: Change, answer: Any) -> None:
        """Keep a write that was made or predicted."""
        self.sent.append(Sent(write, change))

    def note_lost_reply(self, write: Write, change: Change, error: RequestFailed) -> None:
        """The write counts as a change from now on, unless ``check_repeat`` shows that it was not made."""
        self.sent.append(Sent(write, change, doubt=error))
        self.lost_replies += 1

    def check_repeat(self, change: Change) -> None:
        """The lost-reply rule, applied before each write.

        A write without a clear answer is never sent again blindly. If the next plan, made from a new read, asks for
        it again, the server had not made it. Raises its error once that has happened too often.
        """
        for sent in self.sent:
            if sent.doubt and sent.change.starts_like(change):
                self.sent.remove(sent)
                if self.lost_replies >= self.budget.lost_replies:
                    raise sent.doubt
                return
