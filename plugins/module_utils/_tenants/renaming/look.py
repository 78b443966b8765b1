"""Find all that carries the old or the new name of tenants with ``tenant_previous_name``. Sends no write."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from ..._argocd import api as argocd
from ..._argocd.entry import Entry as ArgoCDEntry
from ..._argocd.spec import COMPONENT as ARGOCD_COMPONENT
from ..._argocd.stage import ARGOCD
from ..._core.errors import BerthError, NotConfigured, Waiting, as_failure
from ..._core.home import Identity
from ..._core.kube.kinds import NAMESPACE, SECRET, Obj, Ref, is_terminating
from ..._core.kube.marks.ownership import TENANT
from ..._core.kube.names import possible_namespaces
from ..._core.kube.sightings import Sightings
from ..._core.kube.tenants_view import TenantsView
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..._netbox import tenancy
from ..._netbox.model.records import Record
from ..._netbox.stage import KINDS, NETBOX
from ..._pool_records.model import ownership as pool_ownership
from ..._pool_records.model.record import Entry as PoolRecord
from ..._pool_records.serve import leaving
from .. import belongings, homes, mark_secrets, namespaces
from ..homes import Evidence
from ..reasons import TenantReason
from ..sections import SECTIONS
from ..tenant_run import TenantRun
from ..unlisted import cluster
from . import notes
from .notes import Note

[_ARGOCD] = ARGOCD.sections


@dataclass
class Marked:
    """What carries one name, and belongs to the connected cluster."""

    objects: dict[Ref, Obj] = field(default_factory=dict)
    """Mostly with their metadata only."""
    entries: list[ArgoCDEntry] = field(default_factory=list)
    """Those that Argo CD's REST API lists."""
    records: list[Record] = field(default_factory=list)
    pool_records: list[PoolRecord] = field(default_factory=list)
    elsewhere: list[Record] = field(default_factory=list)
    """The records with the name that nothing ties to this cluster."""

    @property
    def is_in_use(self) -> bool:
        """Whether there is more than the preserved and held values that an offboarding leaves."""
        return bool(self.objects or self.entries or self.pool_records or homes.live(self.records))

    @property
    def exists(self) -> bool:
        return self.is_in_use or bool(self.records)

    @property
    def notes(self) -> list[Note]:
        """Those of a tenant that is in use. A held value also speaks while a rename is under way."""
        records = [record for record in self.records if not record.is_dormant or (record.mark and record.mark.renaming)]
        return [*notes.of_secrets(self.objects.values()), *notes.of_records(records)]


@dataclass(eq=False)
class Finding:
    """What one look has shown of one tenant."""

    run: TenantRun
    previous: str
    old: Marked = field(default_factory=Marked)
    new: Marked = field(default_factory=Marked)
    identity: Identity | None = None
    unread: BerthError | None = None
    """Why a server that may have more could not be asked."""

    @property
    def by_name(self) -> dict[str, Marked]:
        return {self.previous: self.old, self.run.tenant.name: self.new}

    @property
    def evidence(self) -> Evidence:
        has_objects = bool(self.old.objects or self.new.objects)
        return Evidence(replace(self.run.tenant, name=self.previous), self.run.claims, self.identity, has_objects)


def look(
    context: Context, runs: Sequence[TenantRun], stages: Collection[str], *, is_fresh: bool = False
) -> list[Finding]:
    """One look for all these tenants. Unless ``is_fresh``, NetBox's records are those that the run has read."""
    findings = [Finding(run, str(run.tenant.previous_name)) for run in runs]
    with _asking(findings, needed_by=[each for each in findings if each.run.tenant.uses_cluster]):
        _in_cluster(context, findings)
    with _asking(findings, needed_by=findings):
        _in_argocd(context, findings)
    needing_netbox = [each for each in findings if _needs_netbox(each.run)]
    with _asking(findings, needed_by=needing_netbox):
        if NETBOX.name in stages:
            _in_netbox(context, findings, tenancy.survey(context, KINDS) if is_fresh else belongings.in_netbox(context))
        else:
            for finding in needing_netbox:
                finding.unread = Waiting(TenantReason.STAGE_NOT_SELECTED, "This run's tags leave out netbox.")
    return findings


