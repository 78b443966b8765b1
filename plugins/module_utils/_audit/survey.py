"""Ask the servers, each once however many tenants it has, and put the audit together."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from .._argocd.backends.rest import url_of as argocd_url
from .._core import clock
from .._core.errors import BerthError, NotConfigured, as_failure
from .._core.netbox.client import NetBox
from .._core.task.context import Context, Mode
from .._core.task.environment import Environment, applied
from .._netbox.spec import Claim
from .._pools.info import read_pools
from .._tenants import fleet, namespaces
from .._tenants.record import Record
from .._tenants.sections import SECTIONS, STAGES
from .._tenants.summary import cut
from . import duplicates, findings, netbox, pools
from .duplicates import Holding
from .model import KINDS, Audit, Finding, Server, Settings

_Hosts = Iterable[tuple[str, Mapping[str, Any]]]
_Environments = Mapping[str, Environment]
"""By tenant. Clients read the environment when they are first used, so it is applied wherever one may be."""
_LONGEST_TEXT = 2000


@dataclass
class _Place:
    """One server, and the tenants that use it, by connection."""

    in_cluster: bool
    url: str | None
    groups: dict[Context, list[Record]] = field(default_factory=dict)
    error: BerthError | None = None
    findings: list[Finding] = field(default_factory=list)
    pools: list[dict[str, Any]] = field(default_factory=list)
    holdings: list[Holding] = field(default_factory=list)

    @property
    def context(self) -> Context:
        return next(iter(self.groups))

    @property
    def records(self) -> list[Record]:
        return [record for group in self.groups.values() for record in group]

    @contextmanager
    def asking(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.error = as_failure(error)

    def scrub(self, text: str) -> str:
        for context in self.groups:
            text = context.secrets.scrub(text)
        return text


@contextmanager
def _checking(found: list[Finding], subject: str, tenant: str | None) -> Iterator[None]:
    """Whatever stops the check of one tenant or pool is a finding, and stops no other."""
    try:
        yield
    except Exception as error:
        found.append(findings.unchecked(subject, error, tenant))


def _environment(records: Sequence[Record], environments: _Environments) -> Environment:
    """That of tenants which share a context."""
    return environments.get(records[0].tenant.name, {})


def _places(groups: Mapping[Context, list[Record]], environments: _Environments, *, in_cluster: bool) -> list[_Place]:
    places: dict[object, _Place] = {}
    for context, records in groups.items():
        try:
            with applied(_environment(records, environments)):
                url = context.kube.transport.endpoint.server if in_cluster else context.shared(NetBox).url
            place = places.setdefault(url, _Place(in_cluster, url))
        except Exception as error:
            failure = as_failure(error)
            place = places.setdefault(failure.msg, _Place(in_cluster, None, error=failure))
        place.groups[context] = records
    return list(places.values())


def _read_cluster(cluster: _Place) -> None:
    for pool in read_pools(cluster.context):
        with _checking(cluster.findings, pools.name_of(pool), pool["part_of"]):
            cluster.holdings += list(pools.holdings(pool))
            cluster.pools.append(pool)
    cluster.findings += [*pools.invalid(cluster.pools), *duplicates.in_pools(cluster.holdings)]


def _claims(records: Iterable[Record]) -> Iterator[Claim]:
    for record in records:
        for section in (section for section in record.tenant.items if not section.in_cluster):
            for item in record.tenant.items[section]:
                with suppress(Exception):  # The tenant's own finding tells of it.
                    yield section.capability.read(record.context, item.options)[1]


def _read_netbox(audit: Audit, place: _Place, clusters: Sequence[_Place]) -> None:
    pooled = [h for cluster in clusters if cluster.groups.keys() & place.groups.keys() for h in cluster.holdings]
    installations = {context.installation for context in place.groups}
    survey = netbox.read(place.context, list(_claims(place.records)), installations, (h.span for h in pooled))
    recorded = list(survey.holdings())
    place.findings += [*duplicates.in_netbox(recorded, set(audit.tenants)), *duplicates.between(pooled, recorded)]
    audit.usage += survey.usage(str(place.url))


def _owned(place: _Place, environments: _Environments) -> list[tuple[str, str]]:
    """Each tenant's objects, as offboarding would find them."""
    found: dict[object, list[tuple[str, str]]] = {}
    for context, records in place.groups.items():
        with applied(_environment(records, environments)):
            scope = context.installation, place.in_cluster and argocd_url(context.params)
            if scope not in found:
                found[scope] = list(_owned_through(context, in_cluster=place.in_cluster))
    return [each for owned in found.values() for each in owned]


def _owned_through(context: Context, *, in_cluster: bool) -> Iterator[tuple[str, str]]:
    for section in (section for section in SECTIONS if section.in_cluster == in_cluster):
        for owned in section.capability.owned(context):
            yield owned.tenant, f"{section.key} {'/'.join(filter(None, (owned.namespace, owned.name)))}"
    if in_cluster:
        for tenant, made in namespaces.owned(context).items():
            yield from ((tenant, f"namespace {obj['metadata']['name']}") for obj in made)


