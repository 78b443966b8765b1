"""Warnings about a route that is written as asked, but may not do what its user expects. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from .._core.kube.kinds import Kind, Obj, dig
from .._core.kube.marks import takeover
from .._core.kube.settle import Live
from .kinds import CLASS_ANNOTATION, COMPONENT, INGRESS, INGRESS_ROUTE_TCP, ROUTE_KINDS
from .manifests import hosts_of
from .observe import Forecast
from .plan import plan
from .spec import Route, Spec, kamaji_would_delete

_HTTPS = 443
_TRAEFIKS_CLASS = "traefik"


def about_write(spec: Spec, before: Live) -> Iterator[str]:
    """What writing the route changes for others, given what was there before."""
    if spec.route is None:
        return
    for write in plan(spec, before):
        yield from takeover.losses_of(write, spec.owner)
    yield from _about_hosts(spec, spec.route, before)
    yield from _about_traefik(spec, spec.route, before.get(spec.ref))
    is_from_task = spec.owner.component == COMPONENT
    if is_from_task and spec.reference and kamaji_would_delete(spec.reference, spec.name):
        yield f"Kamaji deletes {spec.ref} unless its owner's spec asks for it. Leave owner.controller unset."


def _about_hosts(spec: Spec, route: Route, before: Live) -> Iterator[str]:
    """Host names that were routed, and will not be."""
    hosts = hosts_of(spec.kind, before.get(spec.ref))
    for ref in spec.other_refs:
        obj = before.get(ref)
        if obj and spec.owner.owns(obj):
            hosts += hosts_of(ref.kind, obj)
    dropped = [host for host in dict.fromkeys(hosts) if host != route.host]
    if dropped and route.host not in hosts:
        former, *dropped = dropped
        yield (
            f"{spec.ref} moves from {former} to {route.host}. The API server's certificate must cover the "
            f"new name, and kubeconfigs must use {route.endpoint}."
        )
    if dropped:
        yield f"{spec.ref} no longer routes {', '.join(dropped)}. Give other hosts an object of their own."


def _about_traefik(spec: Spec, route: Route, before: Obj | None) -> Iterator[str]:
    """A route that gets its first class is lost to a Traefik without one."""
    if spec.kind != INGRESS_ROUTE_TCP or not before or _class_of(before):
        return
    if route.class_name not in (None, _TRAEFIKS_CLASS):
        yield (
            f"{spec.ref} gets the class {route.class_name}, so only a Traefik with that ingressClass serves it "
            "from now on. If yours has none, remove ingress_class_name."
        )


def about_class(spec: Spec, obj: Obj | None, option: str, forecast: Forecast) -> Iterator[str]:
    """An Ingress without a class. The API server gives a new one the default class, so there was none to give."""
    if spec.kind != INGRESS or _class_of(obj) or forecast.gets_default_class:
        return
    warning = f"{spec.ref} has no class, and most proxies, ingress-nginx among them, ignore it then. Set {option}."
    if forecast.gets_default_class is None:
        warning += " A default IngressClass would do; the role that setup installs may look for one."
    yield warning


def _class_of(obj: Obj | None) -> object:
    return dig(obj, "spec", "ingressClassName") or dig(obj, "metadata", "annotations", CLASS_ANNOTATION)


def about_port(spec: Spec, route: Route) -> Iterator[str]:
    """An endpoint with a port that the proxy is not known to listen on."""
    listening = {_HTTPS, *(parent.port for parent in route.parents)}
    if route.port is None and route.service_port not in listening:
        yield (
            f"The endpoint of {spec.ref} has the Service's port, {route.service_port}, and the proxy is unlikely to "
            f"listen on it. Put the proxy's port into hostname, as in {route.host}:{_HTTPS}."
        )


def about_unread(unreadable: Collection[Kind]) -> Iterator[str]:
    """Kinds of route that a removal could not look at."""
    if names := [kind.name for kind in ROUTE_KINDS if kind in unreadable]:
        yield f"This account may not read {' or '.join(names)}, so none was removed."


def about_twins(first: Spec, second: Spec) -> str:
    return f"{first.ref} and {second.ref} have the same hostname, so the proxy will serve only one of them."
