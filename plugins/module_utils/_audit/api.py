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
from .._tenants.plan.wording import cut
from .._tenants.sections import SECTIONS, STAGES
from .._tenants.tenant_run import TenantRun
from . import duplicates, findings, netbox, pools
from .duplicates import Holding
from .model import KINDS, Audit, Finding, Server, Settings

_Hosts = Iterable[tuple[str, Mapping[str, Any]]]
_Environments = Mapping[str, Environment]
"""By tenant. Clients read the environment when they are first used, so it is applied wherever one may be."""
_LONGEST_TEXT = 2000


@dataclass
class _Inspection:
    """One server, the tenants that use it by connection, and what was found there."""

    in_cluster: bool
    url: str | None
    groups: dict[Context, list[TenantRun]] = field(default_factory=dict)
    error: BerthError | None = None
    findings: list[Finding] = field(default_factory=list)
    pools: list[dict[str, Any]] = field(default_factory=list)
    holdings: list[Holding] = field(default_factory=list)

    @property
    def context(self) -> Context:
        return next(iter(self.groups))

    @property
    def runs(self) -> list[TenantRun]:
        return [run for group in self.groups.values() for run in group]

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


def _environment(runs: Sequence[TenantRun], environments: _Environments) -> Environment:
    """The environment of tenants that share a context."""
    return environments.get(runs[0].tenant.name, {})


def _inspections(
    groups: Mapping[Context, list[TenantRun]], environments: _Environments, *, in_cluster: bool
) -> list[_Inspection]:
    inspections: dict[object, _Inspection] = {}
    for context, runs in groups.items():
        try:
            with applied(_environment(runs, environments)):
                url = context.kube.transport.endpoint.server if in_cluster else context.shared(NetBox).url
            inspection = inspections.setdefault(url, _Inspection(in_cluster, url))
        except Exception as error:
            failure = as_failure(error)
            inspection = inspections.setdefault(failure.msg, _Inspection(in_cluster, None, error=failure))
        inspection.groups[context] = runs
    return list(inspections.values())


def _read_cluster(cluster: _Inspection) -> None:
    for pool in read_pools(cluster.context):
        with _checking(cluster.findings, pools.name_of(pool), pool["part_of"]):
            cluster.holdings += list(pools.holdings(pool))
            cluster.pools.append(pool)
    cluster.findings += [*pools.invalid(cluster.pools), *duplicates.in_pools(cluster.holdings)]


def _claims(runs: Iterable[TenantRun]) -> Iterator[Claim]:
    for run in runs:
        for section, items in run.tenant.items.items():
            if section.in_cluster:
                continue
            for item in items:
                with suppress(Exception):  # The tenant's own finding tells of it.
                    yield section.capability.read(run.context, item.options)[1]


def _read_netbox(audit: Audit, inspection: _Inspection, clusters: Sequence[_Inspection]) -> None:
    served = [cluster for cluster in clusters if cluster.groups.keys() & inspection.groups.keys()]
    pooled = [holding for cluster in served for holding in cluster.holdings]
    installations = {context.installation for context in inspection.groups}
    snapshot = netbox.read(
        inspection.context, list(_claims(inspection.runs)), installations, (holding.span for holding in pooled)
    )
    recorded = list(snapshot.holdings())
    inspection.findings += [*duplicates.in_netbox(recorded, set(audit.tenants)), *duplicates.between(pooled, recorded)]
    audit.usage += snapshot.usage(str(inspection.url))


def _owned(inspection: _Inspection, environments: _Environments) -> list[tuple[str, str]]:
    """Each tenant's objects, as offboarding would find them."""
    found: dict[object, list[tuple[str, str]]] = {}
    for context, runs in inspection.groups.items():
        with applied(_environment(runs, environments)):
            scope = context.installation, inspection.in_cluster and argocd_url(context.params)
            if scope not in found:
                found[scope] = list(_owned_through(context, in_cluster=inspection.in_cluster))
    return [each for owned in found.values() for each in owned]


def _owned_through(context: Context, *, in_cluster: bool) -> Iterator[tuple[str, str]]:
    for section in SECTIONS:
        if section.in_cluster != in_cluster:
            continue
        for owned in section.capability.owned(context):
            yield owned.tenant, f"{section.key} {'/'.join(filter(None, (owned.namespace, owned.name)))}"
    if in_cluster:
        for tenant, made in namespaces.owned(context).items():
            yield from ((tenant, f"namespace {obj['metadata']['name']}") for obj in made)


def _is_needed(inspection: _Inspection) -> bool:
    if inspection.in_cluster:
        return any(run.tenant.uses_cluster for run in inspection.runs)
    return any(run.tenant.uses_netbox for run in inspection.runs)


