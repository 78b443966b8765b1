"""Check that a value which NetBox has just picked is not also another record's.

NetBox picks under a lock that belongs to a database session. A pooler in transaction mode voids it, and then ids are
not in commit order either. So the id decides nothing: whoever sees a rival before first reporting its value backs out.
Of two rivals the later one always sees the earlier.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from ...._core import addresses
from ...._core.addresses import Index
from ...._core.engine.bulk import BulkRead
from ...._core.engine.plan import Stale, Steps, Warn
from ...._core.errors import BerthError
from ...._core.kube.kinds import dig
from ...._core.libraries import optional
from ...model.kinds import PREFIX
from ...model.parents import network_of, vrf_filter
from ...model.records import Record, RecordFinder
from ...reasons import NetBoxReason
from ...spec import restoration_hash
from ..ipam import Ipam
from ..progress import Progress
from ..steps import Rank
from ..writes import delete

with optional():
    from netaddr import cidr_merge

_LONGEST_REQUEST = timedelta(minutes=15)  # A prefix that is older than this was there when NetBox picked.
_MOST_DUPLICATES = 5
_FIX = "NetBox's lock does not work. Connect it to PostgreSQL directly, or through a pooler in session mode."


def is_sole_value(progress: Progress, record: Record) -> Steps[bool]:
    """Whether the record may be reported. Only what NetBox picked in this run is checked: a rerun costs nothing."""
    if not (progress.picked_by_netbox and progress.parent):
        return True
    if not record.kind.is_ip:  # NetBox's database keeps numbers unique, even without the lock.
        return True
    rivals = yield _FindDuplicates(record, progress.parent)
    if not rivals:
        return True
    settled = [rival for rival in rivals if not rival.unconfirmed]
    if not settled:
        yield from delete(progress, rivals)  # None was reported, and deleting one excludes confirming it.
        return False

    msg = f"NetBox gave out {record.with_id} although {settled[0].with_id} is in use. {_FIX}"
    yield Warn(msg)
    progress.duplicates += 1
    if progress.stored and progress.stored.id == record.id:  # Another run's record may have been reported, so it stays.
        yield from delete(progress, [record])
    error = BerthError(NetBoxReason.DUPLICATE_VALUE, msg)
    raise Stale(error) if progress.duplicates < _MOST_DUPLICATES else error


@dataclass(frozen=True)
class _FindDuplicates(BulkRead):
    """The other records that NetBox should not have picked a record beside."""

    record: Record
    parent: Record
    rank = Rank.LOOK

    @classmethod
    def fetch_all(cls, ipam: Ipam, reads: Sequence[Self]) -> list[list[Record]]:
        found = _rivals(ipam.finder, [(read.record, read.parent) for read in reads])
        return [found.get(read.record, []) for read in reads]


def _rivals(finder: RecordFinder, picks: Sequence[tuple[Record, Record]]) -> dict[Record, list[Record]]:
    by_vrf = defaultdict(list)
    for record, parent in picks:
        by_vrf[record.vrf_id].append((record, parent))
    found = {}
    for vrf_id, entries in by_vrf.items():
        index = Index(_nearby(finder, entries, vrf_id), lambda other: other.span)
        for record, parent in entries:
            near = index.overlapping(record.span)
            if any(other.id == record.id for other in near):  # Or it was released, and its place given out again.
                found[record] = [other for other in near if _is_rival(record, parent, other)]
    return found


def _nearby(finder: RecordFinder, picks: Sequence[tuple[Record, Record]], vrf_id: int | None) -> Iterator[Record]:
    kind, query = finder.kind, vrf_filter(vrf_id)
    fields = f"{kind.brief_fields},description,tenant"
    if kind is not PREFIX:
        networks = cidr_merge([record.span for record, _ in picks])  # Picks are neighbours, so these are few.
        return finder.among("parent", map(str, networks), query, fields)
    since = min(datetime.fromisoformat(record.row["created"]) for record, _ in picks) - _LONGEST_REQUEST
    cidrs = (network_of(parent) for _, parent in picks)
    return finder.within(cidrs, query | {"created__gte": since.isoformat()}, fields)


def _is_rival(record: Record, parent: Record, other: Record) -> bool:
    """A later record may build on a value that another run of the claim has reported, as a child prefix does."""
    if other.id == record.id or other.hash == record.hash:
        return False
    if other.kind is PREFIX and parent.span in other.span:  # The parent, or a prefix around it.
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
    tenants = {dig(prefix.row, "tenant", spelling) or "" for spelling in ("name", "slug")}
    amount = f"/{addresses.prefix_length(prefix.span)}"
    hashes = [restoration_hash(PREFIX, namespace, name, parent=parent, tenant=each, amount=amount) for each in tenants]
    return prefix.hash in hashes
