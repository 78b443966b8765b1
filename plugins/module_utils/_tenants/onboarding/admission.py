"""Before an onboarding writes: is this the tenant's cluster, and is its namespace the one that it has been using?"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from ..._core.engine.outcome import Status
from ..._core.engine.stage import Section
from ..._core.errors import BerthError, NotConfigured
from ..._core.home import NO_CLUSTER, Home, Identity
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..._netbox.model.records import Record
from ..._netbox.spec import Claim, Tenancy
from .. import belongings, homes
from ..belongings import VisibleObjects
from ..homes import Division, Evidence
from ..sections import STAGE_OF
from ..tenant_run import TenantRun
from . import relocation


@dataclass(eq=False)
class Admission:
    """What an onboarding may do for one tenant."""

    run: TenantRun
    sections: Sequence[Section]
    """The tenant's sections that this run's tags select."""
    reads_netbox: bool = False
    """Whether those sections refer to NetBox claims that the tags leave out."""
    netbox_error: BerthError | None = None
    """Why its NetBox claims cannot be served."""
    cluster_error: BerthError | None = None
    """Why nothing may be written to the cluster for it."""
    evidence: Evidence | None = None
    division: Division = field(default_factory=Division)
    former_namespaces: relocation.FormerNamespaces = field(default_factory=dict)
    namespace_uid: str = ""
    """Known once the namespace is there, which may be after the cluster was asked."""
    has_namespace: bool = False
    """Whether its namespace is there, without which nothing of its is served in the cluster."""

    @property
    def cluster_sections(self) -> list[Section]:
        return [section for section in self.sections if section.in_cluster]

    @property
    def netbox_sections(self) -> list[Section]:
        return [section for section in self.sections if not section.in_cluster]

    @property
    def identity(self) -> Identity | None:
        return self.evidence.identity if self.evidence else None

    @property
    def home(self) -> Home | None:
        """The home that the tenant's records are to have. None if it is not known."""
        tenant, identity = self.run.tenant, self.identity
        if unproven := self.unproven:
            return homes.only_home(unproven)
        stored = homes.only_home(homes.live(self.division.own))
        if not tenant.uses_cluster:
            # Sections that leave the inventory leave their objects in the cluster, so its home stays.
            return stored if stored and not tenant.move else NO_CLUSTER
        if identity is None:
            return None
        here = identity.home(tenant.namespace) or NO_CLUSTER
        here = replace(here, namespace=self.namespace_uid or here.namespace)
        return here.completed_by(stored) if here.is_cluster else None

    def owns(self, record: Record) -> bool:
        return record in self._own

    @cached_property
    def _own(self) -> set[Record]:
        return set(self.division.own)

    @property
    def unproven(self) -> list[Record]:
        """The records in use that nothing ties to this cluster."""
        return [record for record in self.division.doubtful if self.concerns(record) and self._is_known(record)]

    def concerns(self, record: Record) -> bool:
        """Whether the record matters to this run. A preserved or held one does only if a claim would get it back."""
        return not record.is_dormant or self.lists(record)

    def lists(self, record: Record) -> bool:
        return self.evidence is not None and self.evidence.lists(record)

    def _is_known(self, record: Record) -> bool:
        """Whether it is the role's. With no home and no listed claim, it is a module's or another cluster's."""
        return record.home is not None or (self.lists(record) and not record.is_dormant)

    @cached_property
    def tenancy(self) -> Tenancy:
        """What the tenant's claims are told of it. Read this only after the namespace is there."""
        tenant, home, is_unproven = self.run.tenant, self.home, bool(self.unproven)
        proven = self.division.proven
        if home and not is_unproven:
            proven |= {home}
        return Tenancy(tenant.namespace, home, proven, tenant.protected, is_unproven, tenant.stored_named_after)

    def complete(self, claim: Claim) -> Claim:
        """The claim, with what the role knows beyond its options."""
        claim = replace(claim, tenancy=self.tenancy, in_cluster=self.run.tenant.uses_cluster)
        claim = relocation.with_former_netbox_tenant(claim, self.run.tenant)
        return relocation.with_former_namespace(claim, self.former_namespaces)


