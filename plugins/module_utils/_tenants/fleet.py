"""Serve all of a play's tenants at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from .._core.engine.outcome import Outcome
from .._core.errors import BerthError
from .._core.kube.merge import compact
from .._core.task import report
from .._core.task.context import Context, Mode
from .._core.task.options import Params, validate
from .._core.task.report import Result
from . import belongings, holds
from .offboard import offboard
from .onboard import onboard
from .record import Entry, Record
from .sections import CONNECTION_OPTIONS
from .tenant import Tenant, check_waits, parse


def gather(hosts: Iterable[tuple[str, Mapping[str, Any]]], mode: Mode) -> list[Record]:
    """A record for each host. Tenants with equal connections share a context; a bad host's record has failed."""
    contexts: dict[str, Context] = {}

    def context_for(connection: Params) -> Context:
        if (key := compact(connection)) not in contexts:
            contexts[key] = context = Context(connection, mode)
            context.secrets.add(*(connection[name] for name, spec in CONNECTION_OPTIONS.items() if spec.get("no_log")))
        return contexts[key]

    records = []
    for host, variables in hosts:
        try:
            tenant = parse(host, variables)
            records.append(_read_items(Record(tenant, context_for(tenant.connection))))
        except Exception as error:
            offline = context_for(validate(CONNECTION_OPTIONS, {"installation": "none"}))
            records.append(Record(Tenant(host, ""), offline, [Entry("", Outcome.of(error))]))
    return records


def _read_items(record: Record) -> Record:
    """Check every item before anything is written. A bad one does not keep an absent tenant from leaving."""
    for section, items in record.tenant.items.items():
        for item in items:
            with suppress(BerthError) if record.tenant.absent else record.guarded(item.field):
                params, spec = section.capability.read(record.context, item.options)
                check_waits(params)
                if not section.in_cluster:
                    record.claims.append(spec)
    return record


def by_context(records: Iterable[Record]) -> dict[Context, list[Record]]:
    """The tenants that could be read, in groups that can be served as one batch."""
    groups = defaultdict(list)
    for record in records:
        if record.tenant.connection:
            groups[record.context].append(record)
    return groups


def serve(records: Sequence[Record], stages: Collection[str]) -> list[Result]:
    """Returns what was done for no tenant in particular: a result for each expired hold, with its ``item``."""
    upkeep, groups = [], by_context(records)
    belongings.share_surveys(groups)
    for context, group in groups.items():
        offboard(context, [record for record in group if record.tenant.absent], stages)
        for entry in holds.free_expired(context, records) if "netbox" in stages else ():
            upkeep.append({"item": entry.field} | report.task(context, [(entry.field, entry.outcome)]))
        onboard(context, [record for record in group if not record.tenant.absent], stages)
    return upkeep
