"""What became of one item."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..errors import Bug, Waiting, as_failure

Status = Literal["ready", "waiting", "absent", "failed"]


@dataclass(frozen=True)
class Change:
    """One write, made or planned, as ``--diff`` shows it. It holds no secret; None means "no object"."""

    title: str
    before: Mapping[str, Any] | None
    after: Mapping[str, Any] | None


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str
    msg: str = ""
    values: Mapping[str, Any] = field(default_factory=dict)
    changes: tuple[Change, ...] = ()
    warnings: tuple[str, ...] = ()
    traceback: str = ""
    """Where a bug of Berth's own struck."""

    @classmethod
    def ready(cls, **values: Any) -> Outcome:
        return cls("ready", "Ready", values=values)

    @classmethod
    def absent(cls, **values: Any) -> Outcome:
        return cls("absent", "Absent", values=values)

    @classmethod
    def of(cls, error: Exception, **values: Any) -> Outcome:
        failure = as_failure(error)
        status: Status = "waiting" if isinstance(failure, Waiting) else "failed"
        traceback = failure.traceback if isinstance(failure, Bug) else ""
        return cls(status, failure.reason, failure.msg, values, traceback=traceback)

    def after(self, changes: Iterable[Change]) -> Outcome:
        """This outcome, preceded by these changes."""
        return replace(self, changes=(*changes, *self.changes))

    def then(self, write: Outcome) -> Outcome:
        """This outcome, followed by a write's changes. A write that did not succeed takes its place."""
        return replace(self if write.status == "ready" else write, changes=(*self.changes, *write.changes))

    def warn(self, *warnings: str) -> Outcome:
        return replace(self, warnings=tuple(dict.fromkeys((*self.warnings, *warnings))))
