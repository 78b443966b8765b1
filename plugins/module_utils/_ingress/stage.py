"""What the ingress package offers to the registry."""

from __future__ import annotations

from .._core.engine.stage import Section, Stage
from .api import INGRESSES
from .controllers import CONTROLLERS
from .definitions import DEFINITIONS, RULES
from .discover import DISCOVERER
from .explain import explain
from .kinds import ROUTE_KINDS

INGRESS = Stage(
    "ingress",
    sections=(
        Section(
            "ingress",
            INGRESSES,
            "control_plane_ingress",
            shows=lambda item: item["endpoint"],
            explain=explain,
            planned=("endpoint",),
        ),
    ),
    rules=RULES,
    definitions=DEFINITIONS,
    controllers=CONTROLLERS,
    discoverer=DISCOVERER,
    marked_kinds=tuple(ROUTE_KINDS),
)
