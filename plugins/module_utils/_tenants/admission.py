"""Before an onboarding writes: is this the tenant's cluster, and is its namespace the one that it has been using?"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from .._core.engine.outcome import Status
from .._core.engine.stage import Section
from .._core.errors import BerthError, NotConfigured
from .._core.home import NO_CLUSTER, Home, Identity
from .._core.reasons import Reason
from .._core.task.context import Context
from .._netbox.model.records import Record as NetBoxRecord
from .._netbox.spec import Claim, Tenancy
from . import belongings, homes, relocation
from .belongings import Sightings
from .homes import Division, Evidence
from .record import Record
from .sections import STAGE_OF


@dataclass
class Admission:
    """What an onboarding may do for one tenant."""

    record: Record
    netbox_error: BerthError | None = None
    """Why its NetBox claims cannot be served."""
    cluster_error: BerthError | None = None
    """Why nothing may be written to the cluster for it."""
    evidence: Evidence | None = None
    division: Division = field(default_factory=Division)
    former_namespaces: relocation.FormerNamespaces = field(default_factory=dict)
    namespace_uid: str = ""
    """Known once the namespace is there, which may be after the cluster was asked."""

    @property
    def identity(self) -> Identity | None:
        return self.evidence.identity if self.evidence else None

    @property
    def home(self) -> Home | None:
        """The home that the tenant's records are to have. None if it is not known."""
        tenant, identity = self.record.tenant, self.identity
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

    def owns(self, record: NetBoxRecord) -> bool:
        return record in self._own

    @cached_property
    def _own(self) -> set[NetBoxRecord]:
        return set(self.division.own)

    @property
    def unproven(self) -> list[NetBoxRecord]:
        """The records in use that nothing ties to this cluster."""
        return [record for record in self.division.doubtful if self.concerns(record) and self._is_known(record)]

    def concerns(self, record: NetBoxRecord) -> bool:
        """A preserved or held record matters only to a claim that would get it back."""
        return not record.is_dormant or self.lists(record)

    def lists(self, record: NetBoxRecord) -> bool:
        return self.evidence is not None and self.evidence.lists(record)

    def _is_known(self, record: NetBoxRecord) -> bool:
        """A record with no home that the inventory does not list is a module's, or another cluster's."""
        return record.home is not None or (self.lists(record) and not record.is_dormant)

    @cached_property
    def tenancy(self) -> Tenancy:
        """Read only after the namespace is there."""
        tenant, home = self.record.tenant, self.home
        shown = {home} if home and not self.unproven else set()
        return Tenancy(tenant.namespace, home, self.division.proven | shown, tenant.protected, bool(self.unproven))

    def complete(self, claim: Claim) -> Claim:
        """The claim, with what the role knows beyond its options."""
        claim = replace(claim, tenancy=self.tenancy, in_cluster=self.record.tenant.uses_cluster)
        return relocation.with_former_namespace(claim, self.former_namespaces)


def admit(context: Context, records: Sequence[Record], sections: Collection[Section]) -> list[Admission]:
    """The tenants that may be served. Each of the others has its refusal in its record. Sends no write."""
    gate = _Gate(context, records)
    admissions = [Admission(record) for record in records]
    for admission in admissions:
        record = admission.record
        selected = [section for section in sections if record.tenant.items.get(section)]
        with record.guarded("tenant_connection"):
            if any(not section.in_cluster for section in selected):
                gate.check_home(admission)
        with record.guarded("tenant_namespace"):
            if record.status == Status.READY:
                gate.check_namespace(admission, selected)
    return [admission for admission in admissions if admission.record.status == Status.READY]


