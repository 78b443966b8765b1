"""The tenant clusters that a management cluster describes: Cluster API's Clusters and Kamaji's control planes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from ..._core.errors import BerthError, InvalidInput
from ..._core.kube.client import Kube
from ..._core.kube.kinds import Kind, Obj, dig, is_terminating
from ..._core.reasons import Reason
from ..._ingress.kinds import TENANT_CONTROL_PLANE
from ..._pools.kinds import CLUSTER_VERSIONS

CLUSTER = CLUSTER_VERSIONS[0].name
KINDS = {CLUSTER: CLUSTER_VERSIONS, TENANT_CONTROL_PLANE.name: (TENANT_CONTROL_PLANE,)}
_COPY_OF_THE_OBJECT = "kubectl.kubernetes.io/last-applied-configuration"


@dataclass(frozen=True)
class TenantCluster:
    kind: str
    namespace: str
    name: str
    uid: str
    labels: dict[str, str]
    annotations: dict[str, str]
    kubeconfig_secret: dict[str, str]
    """Where its controller puts the admin kubeconfig, as the option ``kubeconfig_secret`` takes it."""

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


def served_kinds(kube: Kube) -> dict[str, Kind]:
    """Each of the kinds that is installed, in the newest version that the cluster serves."""
    newest = {name: next(filter(kube.serves, versions), None) for name, versions in KINDS.items()}
    return {name: kind for name, kind in newest.items() if kind}


def required_kinds(kube: Kube, names: Collection[str]) -> list[Kind]:
    """The named kinds, or with no names all that are installed. A cluster without them is likely the wrong one."""
    for name in names:
        if name not in KINDS:
            raise InvalidInput(f"kinds has {name}. Use {' or '.join(KINDS)}.")
    served = served_kinds(kube)
    missing = [name for name in names or KINDS if name not in served]
    if (names and missing) or not served:
        msg = f"{kube.transport.endpoint.server} has no kind {' or '.join(missing)}. Is it the management cluster?"
        raise BerthError(Reason.KIND_NOT_INSTALLED, msg)
    return [served[name] for name in names or served]


def read(
    kube: Kube, kinds: Iterable[Kind], namespaces: Collection[str] = (), selector: str | None = None
) -> list[TenantCluster]:
    """The clusters in these namespaces, or with none given in all."""
    found: dict[str, list[Obj]] = {name: [] for name in KINDS}
    for kind in kinds:
        listed = kube.list_in(kind, namespaces, selector=selector) if namespaces else kube.list(kind, selector=selector)
        found[kind.name] = list(listed)
    return combine(found[CLUSTER], found[TENANT_CONTROL_PLANE.name])


def combine(clusters: Collection[Obj], control_planes: Iterable[Obj]) -> list[TenantCluster]:
    """One entry for each cluster, by name. A Cluster's own control plane is none, nor is what is being deleted."""
    parts = {part for cluster in clusters for part in _control_plane_names(cluster)}
    own_planes = [plane for plane in control_planes if _place(plane) not in parts]
    found = [_of_cluster_api(cluster) for cluster in clusters if not is_terminating(cluster)]
    found += [_of_kamaji(plane) for plane in own_planes if not is_terminating(plane)]
    return sorted(found, key=lambda cluster: (cluster.name, cluster.namespace))


def _place(obj: Obj) -> tuple[str, str]:
    return obj["metadata"]["namespace"], obj["metadata"]["name"]


def _control_plane_names(cluster: Obj) -> Iterator[tuple[str, str]]:
    """Where this Cluster's TenantControlPlane can be. Kamaji's provider names it after the KamajiControlPlane."""
    namespace, name = _place(cluster)
    yield namespace, name
    reference = dig(cluster, "spec", "controlPlaneRef")
    if dig(reference, "kind") == "KamajiControlPlane":
        yield namespace, str(reference.get("name"))


def _of_cluster_api(cluster: Obj) -> TenantCluster:
    return _entry(CLUSTER, cluster, secret=f"{cluster['metadata']['name']}-kubeconfig", key="value")


def _of_kamaji(plane: Obj) -> TenantCluster:
    reported = dig(plane, "status", "kubeconfig", "admin", "secretName")
    secret = str(reported or f"{plane['metadata']['name']}-admin-kubeconfig")
    return _entry(TENANT_CONTROL_PLANE.name, plane, secret=secret, key="admin.conf")


def _entry(kind: str, obj: Obj, *, secret: str, key: str) -> TenantCluster:
    metadata = obj["metadata"]
    annotations = dict(metadata.get("annotations") or {})
    annotations.pop(_COPY_OF_THE_OBJECT, None)
    return TenantCluster(
        kind=kind,
        namespace=metadata["namespace"],
        name=metadata["name"],
        uid=metadata["uid"],
        labels=metadata.get("labels") or {},
        annotations=annotations,
        kubeconfig_secret={"name": secret, "namespace": metadata["namespace"], "key": key},
    )
