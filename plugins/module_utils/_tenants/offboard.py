"""Take tenants away: look at everything, then remove the cluster's side, and only then release NetBox's values."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

from .._core.engine.outcome import Outcome, Status
from .._core.engine.stage import Section
from .._core.errors import Waiting
from .._core.home import NO_CLUSTER, Home
from .._core.task.context import Context
from .._netbox import tenancy
from .._netbox.model import marks
from .._netbox.model.marks import Mark
from .._netbox.model.records import Record as NetBoxRecord
from . import belongings, departure, namespaces, obstacles, protection
from .departure import Departure
from .reasons import TenantReason
from .record import Entry, Record, for_all
from .sections import OFFBOARD, REMOVAL_ORDER, STAGE_OF

_IN_CLUSTER = [section for section in REMOVAL_ORDER if section.in_cluster]
_NewHomes = dict[NetBoxRecord, tuple[Departure, Home]]


def reached(stages: Collection[str]) -> list[Section]:
    """The sections that a run with these stages removes. It stops at the first that its tags leave out."""
    if OFFBOARD not in stages:
        return []
    if len(stages) == 1:  # The tag offboard alone stands for all stages.
        return list(REMOVAL_ORDER)
    return list(takewhile(lambda section: STAGE_OF[section].name in stages, REMOVAL_ORDER))


def offboard(context: Context, records: Sequence[Record], stages: Collection[str]) -> None:
    """A tenant stops at the first stage that does not finish, so no address is released while it may be in use."""
    if not records:
        return
    if sections := reached(stages):
        departures = departure.survey(context, records, sections)
        obstacles.look(context, departures, sections)
        _Removal(context, departures, sections).run()
    else:
        for record in records:
            if refusal := protection.refusal(record.tenant, ()):
                record.note("tenant_protected", Outcome.of(refusal))
    if len(sections) < len(REMOVAL_ORDER):
        missing = STAGE_OF[REMOVAL_ORDER[len(sections)]].name if OFFBOARD in stages else OFFBOARD
        stopped = Waiting(
            TenantReason.STAGE_NOT_SELECTED, f"The tenant is to be removed, but this run's tags leave out {missing}."
        )
        for record in (record for record in records if record.status == Status.ABSENT):
            record.note("", Outcome.of(stopped))


class _Removal:
    def __init__(self, context: Context, departures: Sequence[Departure], sections: Sequence[Section]) -> None:
        self._context, self._departures, self._sections = context, departures, sections
        self._releases = len(sections) == len(REMOVAL_ORDER)

    @property
    def _going(self) -> list[Departure]:
        """The tenants that nothing has stopped so far."""
        return [each for each in self._departures if each.record.status == Status.ABSENT]

    @property
    def _going_from_cluster(self) -> list[Departure]:
        return [each for each in self._going if each.identity]

    def run(self) -> None:
        self._store_homes()
        for section in (section for section in self._sections if section.in_cluster):
            self._remove(section)
        if len(self._sections) < len(_IN_CLUSTER):
            return
        self._remove_protection()
        self._remove_namespaces()
        self._verify()
        self._clear_homes()
        for section in (section for section in self._sections if not section.in_cluster):
            self._remove(section)

    def _store_homes(self) -> None:
        """Once the objects are gone, only the records can show a later run that this is the tenant's cluster."""
        changes: _NewHomes = {}
        for each in self._going:
            if each.home and (each.has_objects or each.record.tenant.move):
                changes |= {record: (each, each.home) for record in each.own if record.home != NO_CLUSTER}
        self._set_homes(changes)

    def _clear_homes(self) -> None:
        """The records that stay have nothing in any cluster now, so the tenant can come back in another."""
        changes: _NewHomes = {}
        for each in self._going:
            kept = (r for r in each.division.own if r.state != marks.HELD and (each.preserves(r) or not self._releases))
            changes |= dict.fromkeys(kept, (each, NO_CLUSTER))
        self._set_homes(changes)

    def _set_homes(self, homes: _NewHomes) -> None:
        changes = {record: partial(_housed, home) for record, (_, home) in homes.items()}
        own_homes = {home for each in self._departures if (home := each.home)}
        for record, outcome in tenancy.remark(self._context, changes, also=own_homes).items():
            if outcome.status == Status.FAILED and not self._releases:  # The tags say that NetBox is not to matter.
                outcome = Outcome.absent().after(outcome.changes).warn(f"The home of {record} stays. {outcome.msg}")
            homes[record][0].record.note(f"The home of {record}", outcome)

    def _remove(self, section: Section) -> None:
        batch = [(each.record, owned) for each in self._going for owned in each.removals(section)]
        outcomes = for_all(partial(section.capability.serve, self._context), [owned.removal for _, owned in batch])
        for (record, owned), outcome in zip(batch, outcomes, strict=True):
            record.entries.append(Entry(f"{section.key} {owned.name}", outcome, section, owned.name))

    def _remove_protection(self) -> None:
        batch = [(each.record, mark) for each in self._going for mark in each.protection_marks]
        outcomes = self._context.each(partial(protection.remove, self._context), [mark for _, mark in batch])
        for (record, _), outcome in zip(batch, outcomes, strict=True):
            record.note("tenant_protected", outcome)

    def _remove_namespaces(self) -> None:
        leaving = {each.record.tenant.name for each in self._going}
        batch = [(each.record, namespace) for each in self._going for namespace in each.made_namespaces]
        outcomes = for_all(partial(namespaces.remove, self._context, leaving), [namespace for _, namespace in batch])
        for (record, _), outcome in zip(batch, outcomes, strict=True):
            record.note("tenant_namespace", outcome)

    def _verify(self) -> None:
        """The cluster must show the objects to be gone: an onboarding may have made some again meanwhile."""
        removed = [each for each in self._going_from_cluster if each.has_objects and not self._context.check]
        for each, outcome in zip(removed, for_all(self._leftovers, removed), strict=True):
            each.record.note("", outcome)

    def _leftovers(self, departures: Sequence[Departure]) -> list[Outcome]:
        found = belongings.in_cluster(self._context, _IN_CLUSTER)
        return [_gone(found.get(each.record.tenant.name, {})) for each in departures]


def _gone(objects: belongings.Objects) -> Outcome:
    if not objects:
        return Outcome.absent()
    left = ", ".join(f"{section.key} {owned.name}" for section, found in objects.items() for owned in found)
    msg = f"The cluster still has {left}, so NetBox's values stay. Stop what onboards the tenant, and run again."
    return Outcome.of(Waiting(TenantReason.OBJECTS_REMAIN, msg))


def _housed(home: Home, mark: Mark) -> Mark:
    """The inventory has decided by now that the tenant is not protected."""
    return replace(mark, home=home.completed_by(mark.home), protected=False)
