"""The kinds and marks of Cluster API's in-cluster IPAM, and the few marks that Berth adds."""

from __future__ import annotations

from .._core.kube.kinds import Kind, Obj, Ref, dig

GROUP = "ipam.cluster.x-k8s.io"
_VERSIONS = ("v1beta2", "v1beta1")
CLAIM_VERSIONS = tuple(Kind(GROUP, version, "ipaddressclaims", "IPAddressClaim") for version in _VERSIONS)
ADDRESS_VERSIONS = tuple(Kind(GROUP, version, "ipaddresses", "IPAddress") for version in _VERSIONS)
CLUSTER_VERSIONS = tuple(Kind("cluster.x-k8s.io", version, "clusters", "Cluster") for version in _VERSIONS)

POOL_KIND = {
    ("namespace", "address"): Kind(GROUP, "v1alpha2", "inclusterippools", "InClusterIPPool"),
    ("cluster", "address"): Kind(GROUP, "v1alpha2", "globalinclusterippools", "GlobalInClusterIPPool", False),
    ("namespace", "prefix"): Kind(GROUP, "v1alpha2", "inclusterprefixpools", "InClusterPrefixPool"),
    ("cluster", "prefix"): Kind(GROUP, "v1alpha2", "globalinclusterprefixpools", "GlobalInClusterPrefixPool", False),
}
"""By scope and type."""
POOL_KINDS = tuple(POOL_KIND.values())
SCOPE_AND_TYPE = {kind: words for words, kind in POOL_KIND.items()}
_BY_NAME = {kind.name: kind for kind in POOL_KINDS}

PROVIDER = "the in-cluster IPAM provider"
PROVIDER_LEASE = f"7bb7acb4.{GROUP}"
PROTECT_POOL = f"{GROUP}/ProtectPool"
PROTECT_ADDRESS = f"{GROUP}/ProtectAddress"
RELEASE_ADDRESS = f"{GROUP}/ReleaseAddress"
SKIP_DELETE_CHECK = f"{GROUP}/skip-validate-delete-webhook"
PAUSED = "cluster.x-k8s.io/paused"
CLUSTER_NAME = "cluster.x-k8s.io/cluster-name"
# clusterctl move sees a kind by the first label, takes an object by the second, and all that it owns by the third.
CLUSTERCTL = "clusterctl.cluster.x-k8s.io"
MOVE = f"{CLUSTERCTL}/move"
MOVE_HIERARCHY = f"{CLUSTERCTL}/move-hierarchy"

PENDING = "berth.infra/pending"
RESTORED = "berth.infra/restored"
REQUESTED = "berth.infra/requested-address"
PREVIOUS_NAME = "berth.infra/previous-name"
PREDECESSOR = "berth.infra/predecessor"
POOL_COMPONENT = "pool"
CLAIM_COMPONENT = "pool-claim"
ADDRESS_COMPONENT = "pool-address"

Key = tuple[str, str]
"""Namespace and name, which a claim shares with its IPAddress."""


def key_of(obj: Obj) -> Key:
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


def is_prefix_pool(kind: Kind) -> bool:
    return SCOPE_AND_TYPE[kind][1] == "prefix"


def pool_of(obj: Obj) -> Ref | None:
    """The pool of a claim or an IPAddress, unless it is another provider's."""
    named = dig(obj, "spec", "poolRef")
    if not isinstance(named, dict) or not named.get("name"):
        return None
    if (named.get("apiGroup") or GROUP) != GROUP:
        return None
    kind = _BY_NAME.get(str(named.get("kind")))
    return kind.ref(obj["metadata"].get("namespace"), str(named["name"])) if kind else None


def pool_reference(pool: Ref) -> Obj:
    return {"apiGroup": GROUP, "kind": pool.kind.name, "name": pool.name}


def is_annotated(obj: Obj | None, annotation: str) -> bool:
    """Any value counts, even "false"."""
    return annotation in (dig(obj, "metadata", "annotations") or ())


def named_in(obj: Obj | None, annotation: str) -> Key | None:
    """The other claim or IPAddress of the same namespace that this annotation names."""
    name = dig(obj, "metadata", "annotations", annotation)
    if obj is None or not name or name == obj["metadata"]["name"]:
        return None
    return key_of(obj)[0], str(name)


def previous_of(claim: Obj | None) -> Key | None:
    """The ``previous_name`` with which the claim was last served."""
    return named_in(claim, PREVIOUS_NAME)


def has_finalizer(obj: Obj, finalizer: str) -> bool:
    return finalizer in (obj["metadata"].get("finalizers") or ())


def cluster_of(claim: Obj) -> Key | None:
    """The Cluster that the claim names, in its spec or by its label."""
    name = dig(claim, "spec", "clusterName") or dig(claim, "metadata", "labels", CLUSTER_NAME)
    return (key_of(claim)[0], str(name)) if name else None


def is_bound(claim: Obj | None) -> bool:
    """Whether the claim's status points at an address."""
    return bool(dig(claim, "status", "addressRef", "name"))
