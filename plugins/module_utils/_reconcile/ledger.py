"""What became of the resources, in a size that does not grow with a run's length."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace

from .._core.engine.outcome import Change, Outcome, Status
from .._core.errors import BerthError, Bug
from .._core.kube.kinds import Ref
from .._core.reasons import Reason
from .._core.task import report
from .._core.task.context import Context
from .._core.task.report import Result
from .survey import Skipped, Survey

NAMED = 200
_DIFFS = 500
_WARNINGS = 50
_WRITES = 5
_BUGS = 10
_MESSAGE = 1000
_COLUMNS = (*(status.value for status in Status), "changed")


@dataclass(frozen=True, slots=True)
class Line:
    """A resource's latest outcome, with the first writes of the whole run."""

    status: Status
    reason: str
    msg: str
    writes: tuple[str, ...]
    usage: Mapping[str, int] | None


def _described(change: Change) -> str:
    return f"{'create' if change.before is None else 'delete' if change.after is None else 'update'} {change.title}"


class Ledger:
    """Safe to share between threads."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.RLock()
        self._lines: dict[Ref, Line] = {}
        self._departed: list[tuple[Ref, Line]] = []
        self._past: dict[str, Counter[str]] = defaultdict(Counter)
        self._problems: dict[tuple[str, str | None], BerthError] = {}
        self._changes: list[Change] = []
        self._warnings: dict[str, None] = {}
        self._bugs: dict[str, str] = {}  # By traceback.
        self.skipped: tuple[Skipped, ...] = ()

    def surveyed(self, survey: Survey) -> None:
        with self._lock:
            self.skipped = survey.skipped
            for target in survey.targets:
                self._past.setdefault(target.kind.name, Counter())

    def record(self, ref: Ref, outcome: Outcome) -> None:
        with self._lock:
            earlier = self._lines[ref].writes if ref in self._lines else ()
            writes = tuple(dict.fromkeys((*earlier, *map(_described, outcome.changes))))[:_WRITES]
            msg = outcome.msg and self._context.secrets.scrub(outcome.msg)[:_MESSAGE]
            self._lines[ref] = Line(outcome.status, outcome.reason, msg, writes, outcome.values.get("counts"))
            self.warn(*outcome.warnings)
            if outcome.traceback:
                self._keep_bug(outcome.traceback, f"{ref}: {msg}")
            if self._context.mode.diff:
                self._changes += outcome.changes
                if len(self._changes) > _DIFFS:
                    del self._changes[_DIFFS:]
                    self.warn(f"The diff shows the first {_DIFFS} changes. Narrow the run to see others.")

    def forget(self, ref: Ref) -> None:
        """The resource is gone. From now on it is a number, and no longer a failure."""
        with self._lock:
            if line := self._lines.pop(ref, None):
                self._past[ref.kind.name].update(absent=1, changed=bool(line.writes))
                if line.writes and len(self._departed) < NAMED:
                    self._departed.append((ref, replace(line, status=Status.ABSENT, reason=Reason.ABSENT, msg="")))

    def listed(self, kind: str, namespace: str | None, error: BerthError | None) -> None:
        """Note whether the latest try to read a kind worked."""
        with self._lock:
            if isinstance(error, Bug):
                self._keep_bug(error.traceback, f"{kind}: {error.msg}")
            if error:
                self._problems[kind, namespace] = error
            else:
                self._problems.pop((kind, namespace), None)

    def note_bug(self, bug: Bug) -> None:
        """A bug outside any resource's pass."""
        with self._lock:
            self._keep_bug(bug.traceback, bug.msg)

    def _keep_bug(self, traceback: str, line: str) -> None:
        """A bug fails the run even if a later pass gets past it, or nobody would ever hear of it."""
        if len(self._bugs) < _BUGS:
            self._bugs.setdefault(traceback, line)

    def warn(self, *warnings: str) -> None:
        with self._lock:
            for warning in warnings:
                if len(self._warnings) < _WARNINGS:
                    self._warnings[self._context.secrets.scrub(warning)[:_MESSAGE]] = None

    def counts(self) -> dict[str, dict[str, int]]:
        with self._lock:
            totals = defaultdict(Counter, {kind: past.copy() for kind, past in self._past.items()})
            for ref, line in self._lines.items():
                totals[ref.kind.name][str(line.status)] += 1
                totals[ref.kind.name]["changed"] += bool(line.writes)
        return {kind: {column: int(total[column]) for column in _COLUMNS} for kind, total in totals.items()}

    def usage(self) -> dict[Ref, Mapping[str, int]]:
        with self._lock:
            return {ref: line.usage for ref, line in self._lines.items() if line.usage}

    def unread(self) -> dict[str, BerthError]:
        with self._lock:
            return {kind: error for (kind, _), error in self._problems.items()}

    def summary(self) -> str:
        sentences = [
            f"{kind}: {', '.join(f'{n} {column}' for column, n in counts.items() if n)}."
            for kind, counts in self.counts().items()
            if any(counts.values())
        ]
        return " ".join(sentences) or "No resources to serve."

    def result(self) -> Result:
        with self._lock:
            counts, scrub = self.counts(), self._context.secrets.scrub
            notable = _notable([*self._lines.items(), *self._departed])
            unread = [Skipped(kind, error.reason, scrub(error.msg)) for kind, error in self.unread().items()]
            failures = [f"{entry.kind}: {entry.msg}" for entry in unread]
            failures += [f"{ref}: {line.msg}" for ref, line in notable[:10] if line.status == Status.FAILED]
            failures += [line for line in self._bugs.values() if line not in failures]
            unnamed_past = sum(past["changed"] for past in self._past.values()) - len(self._departed)
            result: Result = {
                "changed": any(total["changed"] for total in counts.values()),
                "msg": "\n".join([self.summary(), *failures]),
                "kinds": counts,
                "resources": [_entry(ref, line) for ref, line in notable[:NAMED]],
                "omitted": len(notable[NAMED:]) + unnamed_past,
                # Ansible takes a true "skipped" to mean that the task did not run.
                "skipped_kinds": [asdict(entry) | {"reason": str(entry.reason)} for entry in (*unread, *self.skipped)],
            }
            result |= {"failed": True} if failures else {}
            result |= report.exception(self._bugs)
            result |= {"warnings": list(self._warnings)} if self._warnings else {}
            return result | ({"diff": report.diff(self._changes)} if self._context.mode.diff else {})


def _notable(lines: Iterable[tuple[Ref, Line]]) -> list[tuple[Ref, Line]]:
    """Failed resources first, then waiting ones, then those that were changed."""
    notable = [(ref, line) for ref, line in lines if line.writes or line.status in (Status.FAILED, Status.WAITING)]
    return sorted(
        notable, key=lambda pair: (pair[1].status != Status.FAILED, pair[1].status != Status.WAITING, pair[0])
    )


def _entry(ref: Ref, line: Line) -> Result:
    return {
        "kind": ref.kind.name,
        "namespace": ref.namespace or None,
        "name": ref.name,
        "status": str(line.status),
        "changed": bool(line.writes),
        "reason": str(line.reason),
        "msg": line.msg,
        "writes": list(line.writes),
    }
