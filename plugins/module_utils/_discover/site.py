"""Read what belongs to no capability and shows who the tenants are, and which addresses they use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from .._core.engine.finds import Use, cluster_named_by
from .._core.engine.reader import Reader
from .._core.home import Identity
from .._core.kube import balancers
from .._core.kube.kinds import NAMESPACE, SECRET, SERVICE, Obj, dig, is_terminating
from .._core.kube.marks import ownership
from .._core.kube.marks.ownership import Owner
from .._ingress.kinds import TENANT_CONTROL_PLANE
from .._tenants import mark_secrets
from .._tenants.inventory import clusters
from .._tenants.inventory.clusters import TenantCluster
from .._tenants.renaming import notes

Place = tuple[str, str | None]
"""A namespace, and a cluster in it. None stands for whichever tenant has the namespace to itself."""


@dataclass(frozen=True)
class Site:
    installation: str
    clusters: Sequence[TenantCluster] = ()
    identity: Identity | None = None
    """None if no cluster is configured."""
    protected: Mapping[str, str] = field(default_factory=dict)
    """The tenants with a protection mark, and its namespace."""
    uses: Mapping[Place, Sequence[Use]] = field(default_factory=dict)
    renamed: Sequence[notes.Note] = ()


def read(reader: Reader) -> Site:
    installation = reader.context.installation
    if reader.kube is None:
        return Site(installation)
    cluster_objects = reader.all(reader.newest(clusters.KINDS[clusters.CLUSTER]))
    planes = reader.all(TENANT_CONTROL_PLANE)
    uses: dict[Place, list[Use]] = defaultdict(list)
    for obj in (*cluster_objects, *planes):
        uses[obj["metadata"]["namespace"], obj["metadata"]["name"]] += _cluster_uses(obj)
    named = set(uses)
    for service in reader.all(SERVICE):
        namespace, name = service["metadata"]["namespace"], service["metadata"]["name"]
        purpose = "api" if (namespace, name) in named else name
        found = [Use(str(address), purpose) for address in sorted(balancers.addresses_of(service), key=str)]
        uses[namespace, cluster_named_by(service)] += found
    found_clusters = clusters.combine(cluster_objects, planes)
    renamed = notes.of_secrets(_mark_secrets(reader, mark_secrets.NAME))
    return Site(installation, found_clusters, _identity(reader), _protected(reader), uses, renamed)


def _cluster_uses(obj: Obj) -> Iterator[Use]:
    """Of a Cluster or a TenantControlPlane."""
    spec = obj.get("spec")
    values = {
        "api": [dig(spec, "controlPlaneEndpoint", "host"), dig(spec, "networkProfile", "address")],
        "pods": _networks(spec, "pods", "podCidr"),
        "services": _networks(spec, "services", "serviceCidr"),
    }
    for purpose, texts in values.items():
        yield from (Use(text, purpose) for text in texts if text and isinstance(text, str))


def _networks(spec: object, of_cluster_api: str, of_kamaji: str) -> list[object]:
    blocks = dig(spec, "clusterNetwork", of_cluster_api, "cidrBlocks")
    return [*(blocks if isinstance(blocks, list) else ()), dig(spec, "networkProfile", of_kamaji)]


def _identity(reader: Reader) -> Identity:
    kube = reader.context.kube
    listed = reader.all(NAMESPACE, metadata_only=True)
    if not listed:  # A confined account may still read its own.
        return Identity.read(kube, reader.namespaces)
    uids = {namespace["metadata"]["name"]: namespace["metadata"]["uid"] for namespace in listed}
    return Identity(kube.transport.endpoint.server, uids)


def _mark_secrets(reader: Reader, component: str) -> list[Obj]:
    selector = ownership.selector(reader.context.installation, component)
    return [
        secret for secret in reader.all(SECRET, selector=selector, metadata_only=True) if not is_terminating(secret)
    ]


def _protected(reader: Reader) -> dict[str, str]:
    found = {}
    for secret in _mark_secrets(reader, mark_secrets.PROTECTION):
        if (owner := Owner.of(secret)) and owner.tenant:
            found[owner.tenant] = secret["metadata"]["namespace"]
    return found
