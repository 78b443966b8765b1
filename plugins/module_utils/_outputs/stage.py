"""What the outputs package offers to the registry."""

from __future__ import annotations

from .._core.engine.stage import Section, Stage
from .._core.kube.kinds import rule
from .api import CONFIG_MAPS
from .discover import DISCOVERER
from .explain import explain
from .spec import CONFIG_MAP

SECTION = Section("outputs", CONFIG_MAPS, "outputs_config_map", shows=lambda item: item["config_map"], explain=explain)
OUTPUTS = Stage(
    "outputs",
    sections=(SECTION,),
    rules=(rule(CONFIG_MAP, "get", "list", "create", "patch", "delete"),),
    marked_kinds=(CONFIG_MAP,),
    discoverer=DISCOVERER,
)
