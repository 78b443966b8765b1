"""What the memcached package offers to the registry."""

from __future__ import annotations

from .._core.engine.stage import Section, Stage
from .._core.kube.kinds import SECRET, SERVICE
from .._core.task.options import Params
from .api import SETS
from .controllers import CONTROLLERS
from .definitions import DEFINITIONS, RULES
from .discover import DISCOVERER
from .explain import explain


def _running(item: Params) -> str | None:
    return f"{len(item['instances'])} running" if item["instances"] else None


MEMCACHED = Stage(
    "memcached",
    sections=(Section("memcached", SETS, "memcached_set", shows=_running, explain=explain, planned=("ca_rotation",)),),
    rules=RULES,
    definitions=DEFINITIONS,
    controllers=CONTROLLERS,
    discoverer=DISCOVERER,
    marked_kinds=(SECRET, SERVICE),
)
