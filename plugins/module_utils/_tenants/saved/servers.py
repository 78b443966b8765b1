"""The servers that a plan is for. A URL can come to lead elsewhere, so each is also asked who it is."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from ..._argocd.backends import rest
from ..._argocd.stage import ARGOCD
from ..._core import clock
from ..._core.errors import BerthError
from ..._core.home import Identity
from ..._core.netbox import connection
from ..._core.netbox.client import NetBox
from ..._core.task.context import Context
from ..tenant import Tenant


@dataclass(frozen=True)
class Server:
    url: str
    """Without its query, which may be a credential. The connection options refuse a login."""
    identity: str = ""
    """Empty if the server did not say."""

    def __str__(self) -> str:
        return f"{self.url} ({self.identity})" if self.identity else self.url


@dataclass(frozen=True)
class Servers:
    installation: str
    by_name: Mapping[str, Server]
    """Those that are configured, and that some tenant uses."""


def used_by(tenant: Tenant) -> list[str]:
    """An offboarding looks everywhere, whatever the inventory lists."""
    uses = {
        "cluster": any(section.in_cluster for section in tenant.sections),
        "netbox": any(not section.in_cluster for section in tenant.sections),
        "argocd": not tenant.sections.isdisjoint(ARGOCD.sections),
    }
    return [name for name, is_used in uses.items() if is_used or tenant.absent]


def read(context: Context, tenants: Iterable[Tenant]) -> Servers:
    """One request to the cluster and one to NetBox. A connection that is missing or wrong names no server."""
    needed = {name for tenant in tenants for name in used_by(tenant)}
    found = {}
    for name, ask in _READERS.items():
        with suppress(BerthError):
            if name in needed and (server := ask(context)):
                found[name] = server
    return Servers(context.installation, found)


def _cluster(context: Context) -> Server:
    url = _without_query(context.kube.transport.endpoint.server)
    try:
        home = Identity.read(context.kube, ()).home("")
    except BerthError:
        return Server(url)
    return Server(url, f"kube-system {home.system}" if home else "")


def _netbox(context: Context) -> Server:
    """NetBox has no id of its own. The moment at which the hash field was made stands in for one."""
    url = connection.url(context.params)
    with suppress(BerthError):
        netbox = context.shared(NetBox)
        for row in netbox.list("extras/custom-fields", "id,name,created", {"name": netbox.hash_field}):
            if row["name"] == netbox.hash_field and row["created"]:
                return Server(url, f"hash field made {clock.stamp(datetime.fromisoformat(row['created']), micro=True)}")
    return Server(url)


def _argocd(context: Context) -> Server | None:
    url = rest.url_of(context.params)
    return Server(_without_query(url)) if url else None


def _without_query(url: str) -> str:
    return url.partition("?")[0]


_READERS: Mapping[str, Callable[[Context], Server | None]] = {"cluster": _cluster, "netbox": _netbox, "argocd": _argocd}
_TITLES = {"cluster": "the cluster", "netbox": "the NetBox", "argocd": "the Argo CD API"}


def difference(planned: Servers, now: Servers, names: Collection[str]) -> str | None:
    """Why the plan is not for these servers, if it is not."""
    if planned.installation != now.installation:
        return f"The plan is for the installation {planned.installation}, and this run is for {now.installation}."
    for name in names:
        then, today = planned.by_name.get(name), now.by_name.get(name)
        if not _is_same(name, then, today):
            return f"The plan is for {_TITLES[name]} {then or '(none)'}, and this run has {today or 'none'}."
    return None


def _is_same(name: str, then: Server | None, today: Server | None) -> bool:
    """A cluster may be reached by another URL. A NetBox may not, as a staging copy has its original's identity."""
    if then is None or today is None:
        return then is today
    if not (then.identity and today.identity):
        return then.url == today.url
    return then.identity == today.identity and (name == "cluster" or then.url == today.url)
