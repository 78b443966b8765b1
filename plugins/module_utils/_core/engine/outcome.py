"""What became of one item."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from ..errors import Bug, Waiting, as_failure
from ..reasons import Reason


class Status(StrEnum):
    READY = "ready"
    WAITING = "waiting"
    ABSENT = "absent"
    FAILED = "failed"


@dataclass(frozen=True)
class Change:
    """One write, made or planned, as ``--diff`` shows it. It holds no secret; None means "no object"."""

    title: str
    before: Mapping[str, Any] | None
    after: Mapping[str, Any] | None
    is_interim: bool = field(default=False, compare=False)
    """It only makes sure of, or takes back, a value that no claim has been told. No plan can foresee such writes."""

    def starts_like(self, other: Change) -> bool:
        """Whether both find the same object in the same state."""
        return (self.title, self.before) == (other.title, other.before)

    @property
    def summary(self) -> str:
        """For the trace. It names the fields that change, and never their values."""
        if self.before is None:
            return f"create {self.title}"
        if self.after is None:
            return f"delete {self.title}"
        return f"update {self.title} ({', '.join(_differing(self.before, self.after))})"


def _differing(before: Mapping[str, Any], after: Mapping[str, Any], above: str = "") -> Iterator[str]:
    for key in dict.fromkeys((*before, *after)):
        old, new = before.get(key), after.get(key)
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            yield from _differing(old, new, f"{above}{key}.")
        elif old != new:
            yield f"{above}{key}"


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: StrEnum
    msg: str = ""
    values: Mapping[str, Any] = field(default_factory=dict)
    changes: tuple[Change, ...] = ()
    warnings: tuple[str, ...] = ()
    traceback: str = ""
    """Where a bug of Berth's own struck."""

    @classmethod
    def ready(cls, **values: Any) -> Outcome:
        return cls(Status.READY, Reason.READY, values=values)

    @classmethod
    def absent(cls, **values: Any) -> Outcome:
        return cls(Status.ABSENT, Reason.ABSENT, values=values)

    @classmethod
    def of(cls, error: Exception, **values: Any) -> Outcome:
        failure = as_failure(error)
        status = Status.WAITING if isinstance(failure, Waiting) else Status.FAILED
        traceback = failure.traceback if isinstance(failure, Bug) else ""
        return cls(status, failure.reason, failure.msg, values, traceback=traceback)

    @property
    def summary(self) -> str:
        """For the trace."""
        if self.reason.lower() == self.status:
            return str(self.status)
        return f"{self.status} ({self.reason}) {self.msg}".strip()

    def after(self, changes: Iterable[Change]) -> Outcome:
        """This outcome, preceded by these changes."""
        earlier = tuple(changes)
        return replace(self, changes=(*earlier, *self.changes)) if earlier else self

    def then(self, write: Outcome) -> Outcome:
        """This outcome, followed by a write's changes. A write that did not succeed takes its place."""
        return replace(self if write.status == Status.READY else write, changes=(*self.changes, *write.changes))

    def warn(self, *warnings: str) -> Outcome:
        return replace(self, warnings=tuple(dict.fromkeys((*self.warnings, *warnings)))) if warnings else self