NameCheck = Callable[[Admission, Callable[[], bool]], None]
"""Raises for a tenant whose names are wrong. It can ask whether the tenant lives in its namespace already."""


def admit(
    context: Context, runs: Sequence[TenantRun], sections: Collection[Section], check_names: NameCheck | None = None
) -> list[Admission]:
    """The tenants that may be served. Each of the others has its refusal in its run. Sends no write."""
    checks = _Checks(context, runs)
    admitted = []
    for run in runs:
        admission = Admission(run, [section for section in sections if run.tenant.items.get(section)])
        admission.reads_netbox = not admission.netbox_sections and _refers_to_netbox(run, sections)
        if admission.netbox_sections or admission.reads_netbox:
            with run.guarded("tenant_connection"):
                checks.check_home(admission)
        if check_names and run.status == Status.READY:
            with run.guarded("tenant_named_after"):
                check_names(admission, partial(checks.lives_in_namespace, admission))
        if run.status == Status.READY:
            with run.guarded("tenant_namespace"):
                checks.check_namespace(admission)
        if run.status == Status.READY:
            admitted.append(admission)
        if run.is_traced:
            run.trace(_verdict(admission))
    return admitted


def _refers_to_netbox(run: TenantRun, sections: Collection[Section]) -> bool:
    """If so, its home matters though NetBox is not written: another cluster must not be given its values."""
    return run.wiring is not None and any(not node.section.in_cluster for node in run.wiring.wanted_for(sections))


def _verdict(admission: Admission) -> str:
    """For the trace."""
    if admission.run.status != Status.READY:
        return "not admitted, so it gets nothing"
    if admission.netbox_error:
        return f"admitted, but not to NetBox ({admission.netbox_error.reason})"
    if admission.cluster_error:
        return f"admitted, but not to the cluster ({admission.cluster_error.reason})"
    if not (admission.netbox_sections or admission.reads_netbox):
        return "admitted without a check of its home, as this run serves none of its NetBox claims"
    home = admission.home
    if home is None:
        return "admitted, though its home is not known"
    return f"admitted; its home is {home.describe() if home.is_cluster else 'no cluster'}"


