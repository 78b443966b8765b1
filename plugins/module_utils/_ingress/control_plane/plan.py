"""The writes for one TenantControlPlane: those of its Ingress or TLSRoute, then its own status. Pure."""

from __future__ import annotations

from ..._core.errors import BerthError
from ..._core.kube import writes
from ..._core.kube.kinds import Obj, Ref, dig, is_terminating
from ..._core.kube.marks.ownership import Owner, controller_of
from ..._core.kube.settle import Live
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..kinds import COMPONENT
from ..plan import plan
from ..spec import Spec
from .spec import SECTIONS, spec_of
from .status import status_of


def plan_control_plane(ref: Ref, installation: str, live: Live) -> list[KubeWrite]:
    """The spec is derived here, as a conflict may bring a newer control plane."""
    plane = live.get(ref)
    spec = spec_of(ref, plane, installation)
    if spec is None or plane is None:
        return []
    planned: list[KubeWrite] = []
    statuses: Obj = {}
    if spec.route:
        planned += _ensure(spec, ref, live.get(spec.ref))
        statuses[SECTIONS[spec.kind].name] = status_of(spec, spec.route, live)
    for kind, section in SECTIONS.items():
        if section.name in statuses:
            continue
        leftover = live.get(kind.ref_of(plane))
        if leftover and _may_delete(leftover, plane):
            planned.append(KubeWrite("delete", kind.ref_of(plane), leftover))
        if section.status_in(plane) is not None:
            statuses[section.name] = None
    if statuses:
        planned += writes.set_status(ref, plane, {"kubernetesResources": statuses})
    return planned


def _ensure(spec: Spec, plane: Ref, stored: Obj | None) -> list[KubeWrite]:
    if stored and not controller_of(stored) and not spec.owner.owns(stored):
        msg = f"{spec.ref} exists and is not this resource's. Delete it, or give it a controller reference to {plane}."
        raise BerthError(Reason.NOT_OWNED, msg)
    return plan(spec, {spec.ref: stored})


def _may_delete(route: Obj, plane: Obj) -> bool:
    if is_terminating(route):
        return False
    marked = Owner.of(route)
    if marked and marked.component == COMPONENT:
        return False  # A control_plane_ingress task keeps it, so it is that task's to remove.
    return bool(dig(controller_of(route), "uid") == plane["metadata"]["uid"])
