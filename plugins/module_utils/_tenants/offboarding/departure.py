"""What an offboarding is to remove: each leaving tenant's objects and records, read before the first write."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ..._core.engine.capability import Owned
from ..._core.engine.stage import Section
from ..._core.errors import BerthError, NotConfigured, as_failure
from ..._core.home import NO_CLUSTER, Home, Identity
from ..._core.kube.kinds import Obj
from ..._core.kube.names import possible_namespaces
from ..._core.task.context import Context
from ..._netbox import tenancy
from ..._netbox.model.kinds import RecordKind
from ..._netbox.model.records import Record
from ..._netbox.spec import Claim, Tenancy
from ..._netbox.stage import KINDS
from ..._pool_records.serve.leaving import Found
from .. import belongings, homes, namespaces
from ..homes import Division, Evidence, live
from ..mark_secrets import NAME, PROTECTION, MarkSecrets
from ..renaming import notes
from ..renaming.notes import Note
from ..tenant_run import TenantRun
from . import order


@dataclass(eq=False)
class Departure:
    """One leaving tenant, and all that it has."""

    run: TenantRun
    objects: belongings.Objects = field(default_factory=dict)
    made_namespaces: Sequence[Obj] = ()
    protection_marks: Sequence[Obj] = ()
    name_marks: Sequence[Obj] = ()
    has_old_name_in_cluster: bool = False
    """Whether the cluster has objects that are marked with its ``tenant_previous_name``."""
    renames: list[Note] = field(default_factory=list)
    """The notes of all renames that are under way in this cluster."""
    netbox_records: Sequence[Record] = ()
    """Of any home, preserved and held ones included."""
    pool_records: Found = ()
    """What ``record_in_netbox`` keeps for it in this cluster's name."""
    identity: Identity | None = None
    cluster_error: BerthError | None = None
    netbox_error: BerthError | None = None
    division: Division = field(default_factory=Division)

    @property
    def has_objects(self) -> bool:
        return bool(self.objects or self.made_namespaces or self.protection_marks or self.name_marks)

    @property
    def names(self) -> set[str]:
        """What its cluster may be called. A renamed tenant's keeps the old name, which the inventory may not have."""
        stored = (*notes.of_secrets(self.name_marks), *notes.of_records(self.own))
        return {self.run.tenant.name, self.run.tenant.named_after, *(note.named_after for note in stored)}

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.run.tenant, self.run.claims, self.identity, self.has_objects)

    @property
    def own(self) -> list[Record]:
        """The live records that this run may release."""
        return live(self.division.own)

    @property
    def namespaces(self) -> set[str]:
        """Where the tenant is or was. The inventory cannot say that of one that has left it."""
        of_objects = (owned.namespace for found in self.objects.values() for owned in found)
        of_marks = (secret["metadata"]["namespace"] for secret in (*self.protection_marks, *self.name_marks))
        made = (namespace["metadata"]["name"] for namespace in self.made_namespaces)
        of_claims = map(homes.namespace_of, live(self.netbox_records))
        return possible_namespaces([self.run.tenant.namespace, *of_objects, *of_marks, *made, *of_claims])

    @property
    def home(self) -> Home | None:
        """This cluster, as the records are to name it while the tenant's objects go."""
        if self.identity is None:
            return NO_CLUSTER if self.run.tenant.move else None
        return self.identity.home(self.run.tenant.namespace)

    @property
    def summary(self) -> str:
        """For the trace."""
        counts = {section.key: len(found) for section, found in self.objects.items()}
        counts |= {"namespaces": len(self.made_namespaces), "protection marks": len(self.protection_marks)}
        in_cluster = ", ".join(f"{name}: {count}" for name, count in counts.items() if count) or "nothing"
        in_netbox = self.division.summary
        if self.cluster_error:
            in_cluster = f"not known ({self.cluster_error.reason})"
            in_netbox = homes.named(self.netbox_records) or "nothing"
        if self.netbox_error:
            in_netbox = f"not known ({self.netbox_error.reason})"
        return f"found in the cluster: {in_cluster}. Found in NetBox: {in_netbox}"

    @cached_property
    def later_waves(self) -> dict[tuple[Section, str], int]:
        return order.later_waves(self.run.wiring)

    def removals_in(self, wave: int, section: Section) -> list[Owned[Any]]:
        return [owned for owned in self.removals(section) if self.later_waves.get((section, owned.name), 0) == wave]

    def removals(self, section: Section) -> list[Owned[Any]]:
        """What the tenant has of this section, each with the spec that removes it."""
        if not section.in_cluster:
            return self._claims(section)
        found = self.objects.get(section, [])
        if self.run.tenant.force:
            return [replace(owned, removal=owned.forced or owned.removal) for owned in found]
        return found

    def _claims(self, section: Section) -> list[Owned[Claim]]:
        records = [record for record in self.own if record.kind.name == section.netbox_kind]
        claims = [self.claim_for(group) for group in tenancy.by_claim(records)]
        return [Owned(self.run.tenant.name, claim.namespace, claim.name, claim) for claim in claims]

    def claim_for(self, records: Sequence[Record]) -> Claim:
        """The claim that releases these. What the inventory says of preserving or holding it counts."""
        tenant, claim = self.run.tenant, tenancy.removal(self.run.context.installation, records)
        listed = self._listed.get((claim.kind, claim.label))
        return replace(
            claim,
            preserve=self.preserves(records[0]) or None,
            release_after=listed.release_after if listed else tenant.release_after,
            force=tenant.force,
            in_cluster=self.identity is not None,
            tenancy=self._tenancy,
        )

    def preserves(self, record: Record) -> bool:
        """Whether the record stays in NetBox. The inventory's word counts even if no onboarding has stored it yet."""
        listed = self._listed.get((record.kind, str(record.claim)))
        if listed and listed.preserve:
            return True
        return bool(record.mark and record.mark.preserve)

    @cached_property
    def _listed(self) -> dict[tuple[RecordKind, str], Claim]:
        return {(alias.kind, alias.label): claim for claim in self.run.claims for alias in claim.aliases}

    @cached_property
    def _tenancy(self) -> Tenancy:
        here = {self.home} if self.home else set()
        return Tenancy(self.run.tenant.namespace, self.home, self.division.proven | here)