def _server(inspection: _Inspection) -> Server:
    name = "Kubernetes" if inspection.in_cluster else "NetBox"
    if inspection.error is None:
        return Server(name, inspection.url, "checked")
    if isinstance(inspection.error, NotConfigured) and not _is_needed(inspection):
        return Server(name, None, "skipped", f"{name} is not configured, and no tenant needs it.")
    return Server(name, inspection.url, "failed", inspection.scrub(inspection.error.msg))


def _shown(found: Iterable[Finding], scrub: Callable[[str], str]) -> Iterator[Finding]:
    """Without secrets, and short: a finding can quote a tenant's variables, or what its cluster said."""

    def shown(text: str) -> str:
        return cut(scrub(text), _LONGEST_TEXT)

    for finding in found:
        yield replace(finding, msg=shown(finding.msg), objects=tuple(map(shown, finding.objects)))


def _ask_servers(
    audit: Audit, groups: Mapping[Context, list[TenantRun]], known: Collection[str], environments: _Environments
) -> None:
    clusters = _inspections(groups, environments, in_cluster=True)
    owned: list[tuple[str, str]] = []
    for inspection in (*clusters, *_inspections(groups, environments, in_cluster=False)):
        if inspection.error is None:
            with inspection.asking():
                with applied(_environment(inspection.runs, environments)):
                    if inspection.in_cluster:
                        _read_cluster(inspection)
                    else:
                        _read_netbox(audit, inspection, clusters)
                if audit.settings.inventory_is_whole:
                    owned += _owned(inspection, environments)
        server = _server(inspection)
        subject = f"{server.type} {server.url or ''}".strip()
        inspection.context.trace(f"audit of {subject}: {server.status} {server.msg}".strip())
        audit.servers.append(server)
        audit.findings += _shown(inspection.findings, inspection.scrub)
        if inspection.error and server.status == "failed":
            audit.findings.append(replace(findings.unchecked(subject, inspection.error), msg=server.msg))
    audit.findings += findings.orphans(owned, known)
    _chart_pools(audit, clusters)


def _chart_pools(audit: Audit, clusters: Sequence[_Inspection]) -> None:
    doubled = [finding for finding in audit.findings if finding.kind == "duplicate"]
    clashing = {label for finding in doubled for label in finding.objects}
    for cluster in clusters:
        for pool in (pool for pool in cluster.pools if pool["counts"]):
            with _checking(audit.findings, pools.name_of(pool), pool["part_of"]):
                audit.maps.append(pools.chart(pool, str(cluster.url), clashing))
    audit.usage += [each.usage for each in audit.maps]


def _compare(hosts: _Hosts, mode: Mode, environments: _Environments) -> list[TenantRun]:
    """What ``onboard`` would do. Neighbours with equal environments are one batch."""
    runs = []
    for environment, neighbours in groupby(hosts, lambda host: environments.get(host[0], {})):
        with applied(environment):
            batch = fleet.gather(neighbours, mode)
            for run in batch:  # What these settings would put off, or remove, is just what the audit is to report.
                run.tenant = replace(run.tenant, maintain_only=False, prune=False)
            fleet.serve(batch, STAGES)
        runs += batch
    return runs


def inspect(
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
    runs = _compare(hosts, mode, environments)
    audit = Audit(settings, started_at, [run.tenant.name for run in runs], len(known))
    runs = runs or fleet.gather([("localhost", {"tenant_connection": connection()})], mode)
    for run in runs:
        with _checking(audit.findings, run.tenant.name, run.tenant.name):
            audit.findings += _shown(findings.of_tenant(run), run.context.secrets.scrub)
            audit.findings += _shown(findings.unlisted(run), run.context.secrets.scrub)
            audit.expiries += findings.expiries(run)
    audit.partly_unread = {run.tenant.name for run in runs if findings.is_partly_unread(run)}
    groups = fleet.by_context(runs)
    audit.installations = sorted({context.installation for context in groups})
    previous_names = filter(None, (run.tenant.previous_name for run in runs))  # Theirs until the rename is applied.
    _ask_servers(audit, groups, {*known, *previous_names}, environments)
    if all(server.status == "skipped" for server in audit.servers):
        msg = "No server was asked. Set tenant_connection, or export KUBECONFIG or NETBOX_URL."
        audit.findings.append(Finding("unchecked", "NotConfigured", "all servers", msg))

    audit.usage.sort(key=lambda usage: (-usage.ratio, usage.title))
    audit.maps.sort(key=lambda each: ("clash" not in each.cells, -each.usage.ratio, each.usage.title))
    audit.expiries.sort(key=lambda expiry: expiry.expires_at)
    audit.findings += findings.nearly_full(audit.usage, settings.usage_threshold)
    audit.findings += findings.near_expiry(audit.expiries, audit.started_at, settings.expiry_days)
    audit.findings.sort(key=lambda finding: (list(KINDS).index(finding.kind), finding.advisory))
    return audit
