"""Notice a record that NetBox stored for this run but does not show to its token.

A permission's constraint can let a token add what it may not view. Its claim would then get a new record in every
round of every run. Such a record was never reported with this token, so it is taken back and the claim is refused.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

from ...._core.engine.bulk import BulkRead
from ...._core.engine.plan import Steps
from ...._core.errors import BerthError, RequestFailed
from ...._core.libraries import optional
from ...._core.netbox.client import PAGE
from ...model import room
from ...model.occupants import Location, occupants
from ...model.records import Record
from ...reasons import NetBoxReason
from .. import numbers
from ..ipam import Ipam
from ..progress import Progress
from ..steps import Rank
from ..writes import TakeBack

with optional():
    from netaddr import IPRange

_FIX = "Let the token view every record that it may add: check the constraints of its permissions."


def refuse_hidden(progress: Progress) -> Steps[None]:
    """For a claim that has found no record: fail if this run has stored one, and that has not gone."""
    stored = progress.stored
    if stored is None or _was_seen(progress, stored) or (yield _HasGone(stored, progress.parent)):
        return
    fact = f"NetBox stored {stored.with_id} for {progress.claim.label}, but the token may"
    try:
        yield _TakeBackHidden(progress, stored)
    except RequestFailed:
        if (yield _HasGone(stored, progress.parent)):
            return
        msg = f"{fact} neither view nor delete it. Each further run would leave another. {_FIX}"
        raise BerthError(NetBoxReason.RECORD_HIDDEN, f"{msg} The claim then finds this record.") from None
    raise BerthError(NetBoxReason.RECORD_HIDDEN, f"{fact} not view it, so Berth deleted it again. {_FIX}")


def _was_seen(progress: Progress, record: Record) -> bool:
    return progress.unconfirmed is not None and progress.unconfirmed.id == record.id


class _TakeBackHidden(TakeBack):
    def request(self, ipam: Ipam) -> None:
        """Its version cannot be read, and so cannot be compared first."""
        ipam.netbox.delete(ipam.kind.path, self.record.row)


@dataclass(frozen=True)
class _HasGone(BulkRead):
    """Whether another run has deleted a record: its place is free, or another record is seen there."""

    record: Record
    parent: Record | None
    rank = Rank.HIDDEN

    @classmethod
    def fetch_all(cls, ipam: Ipam, reads: Sequence[Self]) -> list[bool]:
        if not ipam.kind.is_ip:
            return [numbers.has_gone(ipam, read.record, read.parent) for read in reads]

        @cache
        def free(parent: Record) -> list[IPRange]:
            return room.offered(ipam.context, ipam.kind, parent, PAGE)

        def has_gone(record: Record, parent: Record | None, nearby: Sequence[Record]) -> bool:
            if any(other.kind is not record.kind or other.id != record.id for other in nearby):
                return True
            return parent is not None and any(record.span[0] in gap for gap in free(parent))

        found = occupants(ipam.finder, [Location(read.record.span, read.record.vrf_id, read.parent) for read in reads])
        return [has_gone(read.record, read.parent, nearby) for read, nearby in zip(reads, found, strict=True)]
