"""What the Argo CD package offers to the registry."""

from __future__ import annotations

from .._core.engine.stage import Section, Stage
from .._core.kube.kinds import SECRET
from .api import ARGOCD_OPTIONS, CLUSTERS
from .controllers import CONTROLLERS
from .definitions import DEFINITIONS, RULES
from .discover import DISCOVERER
from .explain import explain

ARGOCD = Stage(
    "argocd",
    sections=(
        Section(
            "argocd",
            CLUSTERS,
            "argocd_cluster",
            shows=lambda item: item["server"],
            explain=explain,
            planned=("server",),
        ),
    ),
    connection_options=ARGOCD_OPTIONS,
    rules=RULES,
    definitions=DEFINITIONS,
    controllers=CONTROLLERS,
    discoverer=DISCOVERER,
    marked_kinds=(SECRET,),
    in_tenant_namespace=False,
)
