"""Find what tenants hold and no longer list. Sends no write.

A first look reuses what the run has read, and is only shown. A removal rests on a second, fresh one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ..._core.engine.capability import Owned
from ..._core.engine.outcome import Status
from ..._core.engine.stage import Section
from ..._core.errors import BerthError, as_failure
from ..._core.home import Identity
from ..._core.kube.marks import served_by
from ..._core.task.context import Context
from ..._netbox import tenancy
from ..._netbox.model.records import Record
from ..._netbox.stage import KINDS
from .. import belongings, homes
from ..homes import Division, Evidence
from ..onboarding.admission import Admission
from ..tenant import Item, Tenant
from ..tenant_run import TenantRun
from . import cluster, listing, values
from .model import Unlisted


@dataclass(eq=False)
class Sighting:
    """What one look has shown of one tenant."""

    admission: Admission
    items: list[Unlisted] = field(default_factory=list)
    unread: dict[Section, BerthError] = field(default_factory=dict)
    has_objects: bool = False
    """Whether the cluster holds anything with the tenant's marks."""

    @property
    def run(self) -> TenantRun:
        return self.admission.run

    @property
    def tenant(self) -> Tenant:
        return self.admission.run.tenant

    @contextmanager
    def reading(self, section: Section) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.unread[section] = as_failure(error)


