"""The plan's lines, and which of them are shown when there is no room for all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from ..._core.engine.explanation import Action
from ..._core.engine.outcome import Status
from . import wording
from .model import Entry, Plan, TenantPlan, Trouble

_NO_TENANT = "(NetBox)"
_TROUBLE = "!"
_LONGEST_NAME = 100
_LONGEST_JOINED = 300  # Of an item's change and its wait on one line.
_WIDEST_COLUMN = 40  # A longer name shifts its own line only.
_FAIR_SHARE = 200  # A tenant's further lines come after all other tenants'.


class Topic(StrEnum):
    """What a line tells of. Where there is no room for all, the earlier ones are shown."""

    REMOVE = "to remove"
    FAILED = "failed"
    CHANGE = "to change"
    ADD = "to add"
    UNAPPLIED = "not applied"
    UNLISTED = "no longer listed"
    WAITING = "waiting"
    ADOPT = "to adopt"


_RANKS = {topic: rank for rank, topic in enumerate(Topic)}
_TOPICS = {
    Action.ADD: Topic.ADD,
    Action.CHANGE: Topic.CHANGE,
    Action.REMOVE: Topic.REMOVE,
    Action.UNLISTED: Topic.UNLISTED,
}


class Row(NamedTuple):
    """One line. Every field is printable."""

    tenant: str
    symbol: str
    path: str
    text: str
    topic: Topic


def _name(text: str) -> str:
    return wording.printable(wording.cut(text, _LONGEST_NAME))


def row_of(tenant: str, entry: Entry) -> Row:
    applied = Topic.ADOPT if entry.only_adopts else _TOPICS[entry.action]
    topic = applied if entry.applied else Topic.UNAPPLIED
    return Row(tenant, str(entry.action), _name(entry.path), wording.describe(entry), topic)


def rows_of(plan: Plan) -> Iterator[Row]:
    """By the tenants' names, as AWX hands hosts over in no order."""
    is_mixed = len({tenant.previewed for tenant in plan.tenants}) > 1
    for tenant in sorted(plan.tenants, key=lambda tenant: tenant.name):
        name = _name(tenant.name) + (" (check mode)" if is_mixed and tenant.previewed else "")
        yield from _rows_of_tenant(name, tenant)
    yield from (row_of(_NO_TENANT, entry) for entry in plan.freed)


def _rows_of_tenant(name: str, tenant: TenantPlan) -> Iterator[Row]:
    """An item that changes and then waits, as a new cache does for its pods, has one line. A failure has its own."""
    waits = {trouble.path: trouble for trouble in tenant.troubles if trouble.status == Status.WAITING}
    told: set[Trouble] = set()
    for entry in tenant.entries:
        row, wait = row_of(name, entry), waits.get(entry.path)
        if wait and wait not in told and entry.action != Action.UNLISTED:
            joined = f"{row.text}; {wording.describe_trouble(wait)}".removeprefix("; ")
            if len(joined) <= _LONGEST_JOINED:
                row = row._replace(text=joined)
                told.add(wait)
        yield row
    for trouble in tenant.troubles:
        if trouble not in told:
            topic = Topic.FAILED if trouble.status == Status.FAILED else Topic.WAITING
            yield Row(name, _TROUBLE, _name(trouble.path), wording.describe_trouble(trouble), topic)


def widths(rows: Sequence[Row]) -> tuple[int, int]:
    """Of the tenants' column, and of the paths'."""
    tenants = (len(row.tenant) for row in rows if len(row.tenant) <= _WIDEST_COLUMN)
    paths = (len(row.path) for row in rows if len(row.path) <= _WIDEST_COLUMN)
    return max(tenants, default=0), max(paths, default=0)


def fitting(rows: Sequence[Row], room: int, size: Callable[[Row], int]) -> tuple[list[Row], str | None]:
    """The gravest rows whose sizes fit into the room, in their own order, and a sentence on any others."""
    by_gravity = sorted(range(len(rows)), key=lambda index: _RANKS[rows[index].topic])
    seen: Counter[str] = Counter()
    within_share: list[int] = []
    beyond_share: list[int] = []
    for index in by_gravity:
        seen[rows[index].tenant] += 1
        (within_share if seen[rows[index].tenant] <= _FAIR_SHARE else beyond_share).append(index)
    chosen = set()
    for index in (*within_share, *beyond_share):
        room -= size(rows[index])
        if room < 0:
            break
        chosen.add(index)
    left_out = [row for index, row in enumerate(rows) if index not in chosen]
    return [rows[index] for index in sorted(chosen)], _left_out(left_out) if left_out else None


def _left_out(rows: Sequence[Row]) -> str:
    counts = Counter(row.topic for row in rows)
    topics = ", ".join(f"{counts[topic]:,} {topic}" for topic in Topic if counts[topic])
    tenants = wording.counted(len({row.tenant for row in rows}), "tenant")
    advice = "Review fewer tenants at a time with --limit, or read the plan's JSON (tenant_plan_out=plan.json)."
    return f"Left out: {wording.counted(len(rows), 'line')} of {tenants} ({topics}). {advice}"
