"""The options of a cluster registration, and their parsed form."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._core.engine.capability import ITEM_OPTIONS
from .._core.errors import InvalidInput
from .._core.kube import names
from .._core.kube.kinds import SECRET, Ref
from .._core.kube.marks.ownership import Owner
from .._core.task.options import Options, Params

COMPONENT = "argocd"
TYPE_LABEL = "argocd.argoproj.io/secret-type"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
MANAGED_BY = "managed-by"
EVERYWHERE = "*"
"""The scope of a cluster-wide grant. Any other scope is a namespace."""

OPTIONS: Options = ITEM_OPTIONS | {
    "namespace": {"type": "str"},
    "kubeconfig_secret": {
        "type": "dict",
        "options": {
            "name": {"type": "str", "required": True},
            "namespace": {"type": "str"},
            "key": {"type": "str", "default": "value"},
        },
    },
    "cluster_kubeconfig": {"type": "raw"},
    "cluster_context": {"type": "str"},
    "trust_kubeconfig": {"type": "bool", "default": False},
    "argocd_namespace": {"type": "str"},
    "system_namespace": {"type": "str", "default": "kube-system"},
    "namespaces": {"type": "list", "elements": "str"},
    "cluster_resources": {"type": "bool", "default": False},
    "project": {"type": "str"},
    "shard": {"type": "int"},
    "labels": {"type": "dict"},
    "annotations": {"type": "dict"},
    "token_lifetime": {"type": "int"},
    "rotate_token": {"type": "bool", "default": False},
    "force": {"type": "bool", "default": False},
}


class SecretKey(NamedTuple):
    """Where a kubeconfig is kept."""

    namespace: str
    name: str
    key: str

    @property
    def ref(self) -> Ref:
        return SECRET.ref(self.namespace, self.name)


@dataclass(frozen=True)
class Source:
    """The admin's way into the target cluster: a Secret, or a path or document from the task."""

    secret: SecretKey | None = None
    given: Any = field(default=None, repr=False)
    context: str | None = None
    trusted: bool = False


@dataclass(frozen=True)
class Spec:
    name: str
    owner: Owner
    argocd_namespace: str | None
    """None means the REST API if the task has one, and otherwise Argo CD's usual namespace."""
    present: bool = False
    source: Source | None = None
    namespace: str | None = None
    system_namespace: str = "kube-system"
    namespaces: tuple[str, ...] = ()
    cluster_resources: bool = False
    project: str | None = None
    shard: int | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    kept_annotations: tuple[str, ...] = ()
    """The keys whose stored value stays. One that the entry lacks gets its value in ``annotations``, if any."""
    token_lifetime: int | None = None
    rotate_token: bool = False
    force: bool = False
    adopt: bool = False
    inherit: bool = False
    """Adopt only what Arlon would have made of this spec: an unmarked entry with its name and its server."""

    @property
    def scopes(self) -> frozenset[str]:
        """Where the manager needs rights."""
        return scopes_of(self.namespaces)


def scopes_of(namespaces: tuple[str, ...]) -> frozenset[str]:
    return frozenset(namespaces or (EVERYWHERE,))


def cluster_name(value: str, option: str) -> str:
    """Argo CD takes any name, and existing ones are often a kubeconfig context such as an ARN."""
    name = value.strip()
    if not (0 < len(name) <= 253 and name.isprintable()):
        raise InvalidInput(f"{option} must be one line of at most 253 characters.")
    return name


def secret_key(value: str, option: str) -> str:
    if not re.fullmatch(r"[-._a-zA-Z0-9]{1,253}", value.strip()):
        raise InvalidInput(f"{option} must be a key of a Secret, made of letters, digits, '-', '_' and '.'.")
    return value.strip()


def _source(params: Params, namespace: str | None) -> Source | None:
    secret, given = params["kubeconfig_secret"], params["cluster_kubeconfig"]
    if secret and given is not None:
        raise InvalidInput("kubeconfig_secret and cluster_kubeconfig exclude each other. Keep one.")
    if given is not None:
        if not isinstance(given, (str, Mapping)):
            raise InvalidInput("cluster_kubeconfig must be a path, or a kubeconfig as text or as a dictionary.")
        return Source(given=given, context=params["cluster_context"])
    if not secret:
        if params["state"] == "present":
            raise InvalidInput("kubeconfig_secret or cluster_kubeconfig is required with state: present.")
        return None
    secret_namespace = secret["namespace"] or namespace
    if not secret_namespace:
        raise InvalidInput("kubeconfig_secret needs a namespace. Set kubeconfig_secret.namespace or namespace.")
    key = SecretKey(
        names.dns_label(secret_namespace, "kubeconfig_secret.namespace"),
        names.dns_name(secret["name"], "kubeconfig_secret.name"),
        secret_key(secret["key"], "kubeconfig_secret.key"),
    )
    return Source(secret=key, context=params["cluster_context"], trusted=params["trust_kubeconfig"])


def _check(params: Params) -> None:
    if params["shard"] is not None and not 0 <= params["shard"] < 2**31:
        raise InvalidInput("shard must be the number of an application controller, from 0.")
    if params["token_lifetime"] is not None and not 600 <= params["token_lifetime"] <= 2**32:
        raise InvalidInput(f"token_lifetime is in seconds, and Kubernetes allows from 600 to {2**32}.")
    if params["cluster_resources"] and not params["namespaces"]:
        raise InvalidInput("cluster_resources matters only with namespaces. Set namespaces, or remove it.")
    for option, key in (("labels", TYPE_LABEL), ("annotations", MANAGED_BY), ("annotations", LAST_APPLIED)):
        if key in (params[option] or {}):
            raise InvalidInput(f"{option} key {key!r} is reserved by Argo CD. Remove it.")


def parse(params: Params) -> Spec:
    def namespace_in(option: str) -> str | None:
        return names.dns_label(params[option], option) if params[option] else None

    _check(params)
    name = cluster_name(params["name"], "name")
    return Spec(
        name=name,
        owner=Owner.parse(COMPONENT, name, params),
        argocd_namespace=namespace_in("argocd_namespace"),
        present=params["state"] == "present",
        source=_source(params, namespace_in("namespace")),
        namespace=namespace_in("namespace"),
        system_namespace=names.dns_label(params["system_namespace"], "system_namespace"),
        namespaces=tuple(sorted({names.dns_label(entry, "namespaces") for entry in params["namespaces"] or ()})),
        cluster_resources=params["cluster_resources"],
        project=params["project"] and names.dns_name(params["project"], "project"),
        shard=params["shard"],
        labels=names.label_map(params["labels"], "labels"),
        annotations=names.annotation_map(params["annotations"], "annotations"),
        token_lifetime=params["token_lifetime"],
        rotate_token=params["rotate_token"],
        force=params["force"],
        adopt=params["adopt"],
    )
