"""The last step of an onboarding: show what tenants hold and no longer list, and prune it for those that ask."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.stage import Section
from ..._core.errors import BerthError, NotConfigured
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..onboarding.admission import Admission
from ..plan import build
from ..sections import SECTIONS
from ..tenant_run import NamedOutcome
from . import rules
from .look import Look, Sighting
from .model import Unlisted
from .prune import Pruning, prune


@dataclass(frozen=True)
class Unread(NamedOutcome):
    """One of the tenant's sections in which unlisted items could not be looked for, for the audit."""

    error: BerthError | None = None


def settle(context: Context, admissions: Sequence[Admission], sections: Sequence[Section]) -> None:
    """Call it once these tenants' items are served. ``sections`` are those that the run's tags select."""
    if not admissions:
        return
    look = Look(context, admissions, is_fresh=False)
    sightings = {sighting.admission: sighting for sighting in look.at(admissions, sections)}
    due = [admission for admission, sighting in sightings.items() if _may_go(sighting, sections)]
    if due and not context.check:  # In check mode, nothing has been written since the first look.
        look = Look(context, admissions, is_fresh=True)
        sightings |= {sighting.admission: sighting for sighting in look.at(due, sections)}
    for sighting in sightings.values():
        _note_unread(sighting)

    going = {admission: _may_go(sightings[admission], sections) for admission in due}
    prunings = {admission: Pruning(look, sightings[admission], items) for admission, items in going.items() if items}
    held_back = {admission: _hold(sighting) for admission, sighting in sightings.items()}
    prune(context, list(prunings.values()))
    for admission, sighting in sightings.items():
        _report(sighting, sections, prunings.get(admission), held_back[admission])


def _hold(sighting: Sighting) -> str:
    return rules.why_none_goes(sighting.run) if sighting.items and sighting.tenant.prune else ""


def _may_go(sighting: Sighting, sections: Sequence[Section]) -> list[Unlisted]:
    if not sighting.tenant.prune or _hold(sighting):
        return []
    return [item for item in sighting.items if not rules.why_kept(sighting.tenant, item, sections)]


def _note_unread(sighting: Sighting) -> None:
    """A section that could not be read fails a tenant that prunes it. For any other it is at most a warning."""
    run, tenant = sighting.run, sighting.tenant
    has_failed = bool(sighting.unread) and run.status == Status.FAILED
    said: set[str] = set()
    for section, error in sighting.unread.items():
        if run.is_traced:
            run.trace(f"unlisted {section.key} could not be looked for ({error.reason})")
        if section not in tenant.sections or error.msg in said:
            continue
        said.add(error.msg)
        run.outcomes.append(Unread(section.variable, Outcome.ready(), error=error))
        msg = f"What {section.variable} no longer lists could not be looked for. {error.msg}"
        if tenant.prune and not isinstance(error, NotConfigured):
            run.note("tenant_prune", replace(Outcome.of(error), msg=msg))
        elif tenant.prune or not (has_failed or is_expected(error)):
            run.warn(msg)


def is_expected(error: BerthError) -> bool:
    """An account or an installation may do without a kind, or a server, for good."""
    return error.reason in (Reason.FORBIDDEN, Reason.NOT_CONFIGURED, Reason.MISSING_LIBRARY)


def _report(sighting: Sighting, sections: Sequence[Section], pruning: Pruning | None, held_back: str) -> None:
    """Give the run the items that stay."""
    run, staying = sighting.run, []
    tried = set(pruning.items) if pruning else set()
    for item in sorted(sighting.items, key=lambda item: (SECTIONS.index(item.section), item.key)):
        if item not in tried:
            staying.append(replace(item, kept_because=rules.why_kept(run.tenant, item, sections) or held_back))
        elif pruning and item in pruning.kept:
            staying.append(replace(item, kept_because=pruning.kept[item]))
    for item in staying:
        run.outcomes.append(NamedOutcome("", Outcome.ready(), unlisted=item))
        build.report_unlisted(run, item.section, item.key, item.label, item.kept_because)
        run.trace(f"holds {item.path}, which it does not list. {item.kept_because}".strip())
