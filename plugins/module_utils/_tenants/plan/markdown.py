"""The plan as a comment for a pull request.

All that users or servers wrote stands in one fenced block, where Markdown, HTML, links and mentions are plain text.
Each line there starts with its symbol, so none can close the fence, and GitHub colours it.
"""

from __future__ import annotations

from . import wording
from .model import Plan
from .rows import Row, fitting, rows_of, widths

_ROOM = 60_000  # Bytes for the lines. A GitHub comment holds 65,536 characters, and a pipeline may add some.
_LEGEND = "`+` add, `~` change, `-` remove, `?` no longer listed, `!` failed or waiting"


def render(plan: Plan) -> str:
    every_row = list(rows_of(plan))
    tenant_width, path_width = widths(every_row)

    def line(row: Row) -> str:
        return f"{row.symbol} {row.tenant:{tenant_width}}  {row.path:{path_width}}  {row.text}".rstrip() + "\n"

    rows, left_out = fitting(every_row, _ROOM, lambda row: len(line(row).encode()))
    blocks = ["### Berth's plan", f"**Plan: {wording.totals(plan)}**"]
    if left_out:
        blocks.append(f"> {left_out}")
    if rows:
        blocks += [f"```diff\n{''.join(map(line, rows))}```", _LEGEND]
    return "\n\n".join(blocks) + "\n"
