"""Notice that one of the original controllers is running, by the Lease that its leader renews.

Whoever may write in a namespace can forge every field of a Lease there, so only its place is evidence.
A Lease counts in the originals' stock namespaces. Elsewhere it counts too, as an original can be
installed anywhere, unless the namespace is a tenant's or no leader would write such times.
"""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from ..errors import RequestFailed
from .client import Kube
from .kinds import LEASE, NAMESPACE, SERVICE, Kind, Obj, Ref, rule
from .lease import holder_of, is_plausible
from .marks.ownership import TENANT

RULE = rule(LEASE, "list")
_STOCK_NAMESPACES = (
    "arlon",
    "capi-ipam-in-cluster-system",
    "kamaji-system",
    "netbox-operator-system",
    "openstack-operators",
)
_IPAM = "ipam.cluster.x-k8s.io"
# What Berth keeps in a tenant's namespace. Not Secrets: Argo CD's namespace has marked ones as well.
_TENANT_KINDS = (
    Kind(_IPAM, "v1alpha2", "inclusterippools", "InClusterIPPool"),
    Kind(_IPAM, "v1alpha2", "inclusterprefixpools", "InClusterPrefixPool"),
    Kind(_IPAM, "v1beta2", "ipaddressclaims", "IPAddressClaim"),
    Kind(_IPAM, "v1beta1", "ipaddressclaims", "IPAddressClaim"),
    Kind("networking.k8s.io", "v1", "ingresses", "Ingress"),
    SERVICE,
)


class HeldLease(NamedTuple):
    ref: Ref
    holder: str
    doubt: str | None
    """Why it does not show the original, if it does not."""

    def warning(self, original: str) -> str:
        """What to say when Berth works in spite of this doubted Lease."""
        return f"{self.ref} is not taken for {original}, as {self.doubt}. Find out who wrote it."


def held_leases(kube: Kube, lease_names: Iterable[str]) -> list[HeldLease]:
    """The Leases of these names that are held by the server's clock, in whatever namespace.

    An empty answer proves nothing: leader election can be off, and the account may lack ``RULE``.
    """
    leases = _list(kube, set(lease_names))
    now = kube.transport.clock.now()
    return [
        HeldLease(LEASE.ref_of(lease), holder, _doubt(kube, lease, now))
        for lease in leases
        if (holder := holder_of(lease, now))
    ]


def _list(kube: Kube, names: set[str]) -> list[Obj]:
    if not names:
        return []
    # Every node has a Lease too, and a field selector cannot name more than one object.
    fields = f"metadata.name={min(names)}" if len(names) == 1 else "metadata.namespace!=kube-node-lease"
    try:
        return [lease for lease in kube.list(LEASE, fields=fields) if lease["metadata"]["name"] in names]
    except RequestFailed as error:
        if not kube.lacks_right(error, LEASE, "list"):
            raise
        return []


def _doubt(kube: Kube, lease: Obj, now: datetime) -> str | None:
    namespace = lease["metadata"]["namespace"]
    if namespace in _STOCK_NAMESPACES:
        return None
    if not is_plausible(lease, now):
        return "its renewal lies in the future, or it lasts longer than any leader's"
    if _is_tenant_namespace(kube, namespace):
        return "it is in a tenant's namespace"
    return None


def _is_tenant_namespace(kube: Kube, namespace: str) -> bool:
    if _has_tenant_mark(kube, NAMESPACE, None, fields=f"metadata.name={namespace}"):
        return True
    return any(_has_tenant_mark(kube, kind, namespace) for kind in _TENANT_KINDS)


def _has_tenant_mark(kube: Kube, kind: Kind, namespace: str | None, fields: str | None = None) -> bool:
    """A kind that the account may not list shows nothing, which errs towards leaving the work to the original."""
    try:
        return any(kube.list(kind, namespace, selector=TENANT, fields=fields, metadata_only=True))
    except RequestFailed as error:
        if error.status != 403:
            raise
        return False
