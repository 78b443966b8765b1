"""Kubernetes kinds and references to objects. Objects themselves are plain dicts."""

from __future__ import annotations

from typing import Any, NamedTuple
from urllib.parse import quote

Obj = dict[str, Any]


class Kind(NamedTuple):
    group: str
    version: str
    plural: str
    name: str
    namespaced: bool = True
    older: tuple[str, ...] = ()
    """Earlier versions with the same fields, newest first. The client speaks the first that the cluster serves."""

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def root(self) -> str:
        return f"/{'apis' if self.group else 'api'}/{self.api_version}"

    def path(self, namespace: str | None = None) -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and self.namespaced else ""
        return f"{self.root}{scope}/{self.plural}"

    def ref(self, namespace: str | None, name: str) -> Ref:
        return Ref(self, (namespace or "") if self.namespaced else "", name)

    def ref_of(self, obj: Obj) -> Ref:
        return self.ref(obj["metadata"].get("namespace"), obj["metadata"]["name"])


class Ref(NamedTuple):
    kind: Kind
    namespace: str
    name: str

    @property
    def path(self) -> str:
        return f"{self.kind.path(self.namespace)}/{quote(self.name, safe='')}"

    def __str__(self) -> str:
        return f"{self.kind.name} {self.namespace}{'/' if self.namespace else ''}{self.name}"


NAMESPACE = Kind("", "v1", "namespaces", "Namespace", namespaced=False)
SECRET = Kind("", "v1", "secrets", "Secret")
SERVICE = Kind("", "v1", "services", "Service")
SERVICE_ACCOUNT = Kind("", "v1", "serviceaccounts", "ServiceAccount")
EVENT = Kind("", "v1", "events", "Event")
LEASE = Kind("coordination.k8s.io", "v1", "leases", "Lease")
CRD = Kind("apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition", namespaced=False)
_RBAC = "rbac.authorization.k8s.io"
ROLE = Kind(_RBAC, "v1", "roles", "Role")
ROLE_BINDING = Kind(_RBAC, "v1", "rolebindings", "RoleBinding")
CLUSTER_ROLE = Kind(_RBAC, "v1", "clusterroles", "ClusterRole", namespaced=False)
CLUSTER_ROLE_BINDING = Kind(_RBAC, "v1", "clusterrolebindings", "ClusterRoleBinding", namespaced=False)


def dig(obj: Any, *path: str) -> Any:
    """The value at this path of keys, or None."""
    for key in path:
        obj = obj.get(key) if isinstance(obj, dict) else None
    return obj


def is_terminating(obj: Obj) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def is_true(obj: Obj | None, condition_type: str) -> bool:
    """Whether the object reports this condition as True."""
    conditions = dig(obj, "status", "conditions") or ()
    return any(each["type"] == condition_type and each["status"] == "True" for each in conditions)


def rule(kind: Kind, *verbs: str, subresource: str = "") -> Obj:
    """An RBAC rule for one kind."""
    resource = f"{kind.plural}/{subresource}" if subresource else kind.plural
    return {"apiGroups": [kind.group], "resources": [resource], "verbs": list(verbs)}
