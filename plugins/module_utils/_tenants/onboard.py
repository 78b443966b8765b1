"""Give tenants what their sections ask for: one batch for each capability, however many tenants there are."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .._core.engine.capability import MAX_ITEMS, Capability
from .._core.engine.outcome import Outcome, Status
from .._core.engine.stage import Section
from .._core.errors import BerthError
from .._core.home import Home
from .._core.reasons import Reason
from .._core.task.context import Context
from .._netbox import tenancy
from .._netbox.model.marks import Mark
from .._netbox.model.records import Record as NetBoxRecord
from . import belongings, namespaces, protection
from .admission import Admission, admit
from .record import Entry, Record, for_all
from .sections import REMOVAL_ORDER, SECTIONS, STAGE_OF


def onboard(context: Context, records: Sequence[Record], stages: Collection[str]) -> None:
    """A tenant with bad input, or in the wrong cluster, gets nothing. After that, a failing stage holds up no other."""
    sections = [section for section in SECTIONS if STAGE_OF[section].name in stages]
    cluster_sections = [section for section in sections if section.in_cluster]
    admitted = admit(context, [record for record in records if record.status == Status.READY], sections)
    # The namespace comes first, as its uid goes into the NetBox records.
    housed = _with_namespace(context, [a for a in admitted if any(map(a.record.tenant.items.get, cluster_sections))])
    _store_protection(context, housed)
    _store_homes(context, [admission for admission in admitted if not admission.netbox_error])
    for section in sections:
        if section.in_cluster:
            _serve(context, section, section.capability, housed)
        else:
            _serve_claims(context, section, admitted)


def _with_namespace(context: Context, admissions: Sequence[Admission]) -> list[Record]:
    """Those whose namespace is there now."""
    for admission in admissions:
        if admission.cluster_error:
            admission.record.note("tenant_namespace", Outcome.of(admission.cluster_error))
    allowed = [admission for admission in admissions if not admission.cluster_error]
    outcomes = for_all(partial(namespaces.ensure, context), [admission.record.tenant for admission in allowed])
    ready, terminating = [], []
    for admission, outcome in zip(allowed, outcomes, strict=True):
        admission.record.note("tenant_namespace", outcome)
        admission.namespace_uid = outcome.values.get("uid") or ""
        if outcome.status == Status.READY:
            ready.append(admission.record)
        elif outcome.reason == Reason.NAMESPACE_TERMINATING:
            terminating.append(admission.record)
    _let_namespaces_go(context, terminating)
    return ready


def _let_namespaces_go(context: Context, records: Sequence[Record]) -> None:
    """Claims and pools have finalizers, and would keep a deleted namespace for ever. Claims go before their pools."""
    for section in (section for section in REMOVAL_ORDER if STAGE_OF[section].has_finalizers and records):
        try:
            found = belongings.in_cluster(context, [section])
        except BerthError as error:
            for record in records:
                record.warn(f"What keeps namespace {record.tenant.namespace} could not be listed. {error.msg}")
            return
        batch = [
            (record, owned)
            for record in records
            for owned in found.get(record.tenant.name, {}).get(section, ())
            if owned.namespace == record.tenant.namespace
        ]
        outcomes = section.capability.serve(context, [owned.removal for _, owned in batch])
        for (record, owned), outcome in zip(batch, outcomes, strict=True):
            record.note(f"{section.key} {owned.name}", outcome)


def _store_protection(context: Context, records: Sequence[Record]) -> None:
    outcomes = for_all(partial(protection.converge, context), [record.tenant for record in records])
    for record, outcome in zip(records, outcomes, strict=True):
        record.note("tenant_protected", outcome)


def _store_homes(context: Context, admissions: Sequence[Admission]) -> None:
    """Mark the records that exist. A move is known by the listed ones, so they go last and a killed run resumes."""
    unlisted: dict[NetBoxRecord, Admission] = {}
    listed: dict[NetBoxRecord, Admission] = {}
    for admission in admissions:
        for record in (*admission.division.own, *admission.unproven):
            if admission.lists(record):
                listed[record] = admission
            elif record.home:
                unlisted[record] = admission
    for batch in (unlisted, listed):
        changes = {record: partial(_remarked, admission, record) for record, admission in batch.items()}
        for record, outcome in tenancy.remark(context, changes).items():
            batch[record].record.note(f"The home of {record}", outcome)


def _remarked(admission: Admission, record: NetBoxRecord, mark: Mark) -> Mark:
    tenant = admission.record.tenant
    home: Home | None = admission.tenancy.home
    if not admission.owns(record):
        return replace(mark, protected=mark.protected or tenant.protected)  # Protecting needs no evidence.
    if record.is_dormant:
        moves = tenant.move and mark.home is not None and mark.home.is_cluster
        return replace(mark, home=home) if moves and home else mark
    return replace(mark, home=home or mark.home, protected=tenant.protected)


def _serve_claims(context: Context, section: Section, admissions: Sequence[Admission]) -> None:
    """NetBox claims also get what the role knows of their tenant."""
    by_tenant = {admission.record.tenant.name: admission for admission in admissions}

    def parse(params: Any) -> Any:
        admission = by_tenant[params["part_of"]]
        if admission.netbox_error:
            raise admission.netbox_error
        return admission.complete(section.capability.parse(params))

    records = [admission.record for admission in admissions]
    _serve(context, section, replace(section.capability, parse=parse), records)


def _serve(context: Context, section: Section, capability: Capability[Any], records: Sequence[Record]) -> None:
    batch = [(record, item) for record in records for item in record.tenant.items.get(section, ())]
    for start in range(0, len(batch), MAX_ITEMS):
        part = batch[start : start + MAX_ITEMS]
        context.progress(f"{section.variable}: {len(batch) - start} to look at")
        outcomes = for_all(partial(capability.run, context), [item.options for _, item in part])
        for (record, item), outcome in zip(part, outcomes, strict=True):
            record.entries.append(Entry(item.field, outcome, section, item.name))
