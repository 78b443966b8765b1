"""Serve all of a play's tenants at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from .._core.context import Context, Mode
from .._core.errors import BerthError
from .._core.merge import compact
from .._core.options import Params, validate
from .._core.outcome import Outcome
from .offboard import offboard
from .onboard import onboard
from .record import Entry, Record
from .sections import CONNECTION_OPTIONS
from .tenant import Tenant, parse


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
            records.append(Record(tenant, context_for(tenant.connection)))
        except BerthError as error:
            offline = context_for(validate(CONNECTION_OPTIONS, {"installation": "none"}))
            records.append(Record(Tenant(host, ""), offline, [Entry("", Outcome.of(error))]))
    return records


def by_context(records: Iterable[Record]) -> dict[Context, list[Record]]:
    """The tenants that could be read, in groups that can be served as one batch."""
    groups = defaultdict(list)
    for record in records:
        if record.tenant.connection:
            groups[record.context].append(record)
    return groups


def serve(records: Iterable[Record], stages: Collection[str]) -> None:
    for context, group in by_context(records).items():
        offboard(context, [record for record in group if record.tenant.absent], stages)
        onboard(context, [record for record in group if not record.tenant.absent], stages)
