"""Arlon's kind, and the least rights that the Argo CD modules need in the management cluster."""

from __future__ import annotations

from .._core.kube.definitions import definition
from .._core.kube.kinds import SECRET, Kind, Obj, rule
from .backends.secret import APPLICATION

REGISTRATION = Kind("core.arlon.io", "v1", "clusterregistrations", "ClusterRegistration")
ARLON_LEASE = "d4242dee.arlon.io"

DEFINITIONS: tuple[Obj, ...] = (
    definition(REGISTRATION, columns={"State": ".status.state", "Message": ".status.message"}),
)
RULES: tuple[Obj, ...] = (rule(SECRET, "get", "list", "create", "patch", "delete"), rule(APPLICATION, "list"))