class Look:
    """One look at the servers, for all tenants at once. ``fleet`` are all the tenants that this run has served."""

    def __init__(self, context: Context, fleet: Sequence[Admission], *, is_fresh: bool) -> None:
        self._context, self._fleet, self._is_fresh = context, fleet, is_fresh

    def at(self, admissions: Sequence[Admission], sections: Sequence[Section]) -> list[Sighting]:
        """What each of these tenants has of these sections, and does not list."""
        sightings = [Sighting(admission) for admission in admissions]
        in_cluster = [section for section in sections if section.in_cluster]
        in_netbox = [section for section in sections if not section.in_cluster]
        if in_cluster and (in_reach := [each for each in sightings if _has_cluster(each.admission)]):
            self._in_cluster(in_reach, in_cluster)
        for sighting in sightings:
            for section in in_netbox:
                with sighting.reading(section):
                    sighting.items += self._claims(sighting, section)
        return sightings

    # The cluster

    def _in_cluster(self, sightings: Sequence[Sighting], sections: Sequence[Section]) -> None:
        tenants = [sighting.tenant for sighting in sightings]
        found = cluster.owned(self._context, tenants, sections, is_fresh=self._is_fresh)
        for section, by_tenant in found.items():
            for sighting in sightings:
                if isinstance(by_tenant, BerthError):
                    sighting.unread[section] = by_tenant
                elif own := by_tenant.get(sighting.tenant.name):
                    sighting.has_objects = True
                    with sighting.reading(section):
                        sighting.items += self._objects(sighting.run, section, own)
        described = values.added(self._context, [item for sighting in sightings for item in sighting.items])
        for sighting in sightings:
            sighting.items = listing.without_just_restored(sighting.run, [described[item] for item in sighting.items])

    def _objects(self, run: TenantRun, section: Section, own: Sequence[Owned[Any]]) -> list[Unlisted]:
        others = listing.objects_without_item(section, own, run.tenant.items.get(section, ()))
        if section is values.POOL_CLAIMS:
            others = listing.without_just_renamed(run, others)
        if not others or listing.may_have_renamed(run, section):
            return []
        names = listing.Names(run.tenant, section)
        return [names.unlisted(owned) for owned in others if not self._is_adopted(section, owned)]

    def _is_adopted(self, section: Section, owned: Owned[Any]) -> bool:
        """Whether another tenant has adopted it in this run. Lists from before, and check mode's, do not show that."""
        namesakes = self._adopting.get((section, owned.name), ())
        return not listing.objects_without_item(section, [owned], namesakes)

    @cached_property
    def _adopting(self) -> dict[tuple[Section, str], list[Item]]:
        served = defaultdict(list)
        for run in (admission.run for admission in self._fleet if admission.run.status != Status.FAILED):
            for section, items in run.tenant.items.items():
                for item in items:
                    if not item.is_absent and listing.adopts(item):
                        served[section, item.name].append(item)
        return served

    # NetBox

    @cached_property
    def _survey(self) -> tenancy.Survey | BerthError:
        try:
            return tenancy.survey(self._context, KINDS) if self._is_fresh else belongings.in_netbox(self._context)
        except Exception as error:
            return as_failure(error)

    def records(self, tenant: Tenant, section: Section | None = None) -> Sequence[Record]:
        """All of the tenant's records. Raises if those of this section could not be read."""
        if isinstance(self._survey, BerthError):
            raise self._survey
        return self._survey.of(tenant.name, [kind for kind in KINDS if section and kind.name == section.netbox_kind])

    def _claims(self, sighting: Sighting, section: Section) -> list[Unlisted]:
        run = sighting.run
        of_kind = [record for record in self.records(run.tenant, section) if record.kind.name == section.netbox_kind]
        if not of_kind:
            return []
        others = listing.records_without_claim(of_kind, run.claims, sighting.admission.former_namespaces)
        others = [record for record in others if (record.kind.name, record.id) not in self._reported]
        if not others:
            return []
        elsewhere = set(self.division(sighting).elsewhere)
        here = [record for record in others if record not in elsewhere]
        names = listing.Names(run.tenant, section)
        return [self._claim(names, records) for records in tenancy.by_claim(here)]

    def _claim(self, names: listing.Names, records: Sequence[Record]) -> Unlisted:
        claim = tenancy.removal(self._context.installation, records)
        is_roles = all(record.mark and record.mark.served_by == served_by.ROLE for record in records)
        owned = Owned(str(claim.part_of), claim.namespace, claim.name, claim, is_roles=is_roles)
        value = values.of_record(min(records, key=lambda record: record.rank))
        return replace(names.unlisted(owned), value=value, records=tuple(records))

    @cached_property
    def _reported(self) -> set[tuple[str | None, object]]:
        """The records that this run has reported to a claim. One that was adopted had another name when it was read."""
        outcomes = (named for admission in self._fleet for named in admission.run.outcomes)
        of_claims = (named for named in outcomes if named.section and not named.section.in_cluster)
        return {(named.section.netbox_kind, named.outcome.values.get("id")) for named in of_claims if named.section}

    def division(self, sighting: Sighting) -> Division:
        """The tenant's records, by the cluster that they belong to."""
        return homes.divide(self.records(sighting.tenant), self.evidence(sighting))

    def evidence(self, sighting: Sighting) -> Evidence:
        earlier = sighting.admission.evidence
        has_objects = sighting.has_objects or bool(earlier and earlier.has_objects)
        identity = self.identity(sighting)
        return Evidence(
            sighting.tenant, sighting.run.claims, identity if isinstance(identity, Identity) else None, has_objects
        )

    def identity(self, sighting: Sighting) -> Identity | BerthError | None:
        """The connected cluster, or why it could not be asked. None if the tenant needs none, or may not see it."""
        admission, tenant = sighting.admission, sighting.tenant
        if admission.evidence:
            return admission.cluster_error or admission.identity
        if not (_has_cluster(admission) or any(map(homes.cluster_of, self.records(tenant)))):
            return None
        if isinstance(self._identity, Identity) and self._identity.is_hidden_from(tenant.namespace):
            return None
        return self._identity

    @cached_property
    def _identity(self) -> Identity | BerthError:
        try:
            return Identity.read(self._context.kube, {admission.run.tenant.namespace for admission in self._fleet})
        except BerthError as error:
            return error


def _has_cluster(admission: Admission) -> bool:
    """Whether the tenant's inventory, or its home in NetBox, names a cluster, and that has not failed it already."""
    if admission.cluster_error or (admission.cluster_sections and not admission.has_namespace):
        return False
    return admission.identity is not None or any(section.in_cluster for section in admission.run.tenant.sections)
