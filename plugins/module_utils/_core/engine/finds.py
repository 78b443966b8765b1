"""What a capability tells ``discover``: each thing that exists, as the options that would keep it as it is."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..home import Home
from ..kube.kinds import Obj, dig
from ..kube.marks.ownership import MOVING, Owner, controller_of
from ..kube.writes import FIELDS
from ..task.options import Options, Params
from .reader import Reader

_CLUSTER_LABELS = ("cluster.x-k8s.io/cluster-name", "kamaji.clastix.io/name")
_CLUSTER_KINDS = ("Cluster", "TenantControlPlane")


class Use(NamedTuple):
    """An address, a CIDR or a range that an object uses."""

    value: str
    purpose: str
    """A name for a NetBox claim of this value."""


@dataclass(frozen=True)
class Find:
    """One item that a tenant could list."""

    section: str
    title: str
    """Names it in comments."""
    namespace: str
    """Empty for something that lies in none."""
    name: str
    options: Params | None
    """Without ``name`` and ``namespace``. None if it must be left out, and then ``doubts`` says why."""
    owner: Owner | None = None
    """What its marks say."""
    tenant: str | None = None
    """Whose it is, where it has no marks and the capability has other evidence."""
    cluster: str | None = None
    """The Cluster or TenantControlPlane in its namespace that it names."""
    doubts: tuple[str, ...] = ()
    is_remark: bool = False
    """It is no item, and only adds ``doubts`` about one that was found before."""
    uses: tuple[Use, ...] = ()
    home: Home | None = None
    protected: bool = False
    named_after: str | None = None
    """What its tenant's objects are named after, since a rename."""
    renaming: str | None = None
    """Its tenant's old name, while that rename is unfinished."""
    kubeconfig: tuple[str, str] | None = None
    """Namespace and name of the Secret through which it reaches the tenant's cluster."""


@dataclass(frozen=True, eq=False)
class KnownTenant:
    """A tenant, with all that its marked and its namespace's objects have shown."""

    name: str
    namespace: str
    shares_namespace: bool
    kubeconfig_secret: Mapping[str, str]
    """Where its controller keeps the admin kubeconfig, or else where Cluster API would."""
    uses: tuple[Use, ...]


@dataclass(frozen=True)
class Discoverer:
    """How one package's objects become options. Both functions only read."""

    finds: Callable[[Reader], Iterable[Find]]
    """What has marks, or lies in a tenant's namespace."""
    related: Callable[[Reader, Sequence[KnownTenant]], Iterable[Find]] = lambda reader, tenants: ()
    """What can be told to be a tenant's only once the tenants are known."""


def without_defaults(declared: Options, options: Params) -> dict[str, Any]:
    """The options that say something: those with a value that is not their default."""
    kept = {}
    for name, value in options.items():
        is_empty = value is None or value in ("", [], {})
        if not is_empty and value != declared[name].get("default"):
            kept[name] = value
    return kept


def set_by_berth(obj: Obj, *path: str) -> dict[str, Any]:
    """The entries of this mapping that an item's options gave. Other people's stay unlisted, and so untouched."""
    try:
        shape = dig(json.loads(dig(obj, "metadata", "annotations", FIELDS) or "{}"), *path)
    except (ValueError, RecursionError):
        return {}
    stored = dig(obj, *path)
    if not (isinstance(shape, dict) and isinstance(stored, dict)):
        return {}
    return {key: stored[key] for key in sorted(stored) if key in shape and not key.startswith("berth.infra/")}


def cluster_named_by(obj: Obj) -> str | None:
    """The cluster that an object's owner reference or label names."""
    for reference in dig(obj, "metadata", "ownerReferences") or ():
        if reference["kind"] in _CLUSTER_KINDS:
            return str(reference["name"])
    labels = dig(obj, "metadata", "labels") or {}
    return next((labels[label] for label in _CLUSTER_LABELS if labels.get(label)), None)


def about_controller(obj: Obj) -> tuple[str, ...]:
    """The doubt about an object that is not Berth's and that another one controls."""
    controller = controller_of(obj)
    if controller is None or Owner.of(obj):
        return ()
    return (f"{controller['kind']} {controller['name']} controls it. Before adopting it, see {MOVING}.",)
