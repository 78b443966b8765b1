"""The ingress section of Kamaji's TenantControlPlane, served by the planner of the direct module."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._core.engine.controller import Controller
from .._core.engine.outcome import Outcome
from .._core.errors import BerthError, InvalidInput, Waiting
from .._core.kube import names, writes
from .._core.kube.kinds import Kind, Obj, Ref, dig, is_terminating, rule
from .._core.kube.ownership import Owner, controller_of, reference_to
from .._core.kube.settle import Live, settle
from .._core.kube.writes import KubeWrite
from .._core.reasons import Reason
from .._core.task.context import Context
from .._core.task.options import as_dict, as_int, as_text
from . import cautions
from . import spec as direct
from .kinds import INGRESS, TENANT_CONTROL_PLANE
from .plan import plan
from .reasons import IngressReason
from .spec import Route, Spec, split_hostname
from .status import load_balancer, report

COMPONENT = "tenant-control-plane"
PAUSED = "kamaji.clastix.io/paused"
_SECTION = "spec.controlPlane.ingress"
_SERVICE = "status.kubernetesResources.service.name"


def _route(plane: Obj, section: Obj) -> Route:
    service = dig(plane, "status", "kubernetesResources", "service")
    if not (dig(service, "name") and dig(service, "port")):
        raise Waiting(IngressReason.SERVICE_NOT_READY, "status.kubernetesResources.service has no name and port yet.")
    if not section.get("hostname"):
        raise InvalidInput(f"{_SECTION}.hostname is empty. Set it to a DNS name.")
    host, port = split_hostname(as_text(section["hostname"], f"{_SECTION}.hostname"), f"{_SECTION}.hostname")
    class_name, class_field = section.get("ingressClassName"), f"{_SECTION}.ingressClassName"
    field = f"{_SECTION}.additionalMetadata"
    labels, annotations = (
        as_dict(dig(section, "additionalMetadata", key) or {}, f"{field}.{key}") for key in ("labels", "annotations")
    )
    identity = {"project": "kamaji", "name": plane["metadata"]["name"], "component": "ingress"}
    return Route(
        host=host,
        port=port,
        service=names.dns_label(as_text(service["name"], _SERVICE), _SERVICE),
        service_port=as_int(service["port"], "status.kubernetesResources.service.port"),
        class_name=names.dns_name(as_text(class_name, class_field), class_field) if class_name else None,
        labels=names.label_map(labels, f"{field}.labels") | {f"kamaji.clastix.io/{k}": v for k, v in identity.items()},
        annotations=names.annotation_map(annotations, f"{field}.annotations"),
    )


def _spec(installation: str, ref: Ref, plane: Obj | None) -> Spec | None:
    """None for a control plane that is going: the garbage collector takes its Ingress."""
    if plane is None or is_terminating(plane):
        return None
    if PAUSED in (plane["metadata"].get("annotations") or {}):
        raise Waiting(IngressReason.PAUSED, f"The annotation {PAUSED} is set.")
    section = dig(plane, "spec", "controlPlane", "ingress")
    return Spec(
        ref.namespace,
        ref.name,
        Owner(installation, COMPONENT, ref.name),
        route=None if section is None else _route(plane, as_dict(section, _SECTION)),
        reference=reference_to(ref.kind, plane),
    )


def _status(spec: Spec, ingress: Obj | None) -> Obj:
    """Kamaji's schema requires an error on every port, so a healthy port is left out."""
    entries = [
        {key: entry[key] for key in ("ip", "hostname") if entry.get(key)}
        | ({"ports": ports} if (ports := [port for port in entry.get("ports", ()) if port.get("error")]) else {})
        for entry in load_balancer(ingress)
    ]
    return {"name": spec.name, "namespace": spec.namespace, "loadBalancer": {"ingress": entries or None}}


def _clean_up(spec: Spec, ref: Ref, plane: Obj, ingress: Obj | None) -> list[KubeWrite]:
    """An Ingress that a ``control_plane_ingress`` task keeps is that task's to remove, whoever controls it."""
    planned = []
    if ingress and not is_terminating(ingress) and dig(controller_of(ingress), "uid") == plane["metadata"]["uid"]:
        marked = Owner.of(ingress)
        if not (marked and marked.component == direct.COMPONENT):
            planned.append(KubeWrite("delete", spec.ref, ingress))
    if dig(plane, "status", "kubernetesResources", "ingress") is not None:
        planned += writes.set_status(ref, plane, {"kubernetesResources": {"ingress": None}})
    return planned


def _plan(installation: str, ref: Ref, live: Live) -> list[KubeWrite]:
    plane = live.get(ref)
    spec = _spec(installation, ref, plane)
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


def _serve_one(context: Context, kind: Kind, ingresses: dict[Ref, Obj], plane: Obj) -> Outcome:
    ref = kind.ref_of(plane)

    def result(live: Live) -> Outcome:
        spec = _spec(context.installation, ref, live.get(ref))
        if not (spec and spec.route):
            return Outcome.absent()
        outcome, ingress = report(spec, live), live.get(spec.ref)
        if ingress == ingresses.get(spec.ref):
            return outcome  # A pass with nothing to do stays small, however many resources there are.
        outcome = outcome.warn(*cautions.about_write(spec, ingresses))
        if dig(ingress, "metadata", "uid"):  # In check mode a new one has yet to get the default class.
            outcome = outcome.warn(*cautions.about_class(spec, ingress, f"{_SECTION}.ingressClassName"))
        return outcome

    observed = {ref: plane, INGRESS.ref_of(plane): ingresses.get(INGRESS.ref_of(plane))}
    return settle(context, str(ref), observed, partial(_plan, context.installation, ref), result)


def serve(context: Context, kind: Kind, planes: Sequence[Obj]) -> list[Outcome]:
    ingresses = context.kube.find(map(INGRESS.ref_of, planes))
    return context.each(partial(_serve_one, context, kind, ingresses), planes)


CONTROLLERS: tuple[Controller, ...] = (
    Controller(
        versions=(TENANT_CONTROL_PLANE,),
        serve=serve,
        rules=(
            rule(TENANT_CONTROL_PLANE, "get"),
            rule(TENANT_CONTROL_PLANE, "patch", subresource="status"),
            # Clusters that enforce owner references, such as OpenShift, want this for blockOwnerDeletion.
            rule(TENANT_CONTROL_PLANE, "update", subresource="finalizers"),
            rule(INGRESS, "get", "list", "create", "patch", "delete"),
        ),
        original="Kamaji",
        leader_leases=("kamaji.clastix.io",),
        retry_after=10,
        wakes_on=(INGRESS,),
        opt_in=True,
        independent=True,
    ),
)