def _needs_netbox(run: TenantRun) -> bool:
    items = (item for section in run.tenant.items.values() for item in section)
    return run.tenant.uses_netbox or any(item.options.get("record_in_netbox") for item in items)


@contextmanager
def _asking(findings: Sequence[Finding], needed_by: Sequence[Finding]) -> Iterator[None]:
    """Keep a server's failure. One that is not configured matters only to the tenants that need it."""
    try:
        yield
    except Exception as error:
        failure = as_failure(error)
        is_unused = isinstance(failure, NotConfigured) or failure.reason == Reason.MISSING_LIBRARY
        for finding in needed_by if is_unused else findings:
            finding.unread = finding.unread or failure


def _in_cluster(context: Context, findings: Sequence[Finding]) -> None:
    """Each capability lists what it has for offboarding, so its lists show every object that has a tenant's label."""
    names = {name for finding in findings for name in finding.by_name}
    own_namespaces = possible_namespaces(finding.run.tenant.namespace for finding in findings)
    seen = Sightings()

    def viewing(confined_to: Collection[str]) -> Context:
        view = TenantsView(context.kube, names, confined_to, None)
        view.sightings = seen
        return cluster.Viewing(context, view)

    in_own = viewing(own_namespaces)
    namespaces.owned(in_own)
    in_own.kube.list(SECRET, selector=mark_secrets.selector(context), metadata_only=True)
    argocd.owned_with(viewing(_argocd_namespaces(findings)), ())
    for section in SECTIONS:
        if section.in_cluster and section is not _ARGOCD:
            section.capability.owned(in_own)

    by_name: dict[str, dict[Ref, Obj]] = defaultdict(dict)
    for ref, obj in seen.all():
        if not (ref.kind == NAMESPACE and is_terminating(obj)):
            by_name[obj["metadata"]["labels"][TENANT]][ref] = obj
    identity = Identity.read(context.kube, own_namespaces)
    for finding in findings:
        finding.identity = identity
        for name, marked in finding.by_name.items():
            marked.objects = {ref: obj for ref, obj in by_name[name].items() if not _is_stray(ref, obj, finding)}


def _is_stray(ref: Ref, obj: Obj, finding: Finding) -> bool:
    """Only a note in the tenant's own namespace may say that its rename is under way."""
    is_under_way = any(note.renaming for note in notes.of_secrets([obj]))
    return is_under_way and ref.namespace != finding.run.tenant.namespace


def _argocd_namespaces(findings: Sequence[Finding]) -> set[str]:
    """Where an account that may not list across namespaces has to look for the tenants' entries."""
    items = (item for finding in findings for item in finding.run.tenant.items.get(_ARGOCD, ()))
    return possible_namespaces(str(item.options.get("argocd_namespace") or "argocd") for item in items)


def _in_argocd(context: Context, findings: Sequence[Finding]) -> None:
    is_used = any(_ARGOCD in finding.run.tenant.sections for finding in findings)
    by_name = defaultdict(list)
    for entry in cluster.from_api(context, is_used=is_used, is_fresh=True):
        if (owner := entry.owner) and (owner.installation, owner.component) == (context.installation, ARGOCD_COMPONENT):
            by_name[owner.tenant].append(entry)
    for finding in findings:
        for name, marked in finding.by_name.items():
            marked.entries = by_name[name]


def _in_netbox(context: Context, findings: Sequence[Finding], survey: tenancy.Survey) -> None:
    of_pools = leaving.by_tenant(context) if any(finding.identity for finding in findings) else {}
    for finding in findings:
        with _asking([finding], needed_by=[finding]):
            for name, marked in finding.by_name.items():
                _divide(marked, survey.of(name, {claim.kind for claim in finding.run.claims}), finding.evidence)
                marked.pool_records = [record for record, _ in of_pools.get(name, ()) if _is_here(record, finding)]


def _divide(marked: Marked, records: Sequence[Record], evidence: Evidence) -> None:
    division = homes.divide(records, evidence)
    marked.records, marked.elsewhere = list(division.own), [*division.elsewhere, *division.doubtful]


def _is_here(record: PoolRecord, finding: Finding) -> bool:
    return finding.run.tenant.move or pool_ownership.is_here(record, finding.identity)
