"""A route as each kind of proxy wants it written."""

from __future__ import annotations

import re

from .._core.kube.kinds import Kind, Obj, dig
from .kinds import CLASS_ANNOTATION, INGRESS, INGRESS_ROUTE_TCP, TLS_ROUTE
from .spec import Route

_ANNOTATIONS = {"nginx": "nginx.ingress.kubernetes.io/ssl-passthrough", "haproxy": "haproxy.org/ssl-passthrough"}


def _ingress(route: Route) -> Obj:
    backend = {"service": {"name": route.service, "port": {"number": route.service_port}}}
    rule = {"host": route.host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}
    return {"rules": [rule]} | ({"ingressClassName": route.class_name} if route.class_name else {})


def _ingress_route_tcp(route: Route) -> Obj:
    rule = {"match": f"HostSNI(`{route.host}`)", "services": [{"name": route.service, "port": route.service_port}]}
    entry_points = {"entryPoints": list(route.entry_points)} if route.entry_points else {}
    class_name = {"ingressClassName": route.class_name} if route.class_name else {}
    return {"routes": [rule], "tls": {"passthrough": True}, **entry_points, **class_name}


def _tls_route(route: Route) -> Obj:
    parents = [
        {"name": parent.gateway.name, "namespace": parent.gateway.namespace}
        | ({"sectionName": parent.section} if parent.section else {})
        | ({"port": parent.port} if parent.port else {})
        for parent in route.parents
    ]
    rule = {"backendRefs": [{"name": route.service, "port": route.service_port}]}
    return {"parentRefs": parents, "hostnames": [route.host], "rules": [rule]}


_SPECS = {INGRESS: _ingress, INGRESS_ROUTE_TCP: _ingress_route_tcp, TLS_ROUTE: _tls_route}


def manifest(kind: Kind, route: Route) -> Obj:
    annotations = dict(route.annotations)
    if route.passthrough in _ANNOTATIONS:
        annotations[_ANNOTATIONS[route.passthrough]] = "true"
    if kind == INGRESS_ROUTE_TCP and route.class_name:  # A Traefik from before the field reads only this.
        annotations[CLASS_ANNOTATION] = route.class_name
    return {"metadata": {"labels": dict(route.labels), "annotations": annotations}, "spec": _SPECS[kind](route)}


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
