"""``tenant_maintain_only``: renew tokens and certificates, and only report what an ordinary run would change.

The report comes from an ordinary run in check mode, on connections that cannot write. It follows the renewals, so that
it shows what is left.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from .._core import clock
from .._core.engine.outcome import Outcome, Status
from .._core.engine.stage import Section
from .._core.reasons import Reason
from .._core.task.context import Context
from .._core.task.report import Result
from . import renewals
from .belongings import VisibleObjects
from .onboarding.admission import admit
from .plan import build
from .plan.model import Entry
from .reasons import TenantReason
from .sections import SECTIONS, STAGE_OF
from .tenant import Tenant
from .tenant_run import NamedOutcome, TenantRun

Serve = Callable[[Sequence[TenantRun], Collection[str]], list[Result]]
_REFUSED_EDITS = (TenantReason.NAMESPACE_CHANGED, Reason.CLAIM_CHANGED)


@dataclass(eq=False)
class _Upkeep:
    """One tenant's run, with its preview and its renewals."""

    run: TenantRun
    preview: TenantRun
    renewed: dict[tuple[Section, str], Outcome] = field(default_factory=dict)
    """By section and the name that the servers know. It has only items that exist, or could not be read."""


def serve(runs: Sequence[TenantRun], stages: Collection[str], ordinary: Serve) -> list[Result]:
    """Maintain these tenants. ``ordinary`` is how any other run serves them, and the return value is as its."""
    groups: dict[Context, list[TenantRun]] = defaultdict(list)
    for run in runs:
        groups[run.context].append(run)
    upkeeps = [upkeep for context, group in groups.items() for upkeep in _renew(context, group, stages)]
    holds = ordinary([upkeep.preview for upkeep in upkeeps], stages)
    for upkeep in upkeeps:
        with upkeep.run.guarded(""):
            _report(upkeep)
    return _left_in_place(holds)


def _renew(context: Context, runs: Sequence[TenantRun], stages: Collection[str]) -> list[_Upkeep]:
    """Both contexts judge at one moment, so that nothing falls due between the renewals and the preview."""
    mode = replace(context.mode, as_of=context.mode.as_of or clock.now())
    writing = Context(context.params, mode, context.secrets)
    reading = Context(context.params, replace(mode, check=True), context.secrets)
    upkeeps = [_Upkeep(run, _copy(run, reading)) for run in runs]
    sections = [section for section in SECTIONS if STAGE_OF[section].name in stages]
    at_home = _at_home(reading, upkeeps, sections)
    visible = VisibleObjects(writing, [run.tenant for run in runs])
    for section in sections:
        if section.capability.maintain:
            _renew_listed(writing, section, at_home)
            _renew_unlisted(writing, section, at_home, visible)
    return upkeeps


def _copy(run: TenantRun, context: Context) -> TenantRun:
    tenant = replace(run.tenant, maintain_only=False)
    return replace(
        run, tenant=tenant, context=context, outcomes=list(run.outcomes), claims=list(run.claims), planned=None
    )


def _at_home(context: Context, upkeeps: Sequence[_Upkeep], sections: Sequence[Section]) -> list[_Upkeep]:
    """Those that an onboarding would serve in this cluster. The preview tells the others why not."""
    readable = [upkeep for upkeep in upkeeps if not upkeep.run.having(Status.FAILED)]
    trials = [_copy(upkeep.run, context) for upkeep in readable]
    for trial in trials:
        trial.tenant = replace(trial.tenant, absent=False, move=False)  # A move is a change like any other.
    shut_out = {id(admission.run) for admission in admit(context, trials, sections) if admission.cluster_error}
    at_home = []
    for upkeep, trial in zip(readable, trials, strict=True):
        is_refused = any(named.outcome.reason not in _REFUSED_EDITS for named in trial.having(Status.FAILED))
        if not is_refused and id(trial) not in shut_out:
            at_home.append(upkeep)
    return at_home


def _renew_listed(context: Context, section: Section, upkeeps: Sequence[_Upkeep]) -> None:
    batch = [(upkeep, item) for upkeep in upkeeps for item in upkeep.run.tenant.items.get(section, ())]
    outcomes = renewals.renew(context, section, [item.options for _, item in batch])
    for (upkeep, item), outcome in zip(batch, outcomes, strict=True):
        if outcome.status != Status.ABSENT:
            upkeep.renewed[section, item.name] = outcome


