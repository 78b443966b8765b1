"""Take tenants away: look at everything, then remove the cluster's side, and only then release NetBox's values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.stage import Section
from ..._core.errors import Waiting
from ..._core.home import NO_CLUSTER, Home
from ..._core.kube.kinds import Obj
from ..._core.task.context import Context
from ..._netbox import tenancy
from ..._netbox.model import marks
from ..._netbox.model.marks import Mark
from ..._netbox.model.records import Record
from .. import belongings, namespaces, pool_records, protection
from ..reasons import TenantReason
from ..sections import OFFBOARD, REMOVAL_ORDER, STAGE_OF
from ..tenant_run import NamedOutcome, TenantRun, for_all
from . import obstacles, order, outputs
from .departure import Departure, read_departures

_IN_CLUSTER = [section for section in REMOVAL_ORDER if section.in_cluster]
_NewHomes = dict[Record, tuple[Departure, Home]]


def reached(stages: Collection[str]) -> list[Section]:
    """The sections that a run with these stages removes. It stops at the first that its tags leave out."""
    if OFFBOARD not in stages:
        return []
    if len(stages) == 1:  # The tag offboard alone stands for all stages.
        return list(REMOVAL_ORDER)
    return list(takewhile(lambda section: STAGE_OF[section].name in stages, REMOVAL_ORDER))


def offboard(context: Context, runs: Sequence[TenantRun], stages: Collection[str]) -> None:
    """Remove these tenants, as far as the stages allow.

    A tenant stops at the first stage that does not finish, so no address is released while it may be in use.
    """
    for group, its_stages in outputs.by_stages(context, runs, stages):
        _offboard(context, group, its_stages)


def _offboard(context: Context, runs: Sequence[TenantRun], stages: Collection[str]) -> None:
    if not runs:
        return
    sections = reached(stages)
    if sections:
        pool_records.tell(context, runs, sections)
        departures = read_departures(context, runs, sections)
        obstacles.look(context, departures, sections)
        _Removal(context, departures, sections).carry_out()
    else:
        _note_protected(runs)
    if len(sections) < len(REMOVAL_ORDER):
        next_stage = STAGE_OF[REMOVAL_ORDER[len(sections)]].name
        _note_left_out(runs, next_stage if OFFBOARD in stages else OFFBOARD)


def _note_protected(runs: Sequence[TenantRun]) -> None:
    """The inventory's protection shows without a look at any server."""
    for run in runs:
        if refusal := protection.refusal(run.tenant, ()):
            run.note("tenant_protected", Outcome.of(refusal))


def _note_left_out(runs: Sequence[TenantRun], stage: str) -> None:
    msg = f"The tenant is to be removed, but this run's tags leave out {stage}."
    for run in runs:
        if run.status == Status.ABSENT:
            run.note("", Outcome.of(Waiting(TenantReason.STAGE_NOT_SELECTED, msg)))


