"""Give tenants what their sections ask for: one batch for each capability, however many tenants there are."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..._core.engine.capability import Owned
from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import BerthError
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..._netbox import tenancy
from ..._netbox.model.marks import Mark
from ..._netbox.model.records import Record
from .. import belongings, namespaces, pool_records, protection
from ..mark_secrets import MarkSecrets
from ..renaming import api as renaming
from ..renaming import notes
from ..renaming.guard import Guard
from ..sections import REMOVAL_ORDER, SECTIONS, STAGE_OF
from ..tenant_run import TenantRun, for_all
from ..unlisted import api as unlisted
from . import waves
from .admission import Admission, admit


def onboard(context: Context, runs: Sequence[TenantRun], stages: Collection[str]) -> None:
    """Admit the tenants, prepare their namespaces and marks, and serve the sections of these stages in order.

    A tenant with bad input, or in the wrong cluster, gets nothing. After that, a failing stage holds up no other.
    """
    _onboard(context, runs, stages, preview=partial(_onboard, stages=stages, preview=None))


def _onboard(
    context: Context, runs: Sequence[TenantRun], stages: Collection[str], preview: renaming.Preview | None
) -> None:
    sections = [section for section in SECTIONS if STAGE_OF[section].name in stages]
    for run in runs:
        _trace_stages(run, stages)
    readable = [run for run in runs if run.status == Status.READY]
    secrets = MarkSecrets(context, {run.tenant.namespace for run in readable if run.tenant.uses_cluster})
    renaming.rename(context, readable, stages, secrets, preview)
    ready = [run for run in readable if run.status == Status.READY]
    admitted = admit(context, ready, sections, Guard(context, secrets).check)
    pool_records.tell(context, [admission.run for admission in admitted], sections)
    # The namespace comes first, as its uid goes into the NetBox records.
    with_namespace = _ensure_namespaces(context, [admission for admission in admitted if admission.cluster_sections])
    _store_protection(context, secrets, with_namespace)
    _store_names(context, secrets, [run for run in with_namespace if run.tenant.stored_named_after])
    with_netbox = (admission for admission in admitted if not (admission.netbox_error or admission.reads_netbox))
    _store_homes(context, list(with_netbox))
    waves.serve(context, admitted, sections)
    unlisted.settle(context, admitted, sections)


def _trace_stages(run: TenantRun, stages: Collection[str]) -> None:
    if run.status != Status.READY:
        run.trace("gets nothing, as its variables were refused")
    elif left_out := [stage for stage in run.tenant.stages if stage not in stages]:
        run.trace(f"the tags leave out its stages {', '.join(left_out)}")


def _ensure_namespaces(context: Context, admissions: Sequence[Admission]) -> list[TenantRun]:
    """Make the missing namespaces. Returns the tenants whose namespace is there now."""
    allowed = [admission for admission in admissions if not admission.cluster_error]
    made = for_all(partial(namespaces.ensure, context), [admission.run.tenant for admission in allowed])
    outcomes = dict(zip(allowed, made, strict=True))
    ready, terminating = [], []
    for admission in admissions:
        run = admission.run
        outcome = Outcome.of(admission.cluster_error) if admission.cluster_error else outcomes[admission]
        run.note("tenant_namespace", outcome)
        admission.namespace_uid = outcome.values.get("uid") or ""
        if outcome.status == Status.READY:
            admission.has_namespace = True
            ready.append(run)
            continue
        run.trace("its stages in the cluster are skipped, as its namespace is not ready")
        if outcome.reason == Reason.NAMESPACE_TERMINATING:
            terminating.append(run)
    if terminating:
        _let_namespaces_go(context, terminating)
    return ready


def _let_namespaces_go(context: Context, runs: Sequence[TenantRun]) -> None:
    """Remove the tenants' objects whose finalizers would keep a deleted namespace for ever."""
    for section in REMOVAL_ORDER:
        if not STAGE_OF[section].has_finalizers:
            continue
        try:
            found = belongings.in_cluster(context, [section])
        except BerthError as error:
            for run in runs:
                run.warn(f"What keeps namespace {run.tenant.namespace} could not be listed. {error.msg}")
            return
        batch: list[tuple[TenantRun, Owned[Any]]] = []
        for run in runs:
            own = found.get(run.tenant.name, {}).get(section, ())
            batch += [(run, owned) for owned in own if owned.namespace == run.tenant.namespace]
        outcomes = section.capability.serve(context, [owned.removal for _, owned in batch])
        for (run, owned), outcome in zip(batch, outcomes, strict=True):
            run.note(f"{section.key} {owned.name}", outcome)


def _store_protection(context: Context, secrets: MarkSecrets, runs: Sequence[TenantRun]) -> None:
    outcomes = for_all(partial(protection.converge, context, secrets), [run.tenant for run in runs])
    for run, outcome in zip(runs, outcomes, strict=True):
        run.note("tenant_protected", outcome)


def _store_names(context: Context, secrets: MarkSecrets, runs: Sequence[TenantRun]) -> None:
    outcomes = for_all(partial(notes.converge, context, secrets), [run.tenant for run in runs])
    for run, outcome in zip(runs, outcomes, strict=True):
        run.note("tenant_named_after", outcome)


def _store_homes(context: Context, admissions: Sequence[Admission]) -> None:
    """Mark the records that exist. A move is known by the listed ones, so they go last and a killed run resumes."""
    unlisted: dict[Record, Admission] = {}
    listed: dict[Record, Admission] = {}
    for admission in admissions:
        for record in (*admission.division.own, *admission.unproven):
            if admission.lists(record):
                listed[record] = admission
            elif record.home:
                unlisted[record] = admission
    for batch in (unlisted, listed):
        changes = {record: partial(_new_mark, admission, record) for record, admission in batch.items()}
        for record, outcome in tenancy.remark(context, changes).items():
            batch[record].run.note(f"The home of {record}", outcome)


def _new_mark(admission: Admission, record: Record, mark: Mark) -> Mark:
    """The record's mark, with the tenant's home and protection."""
    tenant, home = admission.run.tenant, admission.tenancy.home
    if not admission.owns(record):
        return replace(mark, protected=mark.protected or tenant.protected)  # Protecting needs no evidence.
    mark = replace(mark, named_after=tenant.stored_named_after or mark.named_after)
    if not record.is_dormant:
        return replace(mark, home=home or mark.home, protected=tenant.protected)
    names_a_cluster = mark.home is not None and mark.home.is_cluster
    if tenant.move and names_a_cluster and home:
        return replace(mark, home=home)
    return mark
