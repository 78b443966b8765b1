"""A saved plan as JSON. This is stored data, which docs/reference/plan-format.md describes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from ..._core import clock
from ..._core.errors import InvalidInput
from ..plan.model import Data, Entry, Reader, TenantPlan
from . import fields
from .model import SavedPlan, SavedTenant
from .servers import Server, Servers
from .writes import PlannedWrite, Verb

KIND = "berth.infra/plan"
FORMAT = 1
_CHECKSUM = "checksum"


def to_data(plan: SavedPlan) -> Data:
    servers: list[Servers] = []
    for tenant in plan.tenants.values():
        if tenant.servers and tenant.servers not in servers:
            servers.append(tenant.servers)
    data = {
        "kind": KIND,
        "format": FORMAT,
        "result": str(plan.shown.verdict),
        "made_at": clock.stamp(plan.made_at),
        "preview": plan.is_preview,
        "limited": plan.is_limited,
        "servers": [_servers_to_data(named) for named in servers],
        "tenants": [_tenant_to_data(tenant, servers) for tenant in plan.tenants.values()],
        "expired_holds": {
            "entries": [entry.to_data() for entry in plan.freed],
            "writes": [_write_to_data(write) for write in plan.freeing],
        },
    }
    return data | {_CHECKSUM: checksum(data)}


def checksum(data: Data) -> str:
    """Shows an edit, which would part the lines that people read from the writes that count. It is no signature."""
    content = {key: value for key, value in data.items() if key != _CHECKSUM}
    return fields.digest(fields.as_text(content))


def is_edited(data: Data) -> bool:
    return _CHECKSUM in data and data[_CHECKSUM] != checksum(data)


def from_data(data: Any) -> SavedPlan:
    """Raises ``InvalidInput``, which names the place. Keys that this release does not know are ignored."""
    _check_format(data)
    read = Reader(data, "plan")
    read.field("tenants", list)
    servers = [_servers_from_data(*each) for each in read.each("servers", dict)]
    tenants: dict[str, SavedTenant] = {}
    for each, where in read.each("tenants", dict):
        tenant = _tenant_from_data(each, where, servers)
        if tenants.setdefault(tenant.shown.name, tenant) is not tenant:
            raise InvalidInput(f"{where} is the second of its name.")
    holds = Reader(read.field("expired_holds", dict), "plan.expired_holds")
    return SavedPlan(
        made_at=_moment(read.field("made_at", str)),
        is_preview=read.field("preview", bool),
        is_limited=read.field("limited", bool),
        tenants=tenants,
        freed=tuple(Entry.from_data(*each) for each in holds.each("entries", dict)),
        freeing=tuple(_write_from_data(*each) for each in holds.each("writes", dict)),
    )


class OtherFormat(InvalidInput):
    """The data is not damaged, but is no plan that this release can read."""


def _check_format(data: Any) -> None:
    if not isinstance(data, dict) or data.get("kind") != KIND:
        raise OtherFormat(f'is not a plan of Berth\'s: it lacks "kind": "{KIND}". Give what tenant_plan_out wrote.')
    version = data.get("format")
    if type(version) is not int or version < 1:
        raise InvalidInput("plan.format must be a whole number from 1 up.")
    if version > FORMAT:
        raise OtherFormat(f"has format {version}, and this Berth reads up to {FORMAT}. Upgrade it, or plan with it.")


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None or not 2000 <= moment.year < 9000:
        raise InvalidInput("plan.made_at must be a time such as 2030-01-31T12:00:00Z.")
    return moment


def _servers_to_data(servers: Servers) -> Data:
    return {"installation": servers.installation} | {name: vars(server) for name, server in servers.by_name.items()}


def _servers_from_data(data: Data, where: str) -> Servers:
    by_name: dict[str, Server] = {}
    for name in ("cluster", "netbox", "argocd"):
        if name in data:
            server = Reader(data[name], f"{where}.{name}")
            by_name[name] = Server(server.field("url", str), server.field("identity", str))
    return Servers(Reader(data, where).field("installation", str), by_name)


def _tenant_to_data(tenant: SavedTenant, servers: Sequence[Servers]) -> Data:
    data = tenant.shown.to_data()
    if tenant.servers:
        data |= {"servers": servers.index(tenant.servers), "settings": tenant.settings, "values": tenant.values}
    if tenant.options is not None:
        data |= {"options": tenant.options, "writes": [_write_to_data(write) for write in tenant.writes]}
    return data


def _tenant_from_data(data: Data, where: str, servers: Sequence[Servers]) -> SavedTenant:
    shown, read = TenantPlan.from_data(data, where), Reader(data, where)
    if "servers" not in data:
        return SavedTenant(shown, None)
    index = data["servers"]
    if type(index) is not int or not 0 <= index < len(servers):
        raise InvalidInput(f"{where}.servers must be a position in plan.servers.")
    writes = tuple(_write_from_data(*each) for each in read.each("writes", dict))
    return SavedTenant(
        shown=shown,
        servers=servers[index],
        settings=read.field("settings", dict),
        values=_mappings(read.field("values", dict), f"{where}.values"),
        options=_mappings(read.field("options", dict), f"{where}.options") if writes else None,
        writes=writes,
    )


def _mappings(data: Data, where: str) -> Mapping[str, Data]:
    read = Reader(data, where)
    return {key: read.field(key, dict) for key in data}


def _write_to_data(write: PlannedWrite) -> Data:
    data: Data = {"verb": str(write.verb), "object": write.title}
    if write.verb == Verb.UPDATE:
        return data | {"fields": {path: list(pair) for path, pair in write.edits.items()}}
    return data | {"content": write.content} | ({"unknown": list(write.unknown)} if write.unknown else {})


def _write_from_data(data: Data, where: str) -> PlannedWrite:
    read = Reader(data, where)
    verb, title = Verb(read.one_of("verb", list(Verb))), read.field("object", str)
    if verb != Verb.UPDATE:
        unknown = tuple(path for path, _ in read.each("unknown", str))
        return PlannedWrite(verb, title, read.field("content", str), unknown)
    edits = {}
    for path, pair in read.field("fields", dict).items():
        match pair:
            case [str(before), str(after)]:
                edits[path] = (before, after)
            case _:
                raise InvalidInput(f"{where}.fields.{path} must be a list of two digests.")
    return PlannedWrite(verb, title, edits=edits)
