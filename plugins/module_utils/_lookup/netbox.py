"""Tenants' NetBox claims, from their records alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._core import addresses
from .._core.engine.outcome import Outcome, Status
from .._core.kube.kinds import dig
from .._core.libraries import optional
from .._netbox import tenancy
from .._netbox.model import content
from .._netbox.model.kinds import PREFIX
from .._netbox.model.records import Record
from .._netbox.spec import restoration_hash
from .model import Found
from .reasons import LookupReason

with optional():
    from netaddr import IPNetwork


def claims(records: Sequence[Record]) -> Iterator[Found]:
    """A claim for each group of these live records."""
    for group in tenancy.by_claim(records):
        namespace, _, name = str(group[0].claim).partition("/")
        yield Found(str(group[0].tenant), namespace, name, _outcome(group, namespace, name))


def _outcome(records: Sequence[Record], namespace: str, name: str) -> Outcome:
    """An unconfirmed value has never been reported, and is not reported here either."""
    confirmed = sorted((record for record in records if not record.unconfirmed), key=lambda record: record.rank)
    if not confirmed:
        msg = "A run has not yet confirmed its value. Run onboard again."
        return Outcome(Status.WAITING, LookupReason.UNFINISHED, msg, {"namespace": namespace})
    # Of records with one hash the first has won. One with another hash has replaced the earlier value.
    winners: dict[str | None, Record] = {}
    for record in confirmed:
        winners.setdefault(record.hash, record)
    *earlier, newest = winners.values()
    values = {"namespace": namespace, **content.values(newest.kind, newest.row, parent_of(newest, namespace, name))}
    if earlier:
        msg = f"It also still has {', '.join(map(str, earlier))}. Run onboard to see why."
        return Outcome(Status.WAITING, LookupReason.UNFINISHED, msg, values)
    return Outcome.ready(**values)


def parent_of(record: Record, namespace: str, name: str) -> str | None:
    """The prefix that the value came from. A record seldom names it, but only the right one gives the claim's hash."""
    mark = record.mark
    if mark is None or mark.parent or not record.kind.is_ip:
        return mark.parent if mark else None
    span, netbox_tenant = record.span, dig(record.row, "tenant", "name") or ""
    amount = f"/{addresses.prefix_length(span)}" if record.kind is PREFIX else str(span.size)
    for length in range(addresses.bits(span) + 1):
        parent = str(IPNetwork((span.first, length), version=span.version).cidr)
        key = restoration_hash(record.kind, namespace, name, parent=parent, tenant=netbox_tenant, amount=amount)
        if key in (record.hash, mark.key):
            return parent
    return None
