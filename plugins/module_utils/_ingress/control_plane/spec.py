"""From the ingress section of a TenantControlPlane to a spec. Pure."""

from __future__ import annotations

from ..._core.errors import InvalidInput, Waiting
from ..._core.kube import names
from ..._core.kube.kinds import Obj, Ref, dig, is_terminating
from ..._core.kube.marks.ownership import Owner, reference_to
from ..._core.task.options import as_dict, as_int, as_text
from ..options import split_hostname
from ..reasons import IngressReason
from ..spec import Route, Spec

_COMPONENT = "tenant-control-plane"
_PAUSED = "kamaji.clastix.io/paused"
_SECTION = "spec.controlPlane.ingress"
_METADATA = f"{_SECTION}.additionalMetadata"
_SERVICE = "status.kubernetesResources.service"
CLASS_FIELD = f"{_SECTION}.ingressClassName"


def spec_of(ref: Ref, plane: Obj | None, installation: str) -> Spec | None:
    """None for a control plane that is going: the garbage collector takes its Ingress."""
    if plane is None or is_terminating(plane):
        return None
    if _PAUSED in (plane["metadata"].get("annotations") or {}):
        raise Waiting(IngressReason.PAUSED, f"The annotation {_PAUSED} is set.")
    section = dig(plane, "spec", "controlPlane", "ingress")
    return Spec(
        ref.namespace,
        ref.name,
        Owner(installation, _COMPONENT, ref.name),
        route=None if section is None else _route(plane, as_dict(section, _SECTION)),
        reference=reference_to(ref.kind, plane),
    )


def _route(plane: Obj, section: Obj) -> Route:
    service = dig(plane, "status", "kubernetesResources", "service")
    if not (dig(service, "name") and dig(service, "port")):
        raise Waiting(IngressReason.SERVICE_NOT_READY, f"{_SERVICE} has no name and port yet.")
    if not section.get("hostname"):
        raise InvalidInput(f"{_SECTION}.hostname is empty. Set it to a DNS name.")
    host, port = split_hostname(as_text(section["hostname"], f"{_SECTION}.hostname"), f"{_SECTION}.hostname")
    class_name = section.get("ingressClassName")
    labels = as_dict(dig(section, "additionalMetadata", "labels") or {}, f"{_METADATA}.labels")
    annotations = as_dict(dig(section, "additionalMetadata", "annotations") or {}, f"{_METADATA}.annotations")
    kamajis_labels = {
        "kamaji.clastix.io/project": "kamaji",
        "kamaji.clastix.io/name": plane["metadata"]["name"],
        "kamaji.clastix.io/component": "ingress",
    }
    return Route(
        host=host,
        port=port,
        service=names.dns_label(as_text(service["name"], f"{_SERVICE}.name"), f"{_SERVICE}.name"),
        service_port=as_int(service["port"], f"{_SERVICE}.port"),
        class_name=names.dns_name(as_text(class_name, CLASS_FIELD), CLASS_FIELD) if class_name else None,
        labels=names.label_map(labels, f"{_METADATA}.labels") | kamajis_labels,
        annotations=names.annotation_map(annotations, f"{_METADATA}.annotations"),
    )
