"""Read the servers, and put the inventory together."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._core.engine.reader import Reader
from .._core.errors import NotConfigured
from .._core.netbox.client import NetBox
from .._core.task.context import Context, Mode
from .._core.task.options import as_dict, is_unset, validate
from .._registry import ALL_STAGES
from .._tenants.sections import CONNECTION_OPTIONS
from . import document, site
from .roster import Roster
from .variables import Host, host_of

_MOST_COMMENTS = 1000
_IDENTITY = {"installation": "default", "hash_field": CONNECTION_OPTIONS["hash_field"]["default"]}


@dataclass(frozen=True)
class Inventory:
    hosts: Sequence[Host]
    shared: dict[str, Any]
    """The group's variables."""
    gaps: Sequence[str]
    comments: Sequence[str]
    """About what belongs to no tenant."""

    @property
    def doubts(self) -> int:
        return len(self.comments) + sum(len(host.comments) for host in self.hosts)

    @property
    def text(self) -> str:
        comments = list(self.comments[:_MOST_COMMENTS])
        if more := len(self.comments) - len(comments):
            comments.append(f"And {more:,} more. Narrow the search with discover_namespaces.")
        return document.render(self.hosts, self.shared, self.gaps, comments)


def discover(connection: Any, mode: Mode, namespaces: Collection[str] = ()) -> Inventory:
    """``connection`` is ``tenant_connection``. Check mode is forced, and in it the clients refuse to send any write."""
    context = _context(connection, replace(mode, check=True))
    reader = Reader(context, namespaces)
    if reader.kube is None:
        _require_netbox(context)
    discoverers = [stage.discoverer for stage in ALL_STAGES if stage.discoverer]
    seen = site.read(reader)
    roster = Roster(seen, [find for each in discoverers for find in each.finds(reader)], namespaces)
    tenants = roster.known()
    for each in discoverers:
        roster.assign(each.related(reader, tenants))

    def scrubbed(lines: Sequence[str]) -> list[str]:
        return [context.secrets.scrub(line) for line in dict.fromkeys(lines)]

    members = roster.members
    hosts = [host_of(context, member, shares_namespace=roster.shares_namespace(member)) for member in members]
    empty = sorted(set(namespaces) - {member.namespace for member in members})
    gaps = [*reader.gaps, *(f"discover_namespaces has {name}, in which no tenant was found." for name in empty)]
    return Inventory(
        hosts=[replace(host, comments=scrubbed(host.comments)) for host in hosts],
        shared=_shared(context),
        gaps=gaps,
        comments=scrubbed(sorted(roster.comments)),
    )


def _context(connection: Any, mode: Mode) -> Context:
    given = {} if is_unset(connection) else as_dict(connection, "tenant_connection")
    params = validate(CONNECTION_OPTIONS, given, "tenant_connection.")
    context = Context(params, mode)
    context.secrets.add_options(CONNECTION_OPTIONS, params)
    return context


def _require_netbox(context: Context) -> None:
    try:
        context.shared(NetBox)
    except NotConfigured:
        raise NotConfigured("No server is given. Export KUBECONFIG or NETBOX_URL, or set tenant_connection.") from None


def _shared(context: Context) -> dict[str, Any]:
    """Of the connection, only what says whose the objects are. The rest may hold credentials."""
    used = {"installation": context.installation, "hash_field": context.params["hash_field"]}
    connection = {name: value for name, value in used.items() if value != _IDENTITY[name]}
    return {"tenant_connection": connection} if connection else {}