class _Removal:
    """The writes of an offboarding. Each part is done only for the tenants that no earlier part has stopped."""

    def __init__(self, context: Context, departures: Sequence[Departure], sections: Sequence[Section]) -> None:
        self._context, self._departures, self._sections = context, departures, sections
        self._releases = len(sections) == len(REMOVAL_ORDER)

    @property
    def _going(self) -> list[Departure]:
        """The tenants that nothing has stopped so far."""
        return [departure for departure in self._departures if departure.run.status == Status.ABSENT]

    def carry_out(self) -> None:
        in_cluster = [section for section in self._sections if section.in_cluster]
        in_netbox = [section for section in self._sections if not section.in_cluster]
        self._store_homes()
        for section in in_cluster:
            self._remove(section)
        self._remove_later_waves()
        if in_cluster != _IN_CLUSTER:
            return
        self._remove_mark_secrets()
        self._remove_namespaces()
        self._verify()
        if self._releases:
            pool_records.remove(self._context, self._going)
        self._clear_homes()
        for section in in_netbox:
            self._remove(section)

    def _store_homes(self) -> None:
        """Name this cluster on the records. Once the objects are gone, only they can show it to a later run."""
        new_homes: _NewHomes = {}
        for departure in self._going:
            home = departure.home
            if home and (departure.has_objects or departure.run.tenant.move):
                new_homes |= {record: (departure, home) for record in departure.own if record.home != NO_CLUSTER}
        self._set_homes(new_homes)

    def _clear_homes(self) -> None:
        """Name no cluster on the records that stay, so that the tenant can come back in another."""
        new_homes: _NewHomes = {}
        for departure in self._going:
            for record in departure.division.own:
                stays = not self._releases or departure.preserves(record)
                if stays and record.state != marks.HELD:
                    new_homes[record] = (departure, NO_CLUSTER)
        self._set_homes(new_homes)

    def _set_homes(self, new_homes: _NewHomes) -> None:
        changes = {record: partial(_with_home, home) for record, (_, home) in new_homes.items()}
        own_homes = {home for departure in self._departures if (home := departure.home)}
        for record, outcome in tenancy.remark(self._context, changes, also=own_homes).items():
            if outcome.status == Status.FAILED and not self._releases:  # The tags say that NetBox is not to matter.
                outcome = Outcome.absent().after(outcome.changes).warn(f"The home of {record} stays. {outcome.msg}")
            departure, _ = new_homes[record]
            departure.run.note(f"The home of {record}", outcome)

    def _remove_later_waves(self) -> None:
        last = max((wave for departure in self._going for wave in departure.later_waves.values()), default=0)
        sections = [section for section in order.REPEATED if section in self._sections]
        for wave in range(1, last + 1):
            for section in sections:
                self._remove(section, wave)

    def _remove(self, section: Section, wave: int = 0) -> None:
        going = self._going
        batch = [(departure.run, owned) for departure in going for owned in departure.removals_in(wave, section)]
        if batch:
            self._context.trace(f"{section.variable}: {len(batch)} to remove")
        outcomes = for_all(partial(section.capability.serve, self._context), [owned.removal for _, owned in batch])
        for (run, owned), outcome in zip(batch, outcomes, strict=True):
            run.add(NamedOutcome(f"{section.key} {owned.name}", outcome, section, owned.name))
        for departure in going:
            if departure.run.is_traced and departure.run.status != Status.ABSENT:
                departure.run.trace(f"stops at {section.key}, and keeps all that would go later")

    def _remove_mark_secrets(self) -> None:
        self._remove_marks("tenant_protected", lambda departure: departure.protection_marks)
        self._remove_marks("tenant_named_after", lambda departure: departure.name_marks)

    def _remove_marks(self, about: str, marks_of: Callable[[Departure], Sequence[Obj]]) -> None:
        batch = [(departure.run, mark) for departure in self._going for mark in marks_of(departure)]
        outcomes = self._context.each(partial(protection.remove, self._context), [mark for _, mark in batch])
        for (run, _), outcome in zip(batch, outcomes, strict=True):
            run.note(about, outcome)

    def _remove_namespaces(self) -> None:
        leaving = {departure.run.tenant.name for departure in self._going}
        batch = [(departure.run, namespace) for departure in self._going for namespace in departure.made_namespaces]
        outcomes = for_all(partial(namespaces.remove, self._context, leaving), [namespace for _, namespace in batch])
        for (run, _), outcome in zip(batch, outcomes, strict=True):
            run.note("tenant_namespace", outcome)

    def _verify(self) -> None:
        """Have the cluster show the objects to be gone: an onboarding may have made some again meanwhile."""
        if self._context.check:
            return  # The read would find all whose removal was only predicted.
        removed = [departure for departure in self._going if departure.identity and departure.has_objects]
        for departure, outcome in zip(removed, for_all(self._leftovers, removed), strict=True):
            departure.run.note("", outcome)
            if outcome.status == Status.ABSENT:
                departure.run.trace("the cluster shows its objects to be gone")

    def _leftovers(self, departures: Sequence[Departure]) -> list[Outcome]:
        found = belongings.in_cluster(self._context, _IN_CLUSTER)
        return [_gone(found.get(departure.run.tenant.name, {})) for departure in departures]


def _gone(objects: belongings.Objects) -> Outcome:
    if not objects:
        return Outcome.absent()
    left = ", ".join(f"{section.key} {owned.name}" for section, found in objects.items() for owned in found)
    msg = f"The cluster still has {left}, so NetBox's values stay. Stop what onboards the tenant, and run again."
    return Outcome.of(Waiting(TenantReason.OBJECTS_REMAIN, msg))


def _with_home(home: Home, mark: Mark) -> Mark:
    """The mark with this home, and without protection: the inventory has decided by now that there is none."""
    return replace(mark, home=home.completed_by(mark.home), protected=False)
