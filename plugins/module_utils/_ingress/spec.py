"""An ingress as the planner sees it, whether it came from a task or from a control plane."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .._core.kube.kinds import Kind, Obj, Ref
from .._core.kube.marks.ownership import Owner
from .kinds import INGRESS, ROUTE_KINDS, TENANT_CONTROL_PLANE


@dataclass(frozen=True)
class Parent:
    """A Gateway, or one of its listeners."""

    gateway: Ref
    section: str | None
    port: int | None


@dataclass(frozen=True)
class Route:
    """What a present ingress routes, and how."""

    host: str
    port: int | None
    service: str
    service_port: int
    class_name: str | None
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    passthrough: str | None = None
    entry_points: tuple[str, ...] = ()
    parents: tuple[Parent, ...] = ()
    parent_refs: tuple[Obj, ...] = ()
    """The parents as a control plane spells them. They are written so, or Kamaji would change them back."""

    @property
    def endpoint(self) -> str:
        return f"https://{self.host}:{self.port or self.service_port}"


@dataclass(frozen=True)
class Spec:
    """One item. ``owner`` gives Berth's marks, and ``reference`` is the ``owner`` option."""

    namespace: str
    name: str
    owner: Owner
    kind: Kind = INGRESS
    route: Route | None = None
    """None means absent."""
    reference: Obj | None = None
    """The owner reference to set. Its uid is None until it has been looked up."""
    adopt: bool = False
    wait: bool = False

    @property
    def ref(self) -> Ref:
        return self.kind.ref(self.namespace, self.name)

    @property
    def other_refs(self) -> list[Ref]:
        """Where an earlier run with another ``passthrough`` would have put the route."""
        return [kind.ref(self.namespace, self.name) for kind in ROUTE_KINDS if kind != self.kind]


def kamaji_would_delete(reference: Obj, name: str) -> bool:
    """Whether a TenantControlPlane of the route's name controls it. Kamaji removes one that it has not asked for."""
    is_namesake = reference["kind"] == TENANT_CONTROL_PLANE.name and reference["name"] == name
    return is_namesake and bool(reference["controller"])
