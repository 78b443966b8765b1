"""Where references go against the order of removal: a pool that is built on a pool claim goes before that claim. Pure.

No other reference needs this. The cluster's side always goes before NetBox's, where a prefix goes after all inside it.
"""

from __future__ import annotations

from collections import defaultdict

from ..._core.engine.stage import Section
from ..references.nodes import Node, Turn, Wiring
from ..sections import REMOVAL_ORDER, STAGE_OF

REPEATED = tuple(section for section in REMOVAL_ORDER if STAGE_OF[section].name == "pools")
"""The sections that may take more than one wave."""


def later_waves(wiring: Wiring | None) -> dict[tuple[Section, str], int]:
    """The wave of each item that cannot go in the first, by its section and name."""
    waves = {}
    latest_user: dict[Node, Turn] = defaultdict(lambda: Turn(0, -1))
    for node in reversed(wiring.nodes if wiring else ()):
        turn = latest_user[node]
        if node.section in REPEATED:
            turn = turn.next_at(REPEATED.index(node.section))
            if turn.wave:
                waves[node.section, node.item.name] = turn.wave
        if not node.item.is_absent:
            for earlier in node.earlier:
                latest_user[earlier] = max(latest_user[earlier], turn)
    return waves
