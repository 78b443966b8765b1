"""Check that a value which NetBox has just picked is not also another record's.

NetBox picks under a lock that belongs to a database session. A pooler in transaction mode voids it, and then ids are
not in commit order either. So the id decides nothing: whoever sees a rival before first reporting its value backs out.
Of two rivals the later one always sees the earlier.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from ..._core import addresses
from ..._core.addresses import Index
from ..._core.errors import BerthError
from ..._core.kube.kinds import dig
from ..model.kinds import PREFIX
from ..model.parents import network_of, vrf_filter
from ..model.records import Record, Table
from ..reasons import NetBoxReason
from ..spec import restoration_hash

_LONGEST_REQUEST = timedelta(minutes=15)  # A prefix that is older than this was there when NetBox picked.
FIX = "NetBox's lock does not work. Connect it to PostgreSQL directly, or through a pooler in session mode."


def rivals(table: Table, picks: Sequence[tuple[Record, Record]]) -> dict[Record, list[Record]]:
    """For each record and its parent, the other records that NetBox should not have picked it beside."""
    areas = defaultdict(list)
    for record, parent in picks:
        within = network_of(parent) if table.kind is PREFIX else None
        areas[record.vrf_id, within].append((record, parent))
    found = {}
    for (vrf_id, within), entries in areas.items():
        index = Index(_nearby(table, [record for record, _ in entries], vrf_id, within), lambda other: other.span)
        for record, parent in entries:
            near = index.overlapping(record.span)
            if any(other.id == record.id for other in near):  # Or it was released, and its place given out again.
                found[record] = [other for other in near if _is_rival(record, parent, other)]
    return found


def shared(record: Record, rival: Record) -> BerthError:
    msg = f"NetBox gave out {record} (id {record.id}) although {rival} (id {rival.id}) is in use. {FIX}"
    return BerthError(NetBoxReason.DUPLICATE_VALUE, msg)


def _nearby(table: Table, records: Sequence[Record], vrf_id: int | None, within: str | None) -> Iterator[Record]:
    kind, query = table.kind, vrf_filter(vrf_id)
    fields = f"{kind.brief_fields},description,tenant"
    if within is None:
        return table.among("address", (kind.text(record.span) for record in records), query, fields)
    since = min(datetime.fromisoformat(record.row["created"]) for record in records) - _LONGEST_REQUEST
    return table.where(query | {"within": within, "created__gte": since.isoformat()}, fields)


def _is_rival(record: Record, parent: Record, other: Record) -> bool:
    """A later record may build on a value that another run of the claim has reported, as a child prefix does."""
    if other.id == record.id or other.hash == record.hash:
        return False
    if other.id < record.id:
        return True
    if other.span == record.span:
        return other.hash is not None
    return _is_drawn_from(other, network_of(parent))


def _is_drawn_from(prefix: Record, parent: str) -> bool:
    if prefix.mark and prefix.mark.parent:
        return prefix.mark.parent == parent
    namespace, _, name = (prefix.claim or "").partition("/")
    tenant = dig(prefix.row, "tenant", "name") or ""
    amount = f"/{addresses.prefix_length(prefix.span)}"
    return prefix.hash == restoration_hash(PREFIX, namespace, name, parent=parent, tenant=tenant, amount=amount)
