"""What memcached sets need of a cluster."""

from __future__ import annotations

from .._core.kube.kinds import SECRET, Obj, rule
from .kinds import CERTIFICATE, CLUSTER_ISSUER, ISSUER, MEMCACHED, NATIVE_KINDS, TOPOLOGY

WRITE = ("get", "list", "create", "patch", "delete")

# None: a definition without its operator would make a backend or an issuer look available.
DEFINITIONS: tuple[Obj, ...] = ()
RULES: tuple[Obj, ...] = (
    *(rule(kind, *WRITE) for kind in (SECRET, *NATIVE_KINDS, MEMCACHED, CERTIFICATE)),
    *(rule(kind, "get", "list") for kind in (ISSUER, CLUSTER_ISSUER, TOPOLOGY)),
)
