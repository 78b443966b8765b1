"""What became of the resources, in a size that does not grow with a run's length."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from .._core.engine.outcome import Change, Outcome, Status
from .._core.errors import BerthError, Bug
from .._core.kube.kinds import Ref
from .._core.reasons import Reason
from .._core.task import report
from .._core.task.context import Context
from .._core.task.report import Result
from .selection import Selection, SkippedKind

MOST_NAMED = 200
_MOST_DIFFS = 500
_MOST_WARNINGS = 50
_MOST_WRITES = 5
_MOST_BUGS = 10
_MOST_FAILURES = 10
_LONGEST_MESSAGE = 1000
_COLUMNS = (*(status.value for status in Status), "changed")


@dataclass(frozen=True, slots=True)
class Line:
    """A resource's latest outcome, with the first writes of the whole run."""

    status: Status
    reason: StrEnum
    msg: str
    writes: tuple[str, ...]
    usage: Mapping[str, int] | None


class Tally:
    """Safe to share between threads."""

    def __init__(self, context: Context) -> None:
        self.skipped: tuple[SkippedKind, ...] = ()
        self._context = context
        self._lock = threading.RLock()
        self._lines: dict[Ref, Line] = {}
        self._gone_counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._gone_lines: list[tuple[Ref, Line]] = []
        """The first of the resources that were changed and are gone."""
        self._list_errors: dict[tuple[str, str | None], BerthError] = {}
        self._changes: list[Change] = []
        self._warnings: dict[str, None] = {}
        self._bugs: dict[str, str] = {}  # By traceback.

    def note_selection(self, selection: Selection) -> None:
        """From now on each served kind has counts, even if they stay zero."""
        with self._lock:
            self.skipped = selection.skipped
            self.warn(*selection.warnings)
            for served in selection.served:
                self._gone_counts.setdefault(served.kind.name, Counter())

    def note(self, ref: Ref, outcome: Outcome) -> None:
        """A resource has had a pass."""
        with self._lock:
            earlier = self._lines[ref].writes if ref in self._lines else ()
            writes = tuple(dict.fromkeys((*earlier, *map(_described, outcome.changes))))
            msg = outcome.msg and self._fit_to_show(outcome.msg)
            usage = outcome.values.get("counts")
            self._lines[ref] = Line(outcome.status, outcome.reason, msg, writes[:_MOST_WRITES], usage)
            self.warn(*outcome.warnings)
            if outcome.traceback:
                self._keep_bug(outcome.traceback, f"{ref}: {msg}")
            if self._context.mode.diff:
                self._keep_changes(outcome.changes)

    def _fit_to_show(self, text: str) -> str:
        return self._context.secrets.scrub(text)[:_LONGEST_MESSAGE]

    def _keep_changes(self, changes: Iterable[Change]) -> None:
        self._changes += changes
        if len(self._changes) > _MOST_DIFFS:
            del self._changes[_MOST_DIFFS:]
            self.warn(f"The diff shows the first {_MOST_DIFFS} changes. Narrow the run to see others.")

    def forget(self, ref: Ref) -> None:
        """The resource is gone. From now on it is a number, and no longer a failure."""
        with self._lock:
            line = self._lines.pop(ref, None)
            if line is None:
                return
            self._gone_counts[ref.kind.name].update(absent=1, changed=bool(line.writes))
            if line.writes and len(self._gone_lines) < MOST_NAMED:
                self._gone_lines.append((ref, replace(line, status=Status.ABSENT, reason=Reason.ABSENT, msg="")))

    def note_list(self, kind: str, namespace: str | None, error: BerthError | None) -> None:
        """Note whether the latest try to read a kind worked."""
        with self._lock:
            if isinstance(error, Bug):
                self._keep_bug(error.traceback, f"{kind}: {error.msg}")
            if error:
                self._list_errors[kind, namespace] = error
            else:
                self._list_errors.pop((kind, namespace), None)

    def note_bug(self, bug: Bug) -> None:
        """Note a bug outside any resource's pass."""
        with self._lock:
            self._keep_bug(bug.traceback, bug.msg)

    def _keep_bug(self, traceback: str, msg: str) -> None:
        """A bug fails the run even if a later pass gets past it, or nobody would ever hear of it."""
        if len(self._bugs) < _MOST_BUGS:
            self._bugs.setdefault(traceback, msg)

    def warn(self, *warnings: str) -> None:
        """Keep each of these once, however often it comes."""
        with self._lock:
            for warning in warnings:
                if len(self._warnings) < _MOST_WARNINGS:
                    self._warnings[self._fit_to_show(warning)] = None

    def counts(self) -> dict[str, dict[str, int]]:
        """For each kind, how many resources have each status, and how many were changed."""
        with self._lock:
            totals = defaultdict(Counter, {kind: gone.copy() for kind, gone in self._gone_counts.items()})
            for ref, line in self._lines.items():
                totals[ref.kind.name][str(line.status)] += 1
                totals[ref.kind.name]["changed"] += bool(line.writes)
        return {kind: {column: int(total[column]) for column in _COLUMNS} for kind, total in totals.items()}

    def usage(self) -> dict[Ref, Mapping[str, int]]:
        """Each pool's counts of addresses."""
        with self._lock:
            return {ref: line.usage for ref, line in self._lines.items() if line.usage}

    def unread(self) -> list[SkippedKind]:
        """The kinds that could not be read at the latest try."""
        with self._lock:
            errors = {kind: error for (kind, _), error in self._list_errors.items()}
        return [
            SkippedKind(kind, error.reason, self._context.secrets.scrub(error.msg)) for kind, error in errors.items()
        ]

    def result(self) -> Result:
        with self._lock:
            counts, unread = self.counts(), self.unread()
            notable = _notable([*self._lines.items(), *self._gone_lines])
            failures = self._failures(unread, notable)
            unnamed_gone = sum(gone["changed"] for gone in self._gone_counts.values()) - len(self._gone_lines)
            result: Result = {
                "changed": any(total["changed"] for total in counts.values()),
                "msg": "\n".join([_summary(counts), *failures]),
                "kinds": counts,
                "resources": [_resource_entry(ref, line) for ref, line in notable[:MOST_NAMED]],
                "omitted": len(notable[MOST_NAMED:]) + unnamed_gone,
                # Ansible takes a true "skipped" to mean that the task did not run.
                "skipped_kinds": [_skipped_entry(skipped) for skipped in (*unread, *self.skipped)],
            }
            if failures:
                result = report.with_pointer(result | {"failed": True}, self._failure_reasons(unread, notable))
            result |= report.exception(self._bugs)
            if self._warnings:
                result["warnings"] = list(self._warnings)
            if self._context.mode.diff:
                result["diff"] = report.diff(self._changes)
            return result

    def _failure_reasons(self, unread: Sequence[SkippedKind], notable: Sequence[tuple[Ref, Line]]) -> list[str]:
        reasons: list[str] = [skipped.reason for skipped in unread]
        reasons += [line.reason for _, line in notable if line.status == Status.FAILED]
        return [*reasons, Reason.INTERNAL_ERROR] if self._bugs else reasons

    def _failures(self, unread: Sequence[SkippedKind], notable: Sequence[tuple[Ref, Line]]) -> list[str]:
        failures = [f"{skipped.kind}: {skipped.msg}" for skipped in unread]
        failures += [f"{ref}: {line.msg}" for ref, line in notable[:_MOST_FAILURES] if line.status == Status.FAILED]
        return failures + [msg for msg in self._bugs.values() if msg not in failures]


def _described(change: Change) -> str:
    if change.before is None:
        return f"create {change.title}"
    if change.after is None:
        return f"delete {change.title}"
    return f"update {change.title}"


def _summary(counts: Mapping[str, Mapping[str, int]]) -> str:
    sentences = []
    for kind, columns in counts.items():
        if parts := [f"{count} {column}" for column, count in columns.items() if count]:
            sentences.append(f"{kind}: {', '.join(parts)}.")
    return " ".join(sentences) or "No resources to serve."


def _notable(lines: Iterable[tuple[Ref, Line]]) -> list[tuple[Ref, Line]]:
    """Failed resources first, then waiting ones, then those that were changed."""
    ranks = {Status.FAILED: 0, Status.WAITING: 1}
    notable = [(ref, line) for ref, line in lines if line.writes or line.status in ranks]
    return sorted(notable, key=lambda pair: (ranks.get(pair[1].status, len(ranks)), pair[0]))


def _resource_entry(ref: Ref, line: Line) -> Result:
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


def _skipped_entry(skipped: SkippedKind) -> Result:
    return {"kind": skipped.kind, "reason": str(skipped.reason), "msg": skipped.msg}