class _Gate:
    """Asks each server once for all tenants, and only if one of them needs the answer."""

    def __init__(self, context: Context, records: Sequence[Record]) -> None:
        self._context, self._records = context, records
        self._sightings = Sightings(context, [record.tenant for record in records])

    @cached_property
    def _identity(self) -> Identity | BerthError:
        try:
            return Identity.read(self._context.kube, {record.tenant.namespace for record in self._records})
        except BerthError as error:
            return error

    def check_home(self, admission: Admission) -> None:
        record, tenant = admission.record, admission.record.tenant
        try:
            stored = belongings.in_netbox(self._context).of(tenant.name, {claim.kind for claim in record.claims})
        except BerthError as error:
            self._without_netbox(admission, error)
            return
        needs_cluster = tenant.uses_cluster or any(r.home and r.home.is_cluster for r in stored)
        answer = self._identity if needs_cluster else None
        is_hidden = isinstance(answer, Identity) and answer.is_hidden_from(tenant.namespace)
        identity = answer if isinstance(answer, Identity) and not is_hidden else None
        evidence = Evidence(tenant, record.claims, identity, has_objects=False)
        admission.evidence, admission.division = evidence, homes.divide(stored, evidence)
        if evidence.identity and admission.unproven and self._sightings.has_objects(tenant):
            admission.evidence = replace(evidence, has_objects=True)
            admission.division = homes.divide(stored, admission.evidence)
        elsewhere = list(filter(admission.concerns, admission.division.elsewhere))
        if elsewhere and not homes.live(admission.division.own):
            raise homes.wrong_cluster(elsewhere, evidence)
        if isinstance(answer, BerthError):
            self._without_cluster(admission, answer)
        elif is_hidden:
            self._without_identity(admission)
        elif unproven := admission.unproven:
            record.warn(
                f"{tenant.name} has {homes.named(unproven)} in NetBox from before, and nothing in this cluster yet. "
                "If it lives in another cluster, run onboard there before the next run here."
            )

    def _without_netbox(self, admission: Admission, error: BerthError) -> None:
        """Only the tenant's objects can show that this is its cluster."""
        admission.netbox_error = error
        tenant = admission.record.tenant
        if not tenant.uses_cluster or self._sightings.has_objects(tenant):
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
        """Claims are served all the same, unless the records could be those of several clusters."""
        admission.cluster_error = error
        housed = [record for record in admission.unproven if record.home]
        if housed and (admission.record.tenant.move or not homes.only_home(housed)):
            admission.netbox_error = error
        elif not isinstance(error, NotConfigured):
            admission.record.warn(f"NetBox claims were served without a check of their home. {error.msg}")

    def _without_identity(self, admission: Admission) -> None:
        """Only the tenant's objects can show that this is its cluster."""
        tenant = admission.record.tenant
        msg = (
            f"This account may not read the namespace {tenant.namespace}, so the tenant's home was not checked. "
            "Bind the role that berth.infra.setup makes in that namespace."
        )
        if any(record.home for record in admission.unproven) and not self._sightings.has_objects(tenant):
            raise BerthError(Reason.FORBIDDEN, msg)
        admission.record.warn(msg)

    def check_namespace(self, admission: Admission, selected: Sequence[Section]) -> None:
        record, tenant = admission.record, admission.record.tenant
        in_use = homes.live([*admission.division.own, *admission.division.doubtful])
        admission.former_namespaces = relocation.of_claims(record.claims, in_use)
        if not any(section.in_cluster for section in selected):
            return
        if admission.cluster_error or self._has_settled(admission):
            return
        # Whatever the tags, since a namespace that this run makes counts as settled from then on.
        for section, items in tenant.items.items():
            if section.in_cluster and STAGE_OF[section].in_tenant_namespace:
                relocation.check_items(items, self._sightings.of(tenant, section))

    def _has_settled(self, admission: Admission) -> bool:
        """Whether the tenant is known to have used its namespace before, which spares listing its objects."""
        tenant, identity = admission.record.tenant, admission.identity
        uid = identity.uids.get(tenant.namespace) if identity else None
        if uid and any(home.namespace == uid for home in admission.division.proven):
            return True
        return self._sightings.made_namespace(tenant)
