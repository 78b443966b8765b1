"""From what is in the cluster to an item's report. Pure."""

from __future__ import annotations

from collections.abc import Iterator

from .._core.engine.outcome import Outcome, Status
from .._core.errors import Waiting
from .._core.kube.kinds import Obj, dig
from .._core.kube.settle import Live
from .._core.kube.shapes import CONDITIONS, Required, check_shape
from .._core.reasons import Reason
from .kinds import INGRESS, TLS_ROUTE
from .reasons import IngressReason
from .spec import Parent, Route, Spec

_GATEWAY = {"status": {"addresses": [{"value": Required(str)}]}}
_TLS_ROUTE = {"status": {"parents": [{"parentRef": Required({"name": Required(str)}), "conditions": CONDITIONS}]}}


def report(spec: Spec, live: Live) -> Outcome:
    if spec.route is None:
        return _removal(spec, live)
    obj = live.get(spec.ref) or {}
    entries = load_balancer(obj) if spec.kind == INGRESS else _gateway_addresses(spec.route, live)
    values = {
        "namespace": spec.namespace,
        "kind": spec.kind.name,
        "host": spec.route.host,
        "endpoint": spec.route.endpoint,
        "addresses": [address for entry in entries for key in ("ip", "hostname") if (address := entry.get(key))],
        "load_balancer": entries,
    }
    obstacle = next(_obstacles(spec, spec.route, obj, entries), None)
    if obstacle and spec.wait:
        return Outcome.of(obstacle, **values)
    if obstacle and obstacle.reason in (IngressReason.LOAD_BALANCER_ERROR, IngressReason.ROUTE_REFUSED):
        return Outcome.ready(**values).warn(obstacle.msg)
    return Outcome.ready(**values)


def load_balancer(ingress: Obj | None) -> list[Obj]:
    return dig(ingress, "status", "loadBalancer", "ingress") or []


def _removal(spec: Spec, live: Live) -> Outcome:
    for ref in (spec.ref, *spec.other_refs):
        if (obj := live.get(ref)) and spec.owner.owns(obj):
            held = ", ".join(obj["metadata"].get("finalizers", ()))
            return Outcome.of(Waiting(Reason.TERMINATING, f"{ref} is held by {held}."), namespace=spec.namespace)
    msg = f"{spec.ref} is not this item's, so it stays." if live.get(spec.ref) else ""
    return Outcome(Status.ABSENT, Reason.ABSENT, msg, {"namespace": spec.namespace})


def _gateway_addresses(route: Route, live: Live) -> list[Obj]:
    gateways = dict.fromkeys(parent.gateway for parent in route.parents)
    for gateway in gateways:
        check_shape(live.get(gateway) or {}, _GATEWAY, gateway)
    return [
        {"hostname" if address.get("type") == "Hostname" else "ip": address["value"]}
        for gateway in gateways
        for address in dig(live.get(gateway), "status", "addresses") or ()
    ]


def _obstacles(spec: Spec, route: Route, obj: Obj, entries: list[Obj]) -> Iterator[Waiting]:
    """What the proxy has yet to confirm. An IngressRouteTCP has no status, so there is nothing to wait for."""
    if spec.kind == TLS_ROUTE:
        check_shape(obj, _TLS_ROUTE, spec.ref)
        for parent in route.parents:
            conditions = _conditions(obj, spec.namespace, parent)
            for condition in (conditions.get(name, {}) for name in ("Accepted", "ResolvedRefs")):
                if condition.get("status") == "False":
                    said = f"{condition.get('reason')}: {condition.get('message')}"
                    yield Waiting(IngressReason.ROUTE_REFUSED, f"{parent.gateway} refuses {spec.ref}. {said}")
            if dig(conditions, "Accepted", "status") != "True":
                yield Waiting(IngressReason.NOT_ACCEPTED, f"{parent.gateway} has not accepted {spec.ref} yet.")
    elif spec.kind == INGRESS:
        for port in (port for entry in entries for port in entry.get("ports", ()) if port.get("error")):
            yield Waiting(
                IngressReason.LOAD_BALANCER_ERROR, f"{spec.ref} reports {port['error']} on port {port['port']}."
            )
        if not any(entry.get("ip") or entry.get("hostname") for entry in entries):
            yield Waiting(IngressReason.NO_ADDRESS, f"{spec.ref} has no load-balancer address yet.")


def _conditions(tls_route: Obj, namespace: str, parent: Parent) -> dict[str, Obj]:
    """What one parent says of the route's present generation, by type."""
    generation = dig(tls_route, "metadata", "generation")
    wanted = (parent.gateway.namespace, parent.gateway.name, parent.section)
    return {
        condition["type"]: condition
        for entry in dig(tls_route, "status", "parents") or ()
        if ((ref := entry["parentRef"]).get("namespace", namespace), ref["name"], ref.get("sectionName")) == wanted
        for condition in entry.get("conditions") or ()
        if condition.get("observedGeneration", generation) == generation
    }
