"""What the ingress capability needs of a cluster."""

from __future__ import annotations

from .._core.kube.kinds import Obj, rule
from .kinds import GATEWAY, INGRESS_CLASS, ROUTE_KINDS

# The route kinds come with their proxy, and are of no use without it.
DEFINITIONS: tuple[Obj, ...] = ()
RULES: tuple[Obj, ...] = (
    *(rule(kind, "get", "list", "create", "patch", "delete") for kind in ROUTE_KINDS),
    rule(GATEWAY, "get", "list"),
    rule(INGRESS_CLASS, "list"),
)
