"""Outcomes in the form of an Ansible result."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

from ..engine.outcome import Change, Outcome, Status
from ..reasons import pointer
from .context import Context

Result = dict[str, Any]
_NAMED_FAILURES = 10
_WARNINGS = 50
_TRACEBACKS = 3
_LONGEST_MESSAGE = 10_000


def item(context: Context, name: str | None, outcome: Outcome) -> Result:
    return {
        "name": name,
        "status": str(outcome.status),
        "changed": bool(outcome.changes),
        "reason": str(outcome.reason),
        "msg": _message(context, outcome),
        **outcome.values,
    }


def _message(context: Context, outcome: Outcome) -> str:
    return outcome.msg and context.secrets.scrub(outcome.msg)[:_LONGEST_MESSAGE]


def diff(changes: Iterable[Change]) -> list[Result]:
    def text(side: object) -> str:
        return "" if side is None else json.dumps(side, indent=2, sort_keys=True, ensure_ascii=False) + "\n"

    return [
        {
            "before_header": change.title,
            "after_header": change.title,
            "before": text(change.before),
            "after": text(change.after),
        }
        for change in changes
    ]


def task(context: Context, named: Sequence[tuple[str | None, Outcome]]) -> Result:
    """The keys that Ansible itself reads: changed, failed, msg, exception, warnings and diff."""
    result: Result = {"changed": any(outcome.changes for _, outcome in named)}
    failed = [(name, outcome) for name, outcome in named if outcome.status == Status.FAILED]
    if failures := [f"{name or '(no name)'}: {_message(context, outcome)}" for name, outcome in failed]:
        lines = [f"{len(failures)} of {len(named)} failed.", *first_lines(failures, _NAMED_FAILURES)]
        result |= {"failed": True, "msg": context.secrets.scrub("\n".join(lines))}
    result |= exception(outcome.traceback for _, outcome in named)
    if warnings := list(dict.fromkeys(warning for _, outcome in named for warning in outcome.warnings)):
        result["warnings"] = [context.secrets.scrub(warning) for warning in first_lines(warnings, _WARNINGS)]
    if context.mode.diff:
        result["diff"] = diff(change for _, outcome in named for change in outcome.changes)
    return result


def module_task(context: Context, named: Sequence[tuple[str | None, Outcome]]) -> Result:
    """As ``task``, for a module's whole result. A failure also says where the manual explains it."""
    reasons = [outcome.reason for _, outcome in named if outcome.status == Status.FAILED]
    return with_pointer(task(context, named), reasons)


def with_pointer(result: Result, reasons: Sequence[str]) -> Result:
    """End a summary of failures with the pointer. ``help`` keeps it where a single item's ``msg`` replaces that."""
    if not reasons:
        return result
    sentence = pointer(reasons)
    return result | {"msg": f"{result['msg']}\n{sentence}", "help": sentence}


def exception(tracebacks: Iterable[str]) -> Result:
    """Where bugs of Berth's own struck, under the key that Ansible shows on request."""
    distinct = list(dict.fromkeys(filter(None, tracebacks)))
    return {"exception": "\n\n".join(first_lines(distinct, _TRACEBACKS))} if distinct else {}


def first_lines(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"... and {len(lines) - most} more."]
