"""The options of a control-plane ingress, and their parsed form."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .._core.engine.capability import ITEM_OPTIONS
from .._core.errors import InvalidInput
from .._core.kube import names
from .._core.kube.kinds import Kind, Obj, Ref
from .._core.kube.ownership import Owner
from .._core.task.options import Options, Params
from .kinds import GATEWAY, INGRESS, ROUTE_KINDS, TENANT_CONTROL_PLANE, kind_for

COMPONENT = "ingress"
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


@dataclass(frozen=True)
class Parent:
    """A Gateway, or one of its listeners."""

    gateway: Ref
    section: str | None
    port: int | None


@dataclass(frozen=True)
class Route:
    """What a present ingress routes, and how."""

    host: str
    port: int | None
    service: str
    service_port: int
    class_name: str | None
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    passthrough: str | None = None
    entry_points: tuple[str, ...] = ()
    parents: tuple[Parent, ...] = ()

    @property
    def endpoint(self) -> str:
        return f"https://{self.host}:{self.port or self.service_port}"


@dataclass(frozen=True)
class Spec:
    namespace: str
    name: str
    owner: Owner
    kind: Kind = INGRESS
    route: Route | None = None
    """None means absent."""
    reference: Obj | None = None
    """The owner reference to set. Its uid is None until it has been looked up."""
    adopt: bool = False
    wait: bool = False

    @property
    def ref(self) -> Ref:
        return self.kind.ref(self.namespace, self.name)

    @property
    def other_refs(self) -> list[Ref]:
        """Where an earlier run with another ``passthrough`` would have put the route."""
        return [kind.ref(self.namespace, self.name) for kind in ROUTE_KINDS if kind != self.kind]


def _port(value: int, field: str) -> int:
    if not 1 <= value <= 65535:
        raise InvalidInput(f"{field} has port {value}; use one from 1 to 65535.")
    return value


def split_hostname(hostname: str, field: str = "hostname") -> tuple[str, int | None]:
    match = re.fullmatch(r"([^:/]+?)\.?(?::([0-9]{1,9}))?", hostname.strip().lower())
    if not match or re.fullmatch(r"[0-9.]+", match[1]):
        raise InvalidInput(
            f"{field} must be a DNS name with an optional port, such as a.example.com:443; not a URL or an IP address."
        )
    return names.dns_name(match[1], field), _port(int(match[2]), field) if match[2] else None


def _parents(entries: list[Params] | None, namespace: str) -> tuple[Parent, ...]:
    if not entries:
        raise InvalidInput("parent_refs is required with passthrough: gateway. Name the Gateway, as [{name: edge}].")
    parents = (
        Parent(
            GATEWAY.ref(
                names.dns_label(entry["namespace"] or namespace, "parent_refs.namespace"),
                names.dns_name(entry["name"], "parent_refs.name"),
            ),
            entry["section_name"] and names.dns_name(entry["section_name"], "parent_refs.section_name"),
            None if entry["port"] is None else _port(entry["port"], "parent_refs"),
        )
        for entry in entries
    )
    return tuple(dict.fromkeys(parents))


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


def kamaji_would_delete(reference: Obj, name: str) -> bool:
    """Kamaji removes a route that a TenantControlPlane of the same name controls and does not ask for."""
    return bool(reference["controller"]) and (reference["kind"], reference["name"]) == (TENANT_CONTROL_PLANE.name, name)


def _reference(owner: Params, name: str) -> Obj:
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
    by_default = not kamaji_would_delete(reference, name)
    return reference | {"controller": by_default if owner["controller"] is None else owner["controller"]}


def parse(params: Params) -> Spec:
    name, namespace = names.dns_name(params["name"], "name"), names.dns_label(params["namespace"], "namespace")
    present = params["state"] == "present"
    return Spec(
        namespace=namespace,
        name=name,
        owner=Owner.parse(COMPONENT, name, params),
        kind=kind_for(params["passthrough"]),
        route=_route(params, namespace) if present else None,
        reference=_reference(params["owner"], name) if present and params["owner"] else None,
        adopt=params["adopt"],
        wait=params["wait"],
    )
