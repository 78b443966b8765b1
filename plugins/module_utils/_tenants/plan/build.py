"""Make a tenant's plan from what became of its items."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from ..._core.engine.explanation import Action, Explanation
from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.stage import Section
from ..._core.task.options import Params
from ..reasons import TenantReason
from ..sections import SECTIONS
from ..tenant_run import NamedOutcome, TenantRun
from . import adopting, settings
from .model import Entry, TenantPlan, Trouble
from .wording import cut

_SECTIONS = {section.key: section for section in SECTIONS}
_RANKS = {key: rank for rank, key in enumerate(_SECTIONS)}
_LONGEST_PATH = 300
_LONGEST_MESSAGE = 1000
_SHORTEST_MESSAGE = 100
_ALL_MESSAGES = 32_000  # What the troubles of one tenant may say together.
_HIDDEN = "hidden by no_log"


@dataclass(frozen=True)
class _Reported(NamedOutcome):
    """An entry for which this run writes nothing."""

    entry: Entry | None = None


def report(run: TenantRun, entries: Iterable[Entry]) -> None:
    """Add entries to the tenant's plan that no write of this run stands behind."""
    run.outcomes += [_Reported(entry.path, Outcome.ready(), entry=entry) for entry in entries]


def report_unlisted(run: TenantRun, section: Section, name: str, label: str = "", note: str = "") -> None:
    """Show with ``?`` what the tenant holds but no longer lists. ``label`` is its value."""
    report(run, [Entry(Action.UNLISTED, path_of(section, name), label, consequences=(note,) if note else ())])


def freed_hold(description: str) -> Entry:
    """The entry for an expired hold. ``description`` has its value, and whose it was."""
    return Entry(Action.REMOVE, "expired hold", description)


def path_of(section: Section, name: str) -> str:
    return f"{section.key}.{name}" if section.by_name else section.key


def planned_values(section: Section, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of an item's values that are the same in a preview and in the real run."""
    return {key: values[key] for key in section.planned if values.get(key) is not None}


def plan_of(run: TenantRun) -> TenantPlan:
    entries = [named.entry for named in run.outcomes if isinstance(named, _Reported) and named.entry]
    changed = [_with_section(named) for named in run.outcomes if named.outcome.changes]
    options = _options_by_item(run) if changed else {}
    marks = False
    for named in changed:
        found = list(_entries(run, named, options))
        marks = marks or not found
        entries += [entry for entry in found if named.section or entry not in entries]
    entries.sort(key=lambda entry: (_RANKS.get(entry.path.partition(".")[0], -1), entry.path, entry.label))
    status = Status.FAILED if run.status == Status.WAITING and run.tenant.fail_on_waiting else run.status
    return TenantPlan(run.tenant.name, status, tuple(entries), _troubles(run), marks, run.context.check)


def hidden(plan: TenantPlan) -> TenantPlan:
    """What may be shown of a plan under ``no_log``: enough for the totals."""
    entries = tuple(
        Entry(entry.action, f"({_HIDDEN})", applied=entry.applied, only_adopts=entry.only_adopts)
        for entry in plan.entries
    )
    troubles = (Trouble(plan.status, "", "", _HIDDEN),) if plan.troubles else ()
    return replace(plan, entries=entries, troubles=troubles)


def _with_section(named: NamedOutcome) -> NamedOutcome:
    """Some removals are noted only by their section's key and their name."""
    key, _, name = named.field.partition(" ")
    if named.section is None and name and key in _SECTIONS:
        return replace(named, section=_SECTIONS[key], name=name)
    return named


def _options_by_item(run: TenantRun) -> dict[tuple[Section, str], Params]:
    """An onboarding knows an item by its key in the inventory, and a removal by the name that the server has."""
    listed = [(section, item) for section, items in run.tenant.items.items() for item in items]
    by_name = {(section, item.name): item.options for section, item in listed}
    return by_name | {(section, item.key): item.options for section, item in listed}


def _unlisted_options(run: TenantRun, name: str) -> Params:
    """What is known of an item that the inventory no longer has."""
    hold = run.tenant.release_after
    if not hold:
        return {"name": name}
    days, rest = divmod(hold, timedelta(days=1))
    return {"name": name, "release_after": str(hold) if rest else f"{days}d"}


def _entries(run: TenantRun, named: NamedOutcome, options: Mapping[tuple[Section, str], Params]) -> Iterator[Entry]:
    """The entries for one outcome with changes. There is none if it writes only marks."""
    section, outcome = named.section, named.outcome
    path = path_of(section, named.name) if section else named.field
    values = planned_values(section, outcome.values) if section else {}
    try:
        if section:
            given = options.get((section, named.name)) or _unlisted_options(run, named.name)
            explained = [(path, section.explain(outcome, given))]
        else:
            explained = list(settings.explain(run.tenant, named.field, outcome))
    except Exception as error:  # Anyone may have put anything into a stored object, and a tenant fails alone.
        run.trace(f"{path}: its changes cannot be explained: {type(error).__name__}")
        explained = [(path, Explanation.of(Action.CHANGE, (f"{each.title} is written" for each in outcome.changes)))]
    scrub = run.context.secrets.scrub
    for path, said in explained:
        if not said.is_marks_only:
            changes = tuple(
                replace(change, before=_scrubbed(change.before, scrub), after=_scrubbed(change.after, scrub))
                for change in said.changes
            )
            entry = Entry(said.action, path, scrub(said.label), values, changes, said.consequences)
            yield adopting.told(entry, _hold_on(run, named)) if run.tenant.adopt else entry


def _hold_on(run: TenantRun, named: NamedOutcome) -> str | None:
    if named.section is None:
        return None
    return run.still_held.get((named.section, named.name if named.section.by_name else run.tenant.name))


def _scrubbed(value: Any, scrub: Callable[[str], str]) -> Any:
    """A credential may have been typed into any option, such as a URL in an annotation."""
    if isinstance(value, Mapping):
        return {key: _scrubbed(entry, scrub) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_scrubbed(entry, scrub) for entry in value]
    return scrub(value) if isinstance(value, str) else value


def _is_unapplied(named: NamedOutcome) -> bool:
    """Whether it waits only for a change to be applied, which its entry says already."""
    return named.outcome.reason == TenantReason.CHANGES_PENDING


def _troubles(run: TenantRun) -> tuple[Trouble, ...]:
    """A tenant's messages are cut, as they can quote its variables or what its cluster said."""
    waiting = [named for named in run.having(Status.WAITING) if not _is_unapplied(named)]
    troubled = [*run.having(Status.FAILED), *waiting]
    troubles = []
    for named in troubled:
        longest = min(_LONGEST_MESSAGE, max(_SHORTEST_MESSAGE, _ALL_MESSAGES // len(troubled)))
        path = path_of(named.section, named.name) if named.section else named.field.removeprefix("tenant_")
        msg = cut(run.context.secrets.scrub(named.outcome.msg), longest)
        troubles.append(Trouble(named.outcome.status, cut(path, _LONGEST_PATH), str(named.outcome.reason), msg))
    return tuple(troubles)
