"""A route as Kamaji reports it in the status of its TenantControlPlane. Pure."""

from __future__ import annotations

from ..._core.kube.kinds import Obj, dig, is_true
from ..._core.kube.settle import Live
from ..._core.kube.shapes import CONDITIONS, Required, check_shape
from ..kinds import GATEWAY, INGRESS
from ..report import TLS_ROUTE_SHAPE, conditions_of, failing_ports, load_balancer
from ..spec import Parent, Route, Spec

_PARENT_DEFAULTS = {"group": GATEWAY.group, "kind": GATEWAY.name}  # Kamaji's schema fills these in.
_GATEWAY_SHAPE = {
    "spec": {"listeners": [{"name": Required(str), "port": Required(int)}]},
    "status": {"conditions": CONDITIONS},
}


def status_of(spec: Spec, route: Route, live: Live) -> Obj:
    return _of_ingress(spec, live.get(spec.ref)) if spec.kind == INGRESS else _of_tls_route(spec, route, live)


def _of_ingress(spec: Spec, ingress: Obj | None) -> Obj:
    """Kamaji's schema requires an error on every port, so a healthy port is left out."""
    entries = []
    for entry in load_balancer(ingress):
        copied = {key: entry[key] for key in ("ip", "hostname") if entry.get(key)}
        if ports := failing_ports(entry):
            copied["ports"] = ports
        entries.append(copied)
    return {"name": spec.name, "namespace": spec.namespace, "loadBalancer": {"ingress": entries or None}}


def _of_tls_route(spec: Spec, route: Route, live: Live) -> Obj:
    tls_route = live.get(spec.ref) or {}
    check_shape(tls_route, TLS_ROUTE_SHAPE, spec.ref)
    ports = []
    for parent in route.parents:
        if dig(conditions_of(tls_route, spec.namespace, parent), "Accepted", "status") == "True":
            ports += _ports(parent, live.get(parent.gateway) or {})
    points = [{"type": "Hostname", "value": f"https://{route.host}:{port}", "port": port} for port in ports]
    parents = dig(tls_route, "status", "parents") or ()
    return {
        "parents": [entry | {"parentRef": _PARENT_DEFAULTS | entry["parentRef"]} for entry in parents],
        "routeRef": {"name": spec.name},
        "accessPoints": points or None,
    }


def _ports(parent: Parent, gateway: Obj) -> list[int]:
    """Those of the TLS listeners that the parent names, once the Gateway is programmed."""
    check_shape(gateway, _GATEWAY_SHAPE, parent.gateway)
    if not is_true(gateway, "Programmed"):
        return []
    ports = []
    for listener in dig(gateway, "spec", "listeners") or ():
        is_named = parent.section in (None, listener["name"]) and parent.port in (None, listener["port"])
        if is_named and listener.get("protocol") == "TLS":
            ports.append(listener["port"])
    return ports
