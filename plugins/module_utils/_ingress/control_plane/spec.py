"""From the ingress or gateway section of a TenantControlPlane to a spec. Pure."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..._core.errors import InvalidInput, Waiting
from ..._core.kube import names
from ..._core.kube.kinds import Kind, Obj, Ref, dig, is_terminating
from ..._core.kube.marks.ownership import Owner, reference_to
from ..._core.task.options import Options, Params, as_dict, as_int, as_text, validate
from ..kinds import GATEWAY, INGRESS, TLS_ROUTE
from ..options import split_hostname
from ..reasons import IngressReason
from ..spec import Parent, Route, Spec


class Section(NamedTuple):
    name: str
    """Its key under ``spec.controlPlane``, and under ``status.kubernetesResources``."""
    component: str
    """What Kamaji labels the section's object with."""

    @property
    def field(self) -> str:
        return f"spec.controlPlane.{self.name}"

    def spec_in(self, plane: Obj | None) -> object:
        return dig(plane, "spec", "controlPlane", self.name)

    def status_in(self, plane: Obj | None) -> object:
        return dig(plane, "status", "kubernetesResources", self.name)


SECTIONS = {INGRESS: Section("ingress", "ingress"), TLS_ROUTE: Section("gateway", "gateway_routes")}
CLASS_FIELD = f"{SECTIONS[INGRESS].field}.ingressClassName"
_PARENTS_FIELD = f"{SECTIONS[TLS_ROUTE].field}.parentRefs"
_COMPONENT = "tenant-control-plane"
_PAUSED = "kamaji.clastix.io/paused"
_SERVICE = "status.kubernetesResources.service"
_PARENT: Options = {
    "group": {"type": "str"},
    "kind": {"type": "str"},
    "namespace": {"type": "str"},
    "name": {"type": "str", "required": True},
    "sectionName": {"type": "str"},
    "port": {"type": "int"},
}


def spec_of(ref: Ref, plane: Obj | None, installation: str) -> Spec | None:
    """None for a control plane that is going: the garbage collector takes its route."""
    if plane is None or is_terminating(plane):
        return None
    if _PAUSED in (plane["metadata"].get("annotations") or {}):
        raise Waiting(IngressReason.PAUSED, f"The annotation {_PAUSED} is set.")
    owner = Owner(installation, _COMPONENT, ref.name)
    spec = Spec(ref.namespace, ref.name, owner, reference=reference_to(ref.kind, plane))
    kinds = [kind for kind, section in SECTIONS.items() if section.spec_in(plane) is not None]
    if len(kinds) > 1:
        raise InvalidInput("spec.controlPlane has both ingress and gateway. Keep one.")
    if not kinds:
        return spec
    (kind,) = kinds
    given = as_dict(SECTIONS[kind].spec_in(plane), SECTIONS[kind].field)
    route = _route(plane, SECTIONS[kind], given)
    route = _with_class(route, given) if kind == INGRESS else _with_parents(route, given, ref.namespace)
    return replace(spec, kind=kind, route=route)


def _route(plane: Obj, section: Section, given: Obj) -> Route:
    service = dig(plane, "status", "kubernetesResources", "service")
    if not (dig(service, "name") and dig(service, "port")):
        raise Waiting(IngressReason.SERVICE_NOT_READY, f"{_SERVICE} has no name and port yet.")
    hostname_field, metadata_field = f"{section.field}.hostname", f"{section.field}.additionalMetadata"
    if not given.get("hostname"):
        raise InvalidInput(f"{hostname_field} is empty. Set it to a DNS name.")
    host, port = split_hostname(as_text(given["hostname"], hostname_field), hostname_field)
    labels = as_dict(dig(given, "additionalMetadata", "labels") or {}, f"{metadata_field}.labels")
    annotations = as_dict(dig(given, "additionalMetadata", "annotations") or {}, f"{metadata_field}.annotations")
    kamajis_labels = {
        "kamaji.clastix.io/project": "kamaji",
        "kamaji.clastix.io/name": plane["metadata"]["name"],
        "kamaji.clastix.io/component": section.component,
    }
    return Route(
        host=host,
        port=port,
        service=names.dns_label(as_text(service["name"], f"{_SERVICE}.name"), f"{_SERVICE}.name"),
        service_port=as_int(service["port"], f"{_SERVICE}.port"),
        class_name=None,
        labels=names.label_map(labels, f"{metadata_field}.labels") | kamajis_labels,
        annotations=names.annotation_map(annotations, f"{metadata_field}.annotations"),
    )


def _with_class(route: Route, given: Obj) -> Route:
    if not given.get("ingressClassName"):
        return route
    return replace(route, class_name=names.dns_name(as_text(given["ingressClassName"], CLASS_FIELD), CLASS_FIELD))


def _with_parents(route: Route, given: Obj, namespace: str) -> Route:
    entries = given.get("parentRefs")
    if not (entries and isinstance(entries, list)):
        raise InvalidInput(f"{_PARENTS_FIELD} must list a Gateway, as [{{name: edge}}].")
    checked = [validate(_PARENT, as_dict(entry, _PARENTS_FIELD), f"{_PARENTS_FIELD}.") for entry in entries]
    return replace(
        route,
        parents=tuple(_parent(entry, namespace) for entry in checked),
        parent_refs=tuple({key: value for key, value in entry.items() if value is not None} for entry in checked),
    )


def _parent(entry: Params, namespace: str) -> Parent:
    group, name = entry["group"] or GATEWAY.group, entry["kind"] or GATEWAY.name
    kind = GATEWAY if (group, name) == (GATEWAY.group, GATEWAY.name) else Kind(group, "", "", name)
    parent = kind.ref(
        names.dns_label(entry["namespace"] or namespace, f"{_PARENTS_FIELD}.namespace"),
        names.dns_name(entry["name"], f"{_PARENTS_FIELD}.name"),
    )
    return Parent(parent, entry["sectionName"], entry["port"])
