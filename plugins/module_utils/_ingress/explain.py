"""What the plan says of a route that changes. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from .._core.engine.explanation import Action, Explanation, Said, action_of, by_object, changed_options
from .._core.engine.outcome import Change, Outcome
from .._core.kube import explaining
from .._core.kube.kinds import Kind, Obj, dig
from .._core.task.options import Params
from .kinds import CLASS_ANNOTATION, INGRESS, INGRESS_ROUTE_TCP, ROUTE_KINDS
from .manifests import PASSTHROUGH_ANNOTATIONS, hosts_of

_KINDS = {kind.name: kind for kind in ROUTE_KINDS}
_COVERED = (("spec",), *explaining.METADATA)
_NOT_THE_USERS = (*PASSTHROUGH_ANNOTATIONS.values(), CLASS_ANNOTATION)


def explain(outcome: Outcome, options: Params) -> Explanation:
    routes = [change for change in outcome.changes if explaining.kind_of(change) in _KINDS]
    others = [change for change in outcome.changes if change not in routes]
    action = action_of(outcome, routes)
    if action == Action.CHANGE or not routes:
        return Explanation.of(action, [*_edits(routes), *by_object(others)])
    route = _options(_kind(routes[0]), dict(routes[0].after or routes[0].before or {}))
    label = f"{route['hostname']} to service {route['service']['name']}:{route['service']['port']}"
    consequences = ["the host name is no longer routed"] if action == Action.REMOVE else []
    return Explanation.of(action, [*consequences, *by_object(others)], label)


def _kind(change: Change) -> Kind:
    return _KINDS[explaining.kind_of(change)]


def _edits(routes: Sequence[Change]) -> Said:
    """A route of one kind that replaces one of another is a change of ``passthrough``."""
    made = [change for change in routes if change.before is None]
    deleted = [change for change in routes if change.after is None]
    if made and deleted:
        before = _options(_kind(deleted[0]), dict(deleted[0].before or {}))
        after = _options(_kind(made[0]), dict(made[0].after or {}))
        yield from changed_options(before, after)
        yield from _rerouting(before, after)
    yield from by_object([*made, *deleted])
    for change in routes:
        if change.before is not None and change.after is not None:
            options_of = partial(_options, _kind(change))
            yield from explaining.edited(change, options_of, _COVERED)
            yield from _rerouting(options_of(dict(change.before)), options_of(dict(change.after)))


def _rerouting(before: Params, after: Params) -> Said:
    if before["hostname"] != after["hostname"]:
        yield "the old host name is no longer routed"


def _first(entries: Any) -> Any:
    return entries[0] if isinstance(entries, list) and entries else None


def _service(kind: Kind, spec: Any) -> Params:
    if kind == INGRESS:
        path = _first(dig(_first(dig(spec, "rules")), "http", "paths"))
        service = dig(path, "backend", "service")
        return {"name": dig(service, "name"), "port": dig(service, "port", "number")}
    if kind == INGRESS_ROUTE_TCP:
        service = _first(dig(_first(dig(spec, "routes")), "services"))
    else:
        service = _first(dig(_first(dig(spec, "rules")), "backendRefs"))
    return {"name": dig(service, "name"), "port": dig(service, "port")}


def _passthrough(kind: Kind, annotations: Obj) -> str | None:
    if kind != INGRESS:
        return "traefik" if kind == INGRESS_ROUTE_TCP else "gateway"
    return next((proxy for proxy, key in PASSTHROUGH_ANNOTATIONS.items() if annotations.get(key) == "true"), None)


def _parent(reference: Obj) -> str:
    place = (reference.get(key) for key in ("namespace", "name", "sectionName", "port"))
    return "/".join(str(step) for step in place if step)


def _options(kind: Kind, obj: Obj) -> Params:
    """The options that would give this object."""
    spec, annotations = obj.get("spec"), dig(obj, "metadata", "annotations") or {}
    owners = dig(obj, "metadata", "ownerReferences") or ()
    return {
        "hostname": ", ".join(hosts_of(kind, obj)),
        "service": _service(kind, spec),
        "ingress_class_name": dig(spec, "ingressClassName") or annotations.get(CLASS_ANNOTATION),
        "passthrough": _passthrough(kind, annotations),
        "entry_points": dig(spec, "entryPoints"),
        "parent_refs": [_parent(reference) for reference in dig(spec, "parentRefs") or ()],
        "owner": ", ".join(f"{owner['kind']} {owner['name']}" for owner in owners) or None,
        **explaining.metadata_options(obj, _NOT_THE_USERS),
    }
