"""The plan's entries and totals in words, for every form of it. All that comes out is printable and on one line."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import Any

from ..._core.engine.explanation import Action, OptionChange
from ..._core.engine.outcome import Status
from .model import Entry, Plan, TenantPlan, Trouble

_LONGEST_VALUE = 80
# AWX cuts a line at 1,024 characters, so a longer one would lose its consequences.
_LONGEST_TEXT = 500
_LONGEST_CONSEQUENCES = 280
_CONTEXT = 20  # Characters shown before the first difference of two long values.
_VERBS = {Action.ADD: "add", Action.CHANGE: "change", Action.REMOVE: "remove"}


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def printable(text: str) -> str:
    """The text with escapes for line breaks, terminal codes and invisible characters, so that it can forge no line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def describe(entry: Entry) -> str:
    """All that an entry's line says after its path."""
    label = cut(printable(entry.label), _LONGEST_TEXT)
    if entry.action == Action.UNLISTED:
        label = f"{label} is held but no longer listed" if label else "held but no longer listed"
    text = "; ".join(filter(None, (label, _within(_changes(entry.changes), "", _LONGEST_TEXT))))
    consequences = _within(entry.consequences, ", ", _LONGEST_CONSEQUENCES if text else _LONGEST_TEXT)
    if consequences:
        text = f"{text} ({consequences})" if text else consequences
    return text if entry.applied else f"not applied: {text}".removesuffix(": ")


def describe_trouble(trouble: Trouble) -> str:
    reason = f" ({trouble.reason})" if trouble.reason else ""
    text = printable(f"{trouble.status}{reason}: {' '.join(trouble.msg.split())}")
    return cut(text, _LONGEST_TEXT + _LONGEST_CONSEQUENCES)


def _within(phrases: Sequence[str], separator: str, room: int) -> str:
    """As many of the phrases as there is room for, and the number of the others."""
    text = ""
    for count, phrase in enumerate(map(printable, phrases)):
        if text and len(text) + len(phrase) > room:
            return f"{text}, and {len(phrases) - count:,} more"
        text = f"{text}{separator}{phrase}" if text else cut(phrase, room)
    return text


def _changes(changes: Sequence[OptionChange]) -> list[str]:
    """A phrase for each, with its leading comma: ``gateway: a -> b``, or ``sessions: replicas 1 -> 3``."""
    phrases: list[str] = []
    for part, of_part in groupby(changes, key=lambda change: change.part):
        lead = ("; " if phrases else "") + (f"{part}: " if part else "")
        for change in of_part:
            phrases.append(f"{lead}{change.option}{' ' if part else ': '}{_transition(change)}")
            lead = ", "
    return phrases


def _transition(change: OptionChange) -> str:
    """Long values are cut so that their first difference shows."""
    before, after = _value(change.before), _value(change.after)
    same = takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False))
    start = len(list(same)) - _CONTEXT
    if start > 0 and max(len(before), len(after)) > _LONGEST_VALUE:
        before, after = f"...{before[start:]}", f"...{after[start:]}"
    return f"{cut(before, _LONGEST_VALUE)} -> {cut(after, _LONGEST_VALUE)}"


def _value(value: Any) -> str:
    if value is None:
        return "(none)"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str) and value and value == value.strip():
        return value
    return json.dumps(value, ensure_ascii=False)


def heading(plan: Plan) -> str | None:
    """Whether the changes have happened. None if there is none."""
    changing = [tenant for tenant in plan.tenants if tenant.changes]
    if not (changing or plan.freed):
        return None
    previewed = [tenant.previewed for tenant in changing or plan.tenants]
    if previewed and all(previewed):
        return "A real run would make these changes:"
    if any(previewed):
        return "This run made these changes, except for the tenants in check mode:"
    return "This run made these changes:"


def totals(plan: Plan) -> str:
    """As in ``1 to add, 2 to change, 1 to remove; 38 tenants unchanged``."""
    entries = [*(entry for tenant in plan.tenants for entry in tenant.entries), *plan.freed]
    applied = Counter(entry.action for entry in entries if entry.applied and not entry.only_adopts)
    adopted = sum(entry.applied and entry.only_adopts for entry in entries)
    unapplied = sum(not entry.applied for entry in entries)
    if any(applied[action] for action in _VERBS):
        items = [f"{applied[action]:,} to {verb}" for action, verb in _VERBS.items()]
        items += [f"{adopted:,} to adopt"] if adopted else []
    elif adopted:
        items = [f"{adopted:,} to adopt", "only Berth's own marks change"]
    elif any(tenant.marks for tenant in plan.tenants):
        items = ["only Berth's own marks change"]
    elif unapplied or any(tenant.status == Status.FAILED for tenant in plan.tenants):
        items = ["0 to add, 0 to change, 0 to remove"]
    else:
        items = ["no changes"]
    if unapplied:
        items.append(f"{unapplied:,} not applied")
    if applied[Action.UNLISTED]:
        items.append(f"{applied[Action.UNLISTED]:,} no longer listed")
    return "; ".join(filter(None, (", ".join(items), _tenant_totals(plan.tenants))))


def _tenant_totals(tenants: Sequence[TenantPlan]) -> str:
    counts = Counter(map(_standing, tenants))
    standings = ("unchanged", "with nothing to remove", "with only marks to change", "waiting", "failed")
    return ", ".join(f"{counted(counts[each], 'tenant')} {each}" for each in standings if counts[each])


def _standing(tenant: TenantPlan) -> str | None:
    """Under which words the totals count a tenant. None if its lines say all."""
    if tenant.status in (Status.FAILED, Status.WAITING):
        return str(tenant.status)
    if any(entry.action != Action.UNLISTED for entry in tenant.entries):
        return None
    if tenant.marks:
        return "with only marks to change"
    return "with nothing to remove" if tenant.status == Status.ABSENT else "unchanged"
