"""Give tenants what their sections ask for: one batch for each capability, however many tenants there are."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .._core.context import Context
from .._core.errors import BerthError
from .._core.outcome import Outcome
from . import namespaces
from .record import Entry, Record
from .sections import SECTIONS, Section


def onboard(context: Context, records: Sequence[Record], stages: Collection[str]) -> None:
    """A tenant with bad input gets nothing. After that, one failing stage does not hold up the others."""
    records = [record for record in records if _is_valid(context, record)]
    sections = [section for section in SECTIONS if section.stage in stages]
    in_cluster = [section for section in sections if section.in_cluster]
    for section in sections:
        if in_cluster and section is in_cluster[0]:
            records = _with_namespace(context, [r for r in records if any(map(r.tenant.items.get, in_cluster))])
        _serve(context, section, records)


def _is_valid(context: Context, record: Record) -> bool:
    for section, items in record.tenant.items.items():
        for item in items:
            try:
                section.capability.read(context, item.options)
            except BerthError as error:
                record.entries.append(Entry(item.field, Outcome.of(error)))
    return not record.entries


def _with_namespace(context: Context, records: Sequence[Record]) -> list[Record]:
    """Those whose namespace is there now."""
    try:
        outcomes = namespaces.ensure(context, [record.tenant for record in records]) if records else []
    except BerthError as error:
        outcomes = [Outcome.of(error)] * len(records)
    for record, outcome in zip(records, outcomes, strict=True):
        record.entries.append(Entry("tenant_namespace", outcome))
    return [record for record, outcome in zip(records, outcomes, strict=True) if outcome.status == "ready"]


def _serve(context: Context, section: Section, records: Sequence[Record]) -> None:
    batch = [(record, item) for record in records for item in record.tenant.items.get(section, ())]
    if not batch:
        return
    context.progress(f"{section.variable}: {len(batch)} to look at")
    outcomes = section.capability.run(context, [item.options for _, item in batch])
    for (record, item), outcome in zip(batch, outcomes, strict=True):
        record.entries.append(Entry(item.field, outcome, section, item.name))