def read_departures(context: Context, runs: Sequence[TenantRun], sections: Sequence[Section]) -> list[Departure]:
    """What each tenant has in NetBox, and of these sections in the cluster.

    A server that cannot be asked leaves its error on each departure.
    """
    departures = [Departure(run) for run in runs]
    for departure in departures:
        try:
            departure.netbox_records = belongings.in_netbox(context).of(departure.run.tenant.name, KINDS)
        except BerthError as error:
            departure.netbox_error = error
    try:
        _read_cluster(context, departures, [section for section in sections if section.in_cluster])
    except Exception as error:
        for departure in departures:
            departure.cluster_error = as_failure(error)
    for departure in departures:
        if departure.cluster_error is None or isinstance(departure.cluster_error, NotConfigured):
            departure.division = homes.divide(departure.netbox_records, departure.evidence)
        if departure.run.is_traced:
            departure.run.trace(departure.summary)
    return departures


def _read_cluster(context: Context, departures: Sequence[Departure], sections: Sequence[Section]) -> None:
    secrets = MarkSecrets(context)
    renames = [note for note in notes.of_secrets(secrets.found.values()) if note.renaming]
    made = namespaces.owned(context)
    objects = belongings.in_cluster(context, sections)
    for departure in departures:
        name = departure.run.tenant.name
        departure.objects = objects.get(name, {})
        departure.made_namespaces = made.get(name, ())
        departure.protection_marks = list(secrets.of(name, PROTECTION).values())
        departure.name_marks = list(secrets.of(name, NAME).values())
        departure.has_old_name_in_cluster = departure.run.tenant.previous_name in objects
        departure.renames = renames
    identity = Identity.read(context.kube, {name for departure in departures for name in departure.namespaces})
    for departure in departures:
        departure.identity = identity
