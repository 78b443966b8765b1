"""An audit as one HTML page that needs no script and no network. The template escapes every value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from .._core.libraries import optional
from .findings import some
from .model import KINDS, Audit

with optional():
    import jinja2

COLUMNS = 32
_EXACT_BELOW = 10**9


def number(value: int) -> str:
    """An IPv6 network's size is too long to read."""
    return f"{value:,}" if value < _EXACT_BELOW else f"{value:.1e}".replace("e+0", "e").replace("e+", "e")


def outlines(cells: Sequence[str]) -> dict[str, str]:
    """An SVG path for each state, which a pattern fills. An element for each cell would sink a page of 1,000 pools."""
    paths: dict[str, str] = defaultdict(str)
    for row, start in enumerate(range(0, len(cells), COLUMNS)):
        column = 0
        for state, run in groupby(cells[start : start + COLUMNS]):
            width = len(list(run))
            paths[state] += f"M{column * 10} {row * 10}h{width * 10}v10h-{width * 10}z"
            column += width
    return dict(paths)


def render(audit: Audit) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"number": number, "outlines": outlines, "some": some}
    return environment.get_template("page.html.j2").render(audit=audit, kinds=KINDS, columns=COLUMNS)