def _is_needed(place: _Place) -> bool:
    return any(section.in_cluster == place.in_cluster for record in place.records for section in record.tenant.items)


def _server(place: _Place) -> Server:
    name = "Kubernetes" if place.in_cluster else "NetBox"
    if place.error is None:
        return Server(name, place.url, "checked")
    if isinstance(place.error, NotConfigured) and not _is_needed(place):
        return Server(name, None, "skipped", f"{name} is not configured, and no tenant needs it.")
    return Server(name, place.url, "failed", place.scrub(place.error.msg))


def _shown(found: Iterable[Finding], scrub: Callable[[str], str]) -> Iterator[Finding]:
    """Without secrets, and short: a finding can quote a tenant's variables, or what its cluster said."""

    def shown(text: str) -> str:
        return cut(scrub(text), _LONGEST_TEXT)

    return (replace(f, msg=shown(f.msg), objects=tuple(map(shown, f.objects))) for f in found)


def _ask_servers(
    audit: Audit, groups: Mapping[Context, list[Record]], known: Collection[str], environments: _Environments
) -> None:
    clusters = _places(groups, environments, in_cluster=True)
    owned: list[tuple[str, str]] = []
    for place in (*clusters, *_places(groups, environments, in_cluster=False)):
        if place.error is None:
            with place.asking():
                with applied(_environment(place.records, environments)):
                    if place.in_cluster:
                        _read_cluster(place)
                    else:
                        _read_netbox(audit, place, clusters)
                if audit.settings.inventory_is_whole:
                    owned += _owned(place, environments)
        audit.servers.append(server := _server(place))
        audit.findings += _shown(place.findings, place.scrub)
        if place.error and server.status == "failed":
            subject = f"{server.type} {server.url or ''}".strip()
            audit.findings.append(replace(findings.unchecked(subject, place.error), msg=server.msg))
    audit.findings += findings.orphans(owned, known)
    _chart_pools(audit, clusters)


def _chart_pools(audit: Audit, clusters: Sequence[_Place]) -> None:
    clashing = {label for finding in audit.findings if finding.kind == "duplicate" for label in finding.objects}
    for cluster in clusters:
        for pool in (pool for pool in cluster.pools if pool["counts"]):
            with _checking(audit.findings, pools.name_of(pool), pool["part_of"]):
                audit.maps.append(pools.chart(pool, str(cluster.url), clashing))
    audit.usage += [each.usage for each in audit.maps]


def _compare(hosts: _Hosts, mode: Mode, environments: _Environments) -> list[Record]:
    """What ``onboard`` would do. Neighbours with equal environments are one batch."""
    records = []
    for environment, neighbours in groupby(hosts, lambda host: environments.get(host[0], {})):
        with applied(environment):
            batch = fleet.gather(neighbours, mode)
            fleet.serve(batch, STAGES)
        records += batch
    return records


def run(
    settings: Settings,
    hosts: _Hosts,
    known: Collection[str],
    mode: Mode,
    connection: Callable[[], Any],
    environments: _Environments | None = None,
) -> Audit:
    """Audit these hosts. ``known`` is every tenant of the inventory; ``connection`` serves when there is no host.

    Check mode is forced here, and in it the clients refuse to send any write.
    """
    mode, environments = replace(mode, check=True, exact=True), environments or {}
    started_at = clock.now()
    records = _compare(hosts, mode, environments)
    audit = Audit(settings, started_at, [record.tenant.name for record in records], len(known))
    records = records or fleet.gather([("localhost", {"tenant_connection": connection()})], mode)
    for record in records:
        with _checking(audit.findings, record.tenant.name, record.tenant.name):
            audit.findings += _shown(findings.of_tenant(record), record.context.secrets.scrub)
            audit.expiries += findings.expiries(record)
    groups = fleet.by_context(records)
    audit.installations = sorted({context.installation for context in groups})
    _ask_servers(audit, groups, known, environments)
    if all(server.status == "skipped" for server in audit.servers):
        msg = "No server was asked. Set tenant_connection, or export KUBECONFIG or NETBOX_URL."
        audit.findings.append(Finding("unchecked", "NotConfigured", "all servers", msg))

    audit.usage.sort(key=lambda usage: (-usage.ratio, usage.title))
    audit.maps.sort(key=lambda each: ("clash" not in each.cells, -each.usage.ratio, each.usage.title))
    audit.expiries.sort(key=lambda expiry: expiry.expires_at)
    audit.findings += findings.nearly_full(audit.usage, settings.usage_threshold)
    audit.findings += findings.near_expiry(audit.expiries, audit.started_at, settings.expiry_days)
    audit.findings.sort(key=lambda finding: list(KINDS).index(finding.kind))
    return audit