class _Checks:
    """Asks each server once for all tenants, and only if one of them needs the answer."""

    def __init__(self, context: Context, runs: Sequence[TenantRun]) -> None:
        self._context = context
        self._tenants = [run.tenant for run in runs]
        self._visible = VisibleObjects(context, self._tenants)

    @cached_property
    def _identity(self) -> Identity | BerthError:
        try:
            return Identity.read(self._context.kube, {tenant.namespace for tenant in self._tenants})
        except BerthError as error:
            return error

    def lives_in_namespace(self, admission: Admission) -> bool:
        """Whether the cluster shows that the tenant has been served in the namespace that it has now."""
        tenant = admission.run.tenant
        if not tenant.uses_cluster:
            return False
        found = (owned for section in tenant.items if section.in_cluster for owned in self._visible.of(tenant, section))
        return self._has_used_namespace(admission) or any(owned.namespace == tenant.namespace for owned in found)

    def check_home(self, admission: Admission) -> None:
        """Raise if the tenant lives in another cluster. Where a server cannot tell, limit what the tenant gets."""
        run, tenant = admission.run, admission.run.tenant
        try:
            stored = belongings.in_netbox(self._context).of(tenant.name, {claim.kind for claim in run.claims})
        except BerthError as error:
            self._without_netbox(admission, error)
            return
        needs_cluster = tenant.uses_cluster or any(map(homes.cluster_of, stored))
        answer = self._identity if needs_cluster else None
        if isinstance(answer, BerthError):
            self._divide(admission, stored, None)
            self._without_cluster(admission, answer)
            return
        if answer and answer.is_hidden_from(tenant.namespace):
            self._divide(admission, stored, None)
            self._without_identity(admission)
            return
        self._divide(admission, stored, answer)
        if unproven := admission.unproven:
            run.warn(
                f"{tenant.name} has {homes.named(unproven)} in NetBox from before, and nothing in this cluster yet. "
                "If it lives in another cluster, run onboard there before the next run here."
            )

    def _divide(self, admission: Admission, stored: Sequence[Record], identity: Identity | None) -> None:
        """Sort the records by cluster, and raise if all that are in use are another's."""
        run = admission.run
        evidence = Evidence(run.tenant, run.claims, identity, has_objects=False)
        admission.evidence, admission.division = evidence, homes.divide(stored, evidence)
        # Listing the tenant's objects costs requests, so it is done only where they can decide something.
        if identity and admission.unproven and self._visible.has_objects(run.tenant):
            run.trace("its objects are in this cluster, so its records without a home count as its own")
            admission.evidence = replace(evidence, has_objects=True)
            admission.division = homes.divide(stored, admission.evidence)
        if run.is_traced:
            run.trace(f"NetBox has {admission.division.summary}")
        elsewhere = list(filter(admission.concerns, admission.division.elsewhere))
        if elsewhere and not homes.live(admission.division.own):
            raise homes.wrong_cluster(elsewhere, evidence)

    def _without_netbox(self, admission: Admission, error: BerthError) -> None:
        """NetBox cannot be asked, so only the tenant's objects can show that this is its cluster."""
        admission.netbox_error = error
        tenant = admission.run.tenant
        if admission.reads_netbox or not tenant.uses_cluster or self._visible.has_objects(tenant):
            return
        if isinstance(self._identity, BerthError):
            admission.cluster_error = self._identity
            return
        msg = (
            "The cluster holds nothing of this tenant's, and NetBox could not say whether it lives in another. "
            "Run again once NetBox answers, or with --skip-tags netbox."
        )
        admission.cluster_error = BerthError(error.reason, msg)

    def _without_cluster(self, admission: Admission, error: BerthError) -> None:
        """The cluster cannot be asked. Claims are served all the same, unless they could be several clusters'."""
        admission.cluster_error = error
        with_home = [record for record in admission.unproven if record.home]
        if with_home and (admission.run.tenant.move or not homes.only_home(with_home)):
            admission.netbox_error = error
        elif not isinstance(error, NotConfigured):
            admission.run.warn(f"NetBox claims were served without a check of their home. {error.msg}")

    def _without_identity(self, admission: Admission) -> None:
        """The cluster's uids may not be read, so only the tenant's objects can show that this is its cluster."""
        tenant = admission.run.tenant
        msg = (
            f"This account may not read the namespace {tenant.namespace}, so the tenant's home was not checked. "
            "Bind the role that berth.infra.setup makes in that namespace."
        )
        if any(record.home for record in admission.unproven) and not self._visible.has_objects(tenant):
            raise BerthError(Reason.FORBIDDEN, msg)
        admission.run.warn(msg)

    def check_namespace(self, admission: Admission) -> None:
        """Raise if an edit of the namespace would make a claim or an object a second time."""
        run, tenant = admission.run, admission.run.tenant
        in_use = homes.live([*admission.division.own, *admission.division.doubtful])
        admission.former_namespaces = relocation.of_claims(run.claims, in_use)
        if not admission.cluster_sections or admission.cluster_error:
            return
        if self._has_used_namespace(admission):
            return
        # Whatever the tags, since a namespace that this run makes counts as used from then on.
        for section, items in tenant.items.items():
            if section.in_cluster and STAGE_OF[section].in_tenant_namespace:
                relocation.check_items(items, self._visible.of(tenant, section))

    def _has_used_namespace(self, admission: Admission) -> bool:
        """Whether the tenant is known to have used its namespace before, which spares listing its objects."""
        tenant, identity = admission.run.tenant, admission.identity
        uid = identity.uids.get(tenant.namespace) if identity else None
        if uid and any(home.namespace == uid for home in admission.division.proven):
            return True
        return self._visible.made_namespace(tenant)
