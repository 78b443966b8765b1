"""One item's account of a run that spans two systems and may have to start over."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from .._core.engine.outcome import Change, Outcome
from .._core.errors import BerthError, RequestFailed
from .._core.http.retry import back_off
from .entry import Entry
from .spec import Spec
from .target.budget import Budget

_TRIES = 8
_TRIES_WITHOUT_ANSWER = 3


class Again(Exception):
    """What was read is out of date. ``cause`` is reported if that keeps happening."""

    def __init__(self, cause: BerthError) -> None:
        super().__init__(cause.msg)
        self.cause = cause


class Reported(Exception):
    """A bug that has become an outcome already, and keeps its traceback that way."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.msg)
        self.outcome = outcome


@dataclass
class Journal:
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    budget: Budget = field(default_factory=Budget)

    @classmethod
    def begin(cls, spec: Spec, entries: Iterable[Entry]) -> Journal:
        namespaces = set(spec.namespaces).union(*(entry.namespaces for entry in entries))
        return cls(budget=Budget(len(namespaces)))

    def run(self, attempt: Callable[[], Outcome], reread: Callable[[], None], **values: object) -> Outcome:
        """The outcome of the first attempt that gets through, with all that was changed on the way."""
        try:
            outcome = _repeat(attempt, reread)
        except Reported as bug:
            outcome = replace(bug.outcome, values=values)
        except Exception as error:
            outcome = Outcome.of(error, **values)
        return outcome.after(self.changes).warn(*self.warnings)


def _repeat(attempt: Callable[[], Outcome], reread: Callable[[], None]) -> Outcome:
    tries = unanswered = 0
    while True:
        try:
            return attempt()
        except Again as again:
            tries += 1
            unanswered += isinstance(again.cause, RequestFailed) and again.cause.uncertain
            if tries == _TRIES or unanswered == _TRIES_WITHOUT_ANSWER:
                raise again.cause from None
        time.sleep(back_off(tries - 1))
        reread()
