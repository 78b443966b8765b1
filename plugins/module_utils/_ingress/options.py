"""The options of a control-plane ingress, and how they become a spec."""

from __future__ import annotations

import re

from .._core.engine.capability import ITEM_OPTIONS
from .._core.errors import InvalidInput
from .._core.kube import names
from .._core.kube.kinds import Obj
from .._core.kube.marks.ownership import Owner
from .._core.task.options import Options, Params
from .kinds import COMPONENT, GATEWAY, INGRESS, INGRESS_ROUTE_TCP, TLS_ROUTE
from .spec import Parent, Route, Spec, kamaji_would_delete

OPTIONS: Options = ITEM_OPTIONS | {
    "namespace": {"type": "str"},
    "hostname": {"type": "str"},
    "service": {
        "type": "dict",
        "options": {"name": {"type": "str", "required": True}, "port": {"type": "int", "default": 6443}},
    },
    "ingress_class_name": {"type": "str"},
    "passthrough": {"type": "str", "choices": ["nginx", "haproxy", "traefik", "gateway"]},
    "entry_points": {"type": "list", "elements": "str"},
    "parent_refs": {
        "type": "list",
        "elements": "dict",
        "options": {
            "name": {"type": "str", "required": True},
            "namespace": {"type": "str"},
            "section_name": {"type": "str", "aliases": ["sectionName"]},
            "port": {"type": "int"},
        },
    },
    "labels": {"type": "dict"},
    "annotations": {"type": "dict"},
    "owner": {
        "type": "dict",
        "options": {
            "api_version": {"type": "str", "required": True, "aliases": ["apiVersion"]},
            "kind": {"type": "str", "required": True},
            "name": {"type": "str", "required": True},
            "uid": {"type": "str"},
            "controller": {"type": "bool"},
        },
    },
}
_KINDS = {"traefik": INGRESS_ROUTE_TCP, "gateway": TLS_ROUTE}  # Any other passthrough is an Ingress.


def parse(params: Params) -> Spec:
    name = names.dns_name(params["name"], "name")
    namespace = names.dns_label(params["namespace"], "namespace")
    owner = Owner.parse(COMPONENT, name, params)
    kind = _KINDS.get(params["passthrough"], INGRESS)
    route = reference = None
    if params["state"] == "present":
        route = _route(params, namespace)
        reference = _reference(params["owner"], name) if params["owner"] else None
    return Spec(namespace, name, owner, kind, route, reference, adopt=params["adopt"], wait=params["wait"])


def _route(params: Params, namespace: str) -> Route:
    for name in ("hostname", "service"):
        if params[name] is None:
            raise InvalidInput(f"{name} is required with state: present.")
    host, port = split_hostname(params["hostname"])
    return Route(
        host=host,
        port=port,
        service=names.dns_label(params["service"]["name"], "service.name"),
        service_port=_port(params["service"]["port"], "service"),
        class_name=params["ingress_class_name"] and names.dns_name(params["ingress_class_name"], "ingress_class_name"),
        labels=names.label_map(params["labels"], "labels"),
        annotations=names.annotation_map(params["annotations"], "annotations"),
        passthrough=params["passthrough"],
        entry_points=tuple(point.strip() for point in params["entry_points"] or ()),
        parents=_parents(params["parent_refs"], namespace) if params["passthrough"] == "gateway" else (),
    )


def split_hostname(hostname: str, field: str = "hostname") -> tuple[str, int | None]:
    """The DNS name, and the port if one is given."""
    match = re.fullmatch(r"(?P<host>[^:/]+?)\.?(?::(?P<port>[0-9]{1,9}))?", hostname.strip().lower())
    if not match or re.fullmatch(r"[0-9.]+", match["host"]):
        raise InvalidInput(
            f"{field} must be a DNS name with an optional port, such as a.example.com:443; not a URL or an IP address."
        )
    host = names.dns_name(match["host"], field)
    port = _port(int(match["port"]), field) if match["port"] else None
    return host, port


def _port(value: int, field: str) -> int:
    if not 1 <= value <= 65535:
        raise InvalidInput(f"{field} has port {value}; use one from 1 to 65535.")
    return value


def _parents(entries: list[Params] | None, namespace: str) -> tuple[Parent, ...]:
    if not entries:
        raise InvalidInput("parent_refs is required with passthrough: gateway. Name the Gateway, as [{name: edge}].")
    return tuple(dict.fromkeys(_parent(entry, namespace) for entry in entries))


def _parent(entry: Params, namespace: str) -> Parent:
    gateway = GATEWAY.ref(
        names.dns_label(entry["namespace"] or namespace, "parent_refs.namespace"),
        names.dns_name(entry["name"], "parent_refs.name"),
    )
    section = entry["section_name"] and names.dns_name(entry["section_name"], "parent_refs.section_name")
    port = None if entry["port"] is None else _port(entry["port"], "parent_refs")
    return Parent(gateway, section, port)


def _reference(owner: Params, name: str) -> Obj:
    """The owner reference. By default it names a controller, unless Kamaji would then delete the route."""
    api_version = owner["api_version"].strip()
    if not re.fullmatch(r"([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+", api_version):
        raise InvalidInput("owner.api_version is not valid; write it like v1 or kamaji.clastix.io/v1alpha1.")
    reference = {
        "apiVersion": api_version,
        "kind": owner["kind"].strip(),
        "name": owner["name"].strip(),
        "uid": owner["uid"] and owner["uid"].strip(),
        "controller": True,
        "blockOwnerDeletion": True,
    }
    if owner["controller"] is not None:
        reference["controller"] = owner["controller"]
    elif kamaji_would_delete(reference, name):
        reference["controller"] = False
    return reference
