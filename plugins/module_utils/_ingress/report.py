"""From what a plan has left in the cluster to the item's outcome. Pure."""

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

RETURNS = ("namespace", "kind", "host", "endpoint", "addresses", "load_balancer")
_GATEWAY = {"status": {"addresses": [{"value": Required(str)}]}}
TLS_ROUTE_SHAPE = {"status": {"parents": [{"parentRef": Required({"name": Required(str)}), "conditions": CONDITIONS}]}}
_PROXY_ERRORS = (IngressReason.LOAD_BALANCER_ERROR, IngressReason.ROUTE_REFUSED)


def report(spec: Spec, live: Live) -> Outcome:
    """A route is ready once it is written. With ``wait``, the proxy must also have confirmed it."""
    if spec.route is None:
        return _removal(spec, live)
    obj = live.get(spec.ref) or {}
    entries = load_balancer(obj) if spec.kind == INGRESS else _gateway_entries(spec.route, live)
    values = {
        "namespace": spec.namespace,
        "kind": spec.kind.name,
        "host": spec.route.host,
        "endpoint": spec.route.endpoint,
        "addresses": _addresses(entries),
        "load_balancer": entries,
    }
    unconfirmed = _unconfirmed(spec, spec.route, obj)
    if unconfirmed and spec.wait:
        return Outcome.of(unconfirmed, **values)
    if unconfirmed and unconfirmed.reason in _PROXY_ERRORS:
        return Outcome.ready(**values).warn(unconfirmed.msg)
    return Outcome.ready(**values)


def _removal(spec: Spec, live: Live) -> Outcome:
    """A route is absent only once no finalizer keeps it, under any kind."""
    for ref in (spec.ref, *spec.other_refs):
        obj = live.get(ref)
        if obj and spec.owner.owns(obj):
            finalizers = ", ".join(obj["metadata"].get("finalizers", ()))
            return Outcome.of(Waiting(Reason.TERMINATING, f"{ref} is held by {finalizers}."), namespace=spec.namespace)
    msg = f"{spec.ref} is not this item's, so it stays." if live.get(spec.ref) else ""
    return Outcome(Status.ABSENT, Reason.ABSENT, msg, {"namespace": spec.namespace})


def load_balancer(ingress: Obj | None) -> list[Obj]:
    return dig(ingress, "status", "loadBalancer", "ingress") or []


def failing_ports(entry: Obj) -> list[Obj]:
    """The ports of a load balancer's entry that report an error."""
    return [port for port in entry.get("ports", ()) if port.get("error")]


def _addresses(entries: list[Obj]) -> list[str]:
    return [entry[key] for entry in entries for key in ("ip", "hostname") if entry.get(key)]


def _gateway_entries(route: Route, live: Live) -> list[Obj]:
    """The addresses of the route's Gateways, in the form that an Ingress has them."""
    entries = []
    for ref in dict.fromkeys(parent.gateway for parent in route.parents):
        gateway = live.get(ref) or {}
        check_shape(gateway, _GATEWAY, ref)
        for address in dig(gateway, "status", "addresses") or ():
            key = "hostname" if address.get("type") == "Hostname" else "ip"
            entries.append({key: address["value"]})
    return entries


def _unconfirmed(spec: Spec, route: Route, obj: Obj) -> Waiting | None:
    """The first thing that the proxy has yet to confirm. An IngressRouteTCP has no status, so nothing to wait for."""
    if spec.kind == INGRESS:
        return next(_ingress_waits(spec, obj), None)
    if spec.kind == TLS_ROUTE:
        return next(_tls_route_waits(spec, route, obj), None)
    return None


def _ingress_waits(spec: Spec, ingress: Obj) -> Iterator[Waiting]:
    entries = load_balancer(ingress)
    for entry in entries:
        for port in failing_ports(entry):
            msg = f"{spec.ref} reports {port['error']} on port {port['port']}."
            yield Waiting(IngressReason.LOAD_BALANCER_ERROR, msg)
    if not _addresses(entries):
        yield Waiting(IngressReason.NO_ADDRESS, f"{spec.ref} has no load-balancer address yet.")


def _tls_route_waits(spec: Spec, route: Route, tls_route: Obj) -> Iterator[Waiting]:
    check_shape(tls_route, TLS_ROUTE_SHAPE, spec.ref)
    for parent in route.parents:
        conditions = conditions_of(tls_route, spec.namespace, parent)
        for name in ("Accepted", "ResolvedRefs"):
            condition = conditions.get(name, {})
            if condition.get("status") == "False":
                said = f"{condition.get('reason')}: {condition.get('message')}"
                yield Waiting(IngressReason.ROUTE_REFUSED, f"{parent.gateway} refuses {spec.ref}. {said}")
        if dig(conditions, "Accepted", "status") != "True":
            yield Waiting(IngressReason.NOT_ACCEPTED, f"{parent.gateway} has not accepted {spec.ref} yet.")


def conditions_of(tls_route: Obj, namespace: str, parent: Parent) -> dict[str, Obj]:
    """What one parent says of the route's present generation, by type."""
    generation = dig(tls_route, "metadata", "generation")
    wanted = (parent.gateway.namespace, parent.gateway.name, parent.section)
    conditions = {}
    for entry in dig(tls_route, "status", "parents") or ():
        named = entry["parentRef"]
        if (named.get("namespace", namespace), named["name"], named.get("sectionName")) != wanted:
            continue
        for condition in entry.get("conditions") or ():
            if condition.get("observedGeneration", generation) == generation:
                conditions[condition["type"]] = condition
    return conditions
