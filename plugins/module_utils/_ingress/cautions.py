"""Warnings about a route that is written as asked, but may not do what its user expects. Pure."""

from __future__ import annotations

from collections.abc import Iterator

from .._core.kube import takeover
from .._core.kube.kinds import Obj, dig
from .._core.kube.settle import Live
from .kinds import CLASS_ANNOTATION, INGRESS, INGRESS_ROUTE_TCP
from .manifests import hosts_of
from .plan import plan
from .spec import COMPONENT, Route, Spec, kamaji_would_delete

_HTTPS = 443
_TRAEFIKS_CLASS = "traefik"


def class_of(obj: Obj | None) -> object:
    return dig(obj, "spec", "ingressClassName") or dig(obj, "metadata", "annotations", CLASS_ANNOTATION)


def about_write(spec: Spec, before: Live) -> Iterator[str]:
    """What writing the route changes for others, given what was there before."""
    if spec.route is None:
        return
    for step in plan(spec, before):
        yield from takeover.losses_of(step, spec.owner)
    yield from _about_hosts(spec, spec.route, before)
    old, class_name = before.get(spec.ref), spec.route.class_name
    if spec.kind == INGRESS_ROUTE_TCP and old and not class_of(old) and class_name not in (None, _TRAEFIKS_CLASS):
        yield (
            f"{spec.ref} gets the class {class_name}, so only a Traefik with that ingressClass serves it from now on. "
            "If yours has none, remove ingress_class_name."
        )
    if spec.reference and kamaji_would_delete(spec.reference, spec.name) and spec.owner.component == COMPONENT:
        yield f"Kamaji deletes {spec.ref} unless its owner's spec asks for it. Leave owner.controller unset."


def _about_hosts(spec: Spec, route: Route, before: Live) -> Iterator[str]:
    ours = [ref for ref in spec.other_refs if (obj := before.get(ref)) and spec.owner.owns(obj)]
    hosts = [host for ref in (spec.ref, *ours) for host in hosts_of(ref.kind, before.get(ref))]
    dropped = list(dict.fromkeys(host for host in hosts if host != route.host))
    if dropped and route.host not in hosts:
        yield (
            f"{spec.ref} moves from {dropped.pop(0)} to {route.host}. The API server's certificate must cover the "
            f"new name, and kubeconfigs must use {route.endpoint}."
        )
    if dropped:
        yield f"{spec.ref} no longer routes {', '.join(dropped)}. Give other hosts an object of their own."


def about_class(spec: Spec, obj: Obj | None, option: str) -> Iterator[str]:
    """The API server gives a new Ingress the default class, so one that has none did not find any."""
    if spec.kind == INGRESS and not class_of(obj):
        yield f"{spec.ref} has no class, and most proxies, ingress-nginx among them, ignore it then. Set {option}."


def about_port(spec: Spec, route: Route) -> Iterator[str]:
    listening = {_HTTPS, *(parent.port for parent in route.parents)}
    if route.port is None and route.service_port not in listening:
        yield (
            f"The endpoint of {spec.ref} has the Service's port, {route.service_port}, and the proxy is unlikely to "
            f"listen on it. Put the proxy's port into hostname, as in {route.host}:{_HTTPS}."
        )
