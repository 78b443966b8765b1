"""The short plan that ends every run."""

from __future__ import annotations

from collections.abc import Callable

from . import wording
from .model import Entry, Plan
from .rows import Row, Topic, fitting, row_of, rows_of, widths

_MOST_LINES = 3000
_MOST_CHARACTERS = 600_000
Paint = Callable[[str, Topic], str]


def line(entry: Entry) -> str:
    """One entry by itself, for a message."""
    row = row_of("", entry)
    return f"{row.symbol} {row.path} {row.text}".rstrip()


def _size(row: Row) -> int:
    """No line counts for less than its share, so one limit bounds both the lines and the characters."""
    return max(_MOST_CHARACTERS // _MOST_LINES, len(row.tenant) + len(row.path) + len(row.text))


def render(plan: Plan, paint: Paint = lambda text, topic: text) -> str:
    """A line for each item that changes, fails or waits, and the totals. ``paint`` colours a line."""
    rows, left_out = fitting(list(rows_of(plan)), _MOST_CHARACTERS, _size)
    tenant_width, path_width = widths(rows)
    lines, previous = [], None
    for row in rows:
        tenant = "" if row.tenant == previous else row.tenant
        item = f"{row.symbol} {row.path:{path_width}}  {row.text}".rstrip()
        lines.append(f"{tenant:{tenant_width}}  {paint(item, row.topic)}")
        previous = row.tenant
    return "\n".join(filter(None, (wording.heading(plan), *lines, left_out, f"Plan: {wording.totals(plan)}")))
