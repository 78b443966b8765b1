"""How an Ingress, an IngressRouteTCP or a TLSRoute becomes options."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._core.engine.finds import Discoverer, Find, about_controller, cluster_named_by, set_by_berth, without_defaults
from .._core.engine.reader import Reader
from .._core.kube.kinds import Kind, Obj, Ref, dig, is_terminating
from .._core.kube.marks.ownership import Owner
from .._core.task.options import Params
from .kinds import CLASS_ANNOTATION, INGRESS, INGRESS_ROUTE_TCP, OWNER_UID, ROUTE_KINDS, TENANT_CONTROL_PLANE, TLS_ROUTE
from .manifests import PASSTHROUGH_ANNOTATIONS, hosts_of
from .options import OPTIONS

_OTHER_SHAPE = "It does not send one host name to one Service's port by number, which is all that Berth's routes do."
_NOT_FOR_THE_API = "Nothing shows that it leads to an API server."


def _finds(reader: Reader) -> Iterator[Find]:
    planes = {TENANT_CONTROL_PLANE.ref_of(plane): plane for plane in reader.all(TENANT_CONTROL_PLANE)}
    for kind in ROUTE_KINDS:
        for route in reader.all(kind):
            if not is_terminating(route):
                yield find_of(kind, route, planes)


def find_of(kind: Kind, route: Obj, planes: Mapping[Ref, Obj]) -> Find:
    ref, owner, cluster = kind.ref_of(route), Owner.of(route), cluster_named_by(route)
    options = _options(kind, route, planes.get(TENANT_CONTROL_PLANE.ref(ref.namespace, ref.name)))
    doubts = about_controller(route)
    if options is None:
        doubts = (_OTHER_SHAPE,)
    elif not (owner or _leads_to_api_server(ref, options, planes)):
        options, doubts = None, (_NOT_FOR_THE_API,)
    return Find("ingress", str(ref), ref.namespace, ref.name, options, owner, cluster=cluster, doubts=doubts)


def _leads_to_api_server(ref: Ref, options: Params, planes: Mapping[Ref, Obj]) -> bool:
    service = options["service"]
    is_a_planes = TENANT_CONTROL_PLANE.ref(ref.namespace, service["name"]) in planes
    return is_a_planes or "passthrough" in options or "port" not in service


def _only(entries: Any) -> Obj | None:
    is_one = isinstance(entries, list) and len(entries) == 1 and isinstance(entries[0], dict)
    return entries[0] if is_one else None


def _options(kind: Kind, route: Obj, plane: Obj | None) -> Params | None:
    """None for a route that no options would leave as it is."""
    hosts, own = hosts_of(kind, route), _OWN_OPTIONS[kind](route)
    if len(hosts) != 1 or own is None:
        return None
    name, port = own.pop("service")
    if not (isinstance(name, str) and isinstance(port, int)):
        return None
    annotations = set_by_berth(route, "metadata", "annotations")
    annotations.pop(PASSTHROUGH_ANNOTATIONS.get(own["passthrough"], ""), None)
    if kind == INGRESS_ROUTE_TCP and own["ingress_class_name"]:
        annotations.pop(CLASS_ANNOTATION, None)
    options = {
        "hostname": _with_port(hosts[0], plane),
        "service": without_defaults(OPTIONS["service"]["options"], {"name": name, "port": port}),
        **own,
        "labels": set_by_berth(route, "metadata", "labels"),
        "annotations": annotations,
        "owner": _owner(route),
    }
    return without_defaults(OPTIONS, options)


def _with_port(host: str, plane: Obj | None) -> str:
    """A route does not store the port that clients use, but a TenantControlPlane's host name may have it."""
    asked = str(dig(plane, "spec", "controlPlane", "ingress", "hostname"))
    return asked if asked.rpartition(":")[0] == host else host


def _owner(route: Obj) -> Params | None:
    uid = dig(route, "metadata", "annotations", OWNER_UID)
    for reference in dig(route, "metadata", "ownerReferences") or ():
        if reference["uid"] == uid:
            named = {"api_version": reference["apiVersion"], "kind": reference["kind"], "name": reference["name"]}
            return named | {"controller": bool(reference.get("controller"))}
    return None


def _of_ingress(ingress: Obj) -> dict[str, Any] | None:
    rule = _only(dig(ingress, "spec", "rules"))
    paths = dig(rule, "http", "paths")
    if not (dig(rule, "host") and paths) or (paths[0].get("path"), paths[0].get("pathType")) != ("/", "Prefix"):
        return None
    service = dig(paths[0], "backend", "service")
    # On Berth's own Ingress, an annotation that someone else has set stays theirs.
    is_marked = Owner.of(ingress) is not None
    annotations = (
        set_by_berth(ingress, "metadata", "annotations") if is_marked else ingress["metadata"].get("annotations")
    )
    proxies = [proxy for proxy, key in PASSTHROUGH_ANNOTATIONS.items() if dig(annotations, key) == "true"]
    return {
        "service": (dig(service, "name"), dig(service, "port", "number")),
        "ingress_class_name": dig(ingress, "spec", "ingressClassName"),
        "passthrough": proxies[0] if proxies else None,
    }


def _of_ingress_route_tcp(route: Obj) -> dict[str, Any] | None:
    rule = _only(dig(route, "spec", "routes"))
    service = _only(dig(rule, "services"))
    matches = [f"HostSNI(`{host}`)" for host in hosts_of(INGRESS_ROUTE_TCP, route)]
    if service is None or dig(rule, "match") not in matches or dig(route, "spec", "tls", "passthrough") is not True:
        return None
    if _is_elsewhere(service, route):
        return None
    class_name = dig(route, "spec", "ingressClassName") or dig(route, "metadata", "annotations", CLASS_ANNOTATION)
    return {
        "service": (service.get("name"), service.get("port")),
        "ingress_class_name": class_name,
        "passthrough": "traefik",
        "entry_points": dig(route, "spec", "entryPoints"),
    }


def _of_tls_route(route: Obj) -> dict[str, Any] | None:
    service, parents = _only(dig(_only(dig(route, "spec", "rules")), "backendRefs")), dig(route, "spec", "parentRefs")
    if service is None or _is_elsewhere(service, route) or not isinstance(parents, list):
        return None
    return {
        "service": (service.get("name"), service.get("port")),
        "passthrough": "gateway",
        "parent_refs": [_parent(parent, route) for parent in parents],
    }


def _is_elsewhere(reference: Any, route: Obj) -> bool:
    return dig(reference, "namespace") not in (None, route["metadata"]["namespace"])


def _parent(parent: Any, route: Obj) -> Params:
    options = {
        "name": dig(parent, "name"),
        "namespace": parent["namespace"] if _is_elsewhere(parent, route) else None,
        "section_name": dig(parent, "sectionName"),
        "port": dig(parent, "port"),
    }
    return without_defaults(OPTIONS["parent_refs"]["options"], options)


_OWN_OPTIONS = {INGRESS: _of_ingress, INGRESS_ROUTE_TCP: _of_ingress_route_tcp, TLS_ROUTE: _of_tls_route}
DISCOVERER = Discoverer(_finds)