def _renew_unlisted(context: Context, section: Section, upkeeps: Sequence[_Upkeep], visible: VisibleObjects) -> None:
    """To drop, rename or move an item is an edit too, so what the role made lives on until that is applied."""
    batch = [
        (upkeep, owned)
        for upkeep in upkeeps
        for tenant in _under_each_name(upkeep.run.tenant)
        for owned in visible.of(tenant, section)
        if owned.is_roles and (section, owned.name) not in upkeep.renewed
    ]
    outcomes = renewals.renew_specs(context, section, [owned.removal for _, owned in batch])
    for (upkeep, owned), outcome in zip(batch, outcomes, strict=True):
        upkeep.renewed[section, owned.name] = outcome


def _under_each_name(tenant: Tenant) -> list[Tenant]:
    """Until its rename is applied, a tenant's objects carry its old name."""
    return [tenant, replace(tenant, name=tenant.previous_name)] if tenant.previous_name else [tenant]


def _report(upkeep: _Upkeep) -> None:
    """Give the run the preview's outcomes without their changes, and the renewals with theirs."""
    run, preview = upkeep.run, upkeep.preview
    of_items, others = _sort_renewals(upkeep)
    # In check mode the renewals are still due, so the preview has them too.
    renewing = build.plan_of(replace(run, outcomes=list(of_items.values()))).changes
    pending = [entry for entry in build.plan_of(preview).changes if entry not in renewing]
    pending_paths = {entry.path for entry in pending}

    run.outcomes = []
    if pending:
        run.note("", _pending(_count(pending)))
    for named in preview.outcomes:
        outcome = replace(named.outcome, changes=())
        if named.section:
            path = build.path_of(named.section, named.name)
            renewal = of_items.pop(path).outcome if path in of_items else None
            outcome = _as_it_is(outcome, renewal, is_pending=path in pending_paths, has_predictions=bool(pending))
        run.outcomes.append(replace(named, outcome=outcome))
    for named in (*of_items.values(), *others):
        if named.outcome.changes or named.outcome.status == Status.FAILED:
            run.add(named)
    build.report(run, [replace(entry, applied=False) for entry in pending])


def _sort_renewals(upkeep: _Upkeep) -> tuple[dict[str, NamedOutcome], list[NamedOutcome]]:
    """Those that have a place in ``tenant_result``, by their path, and those of what is unlisted or leaving."""
    tenant = upkeep.run.tenant
    of_items, others = {}, []
    for (section, name), outcome in upkeep.renewed.items():
        item = next((item for item in tenant.items.get(section, ()) if item.name == name), None)
        if item and not tenant.absent:
            of_items[build.path_of(section, item.key)] = NamedOutcome(item.field, outcome, section, item.key)
        else:
            others.append(NamedOutcome(f"{section.key} {name}", outcome))
    return of_items, others


def _as_it_is(previewed: Outcome, renewal: Outcome | None, *, is_pending: bool, has_predictions: bool) -> Outcome:
    """An item's outcome. A tenant is told only what is its own, so a value that may be a prediction is withheld."""
    outcome = previewed
    if is_pending and outcome.status != Status.FAILED:
        outcome = replace(_pending("Its change is"), values=outcome.values, warnings=outcome.warnings)
    if has_predictions and outcome.status != Status.READY:
        outcome = replace(outcome, values={**dict.fromkeys(outcome.values), **(renewal.values if renewal else {})})
    return _with_renewal(outcome, renewal) if renewal else outcome


def _with_renewal(outcome: Outcome, renewal: Outcome) -> Outcome:
    """A renewal's trouble becomes the item's status, unless it would hide a pending change or a failure."""
    waits_alone = renewal.status == Status.WAITING and outcome.status == Status.READY
    if renewal.status == Status.FAILED or waits_alone:
        outcome = replace(renewal, values=outcome.values, warnings=outcome.warnings, changes=())
    return outcome.after(renewal.changes).warn(*renewal.warnings)


def _count(pending: Sequence[Entry]) -> str:
    return "1 change is" if len(pending) == 1 else f"{len(pending)} changes are"


def _pending(subject: str) -> Outcome:
    return Outcome(Status.WAITING, TenantReason.CHANGES_PENDING, f"{subject} not applied under tenant_maintain_only.")


def _left_in_place(holds: Sequence[Result]) -> list[Result]:
    """A warning in place of the expired holds that the preview would free."""
    warnings = [warning for hold in holds for warning in hold.get("warnings", ())]
    if expired := [hold["item"] for hold in holds if hold["changed"]]:
        warnings.append(
            f"Expired holds are not freed under tenant_maintain_only: {len(expired)}, such as {expired[0]}."
        )
    return [{"item": "", "changes": (), "changed": False, "warnings": warnings}] if warnings else []
