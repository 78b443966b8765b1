"""The writes for one TenantControlPlane: those of its Ingress, then its own status. Pure."""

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
from ..report import failing_ports, load_balancer
from ..spec import Spec
from .spec import spec_of


def plan_control_plane(ref: Ref, installation: str, live: Live) -> list[KubeWrite]:
    """The spec is derived here, as a conflict may bring a newer control plane."""
    plane = live.get(ref)
    spec = spec_of(ref, plane, installation)
    if spec is None or plane is None:
        return []
    ingress = live.get(spec.ref)
    if spec.route is None:
        return _clean_up(spec, ref, plane, ingress)
    if ingress and not controller_of(ingress) and not spec.owner.owns(ingress):
        msg = f"{spec.ref} exists and is not this resource's. Delete it, or give it a controller reference to {ref}."
        raise BerthError(Reason.NOT_OWNED, msg)
    status = {"kubernetesResources": {"ingress": _status(spec, ingress)}}
    return plan(spec, live) + writes.set_status(ref, plane, status)


def _clean_up(spec: Spec, ref: Ref, plane: Obj, ingress: Obj | None) -> list[KubeWrite]:
    planned = []
    if ingress and _may_delete(ingress, plane):
        planned.append(KubeWrite("delete", spec.ref, ingress))
    if dig(plane, "status", "kubernetesResources", "ingress") is not None:
        planned += writes.set_status(ref, plane, {"kubernetesResources": {"ingress": None}})
    return planned


def _may_delete(ingress: Obj, plane: Obj) -> bool:
    if is_terminating(ingress):
        return False
    marked = Owner.of(ingress)
    if marked and marked.component == COMPONENT:
        return False  # A control_plane_ingress task keeps it, so it is that task's to remove.
    return bool(dig(controller_of(ingress), "uid") == plane["metadata"]["uid"])


def _status(spec: Spec, ingress: Obj | None) -> Obj:
    """The Ingress as Kamaji reports it. Its schema requires an error on every port, so a healthy port is left out."""
    entries = []
    for entry in load_balancer(ingress):
        copied = {key: entry[key] for key in ("ip", "hostname") if entry.get(key)}
        if ports := failing_ports(entry):
            copied["ports"] = ports
        entries.append(copied)
    return {"name": spec.name, "namespace": spec.namespace, "loadBalancer": {"ingress": entries or None}}
