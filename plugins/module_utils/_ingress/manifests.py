"""A route as each kind of proxy wants it written. Pure."""

from __future__ import annotations

import re

from .._core.kube.kinds import Kind, Obj, dig
from .kinds import CLASS_ANNOTATION, INGRESS, INGRESS_ROUTE_TCP, OWNER_UID, TLS_ROUTE
from .spec import Route, Spec

PASSTHROUGH_ANNOTATIONS = {
    "nginx": "nginx.ingress.kubernetes.io/ssl-passthrough",
    "haproxy": "haproxy.org/ssl-passthrough",
}


def manifest(spec: Spec, route: Route) -> Obj:
    """The object that is wanted, without Berth's marks."""
    annotations = dict(route.annotations)
    metadata: Obj = {"labels": dict(route.labels), "annotations": annotations}
    if route.passthrough in PASSTHROUGH_ANNOTATIONS:
        annotations[PASSTHROUGH_ANNOTATIONS[route.passthrough]] = "true"
    if spec.kind == INGRESS_ROUTE_TCP and route.class_name:  # A Traefik from before the field reads only this.
        annotations[CLASS_ANNOTATION] = route.class_name
    if spec.reference:
        metadata["ownerReferences"] = [spec.reference]
        annotations[OWNER_UID] = spec.reference["uid"]
    return {"metadata": metadata, "spec": _BODIES[spec.kind](route)}


def _ingress(route: Route) -> Obj:
    backend = {"service": {"name": route.service, "port": {"number": route.service_port}}}
    rule = {"host": route.host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}
    return _present(rules=[rule], ingressClassName=route.class_name)


def _ingress_route_tcp(route: Route) -> Obj:
    rule = {"match": f"HostSNI(`{route.host}`)", "services": [{"name": route.service, "port": route.service_port}]}
    return _present(
        routes=[rule],
        tls={"passthrough": True},
        entryPoints=list(route.entry_points),
        ingressClassName=route.class_name,
    )


def _tls_route(route: Route) -> Obj:
    parents = [
        _present(name=each.gateway.name, namespace=each.gateway.namespace, sectionName=each.section, port=each.port)
        for each in route.parents
    ]
    rule = {"backendRefs": [{"name": route.service, "port": route.service_port}]}
    return {"parentRefs": list(route.parent_refs) or parents, "hostnames": [route.host], "rules": [rule]}


_BODIES = {INGRESS: _ingress, INGRESS_ROUTE_TCP: _ingress_route_tcp, TLS_ROUTE: _tls_route}


def _present(**fields: object) -> Obj:
    return {key: value for key, value in fields.items() if value}


def _listed(obj: Obj | None, key: str) -> list[object]:
    entries = dig(obj, "spec", key)
    return entries if isinstance(entries, list) else []


def hosts_of(kind: Kind, obj: Obj | None) -> list[str]:
    """The host names that an object routes now. A lax definition lets it hold anything."""
    if kind == INGRESS:
        return [dig(rule, "host") or "every host" for rule in _listed(obj, "rules")]
    if kind == TLS_ROUTE:
        return [host for host in _listed(obj, "hostnames") if isinstance(host, str)]
    matches = " ".join(str(dig(rule, "match")) for rule in _listed(obj, "routes"))
    return re.findall(r"HostSNI\(`([^`]{1,253})`\)", matches)
