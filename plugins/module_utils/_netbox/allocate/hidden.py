"""Notice a record that NetBox stored for this run but does not show to its token.

A permission's constraint can let a token add what it may not view. Its claim would then get a new record in every
round of every run. Such a record was never reported with this token, so it is taken back and the claim is refused.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from ..._core.errors import BerthError, RequestFailed
from ..._core.libraries import optional
from ..._core.netbox.client import PAGE
from ..model import parents
from ..model.records import Record
from ..reasons import NetBoxReason
from .confirm import Place, occupants
from .job import Job
from .writer import Writer

with optional():
    from netaddr import IPRange

_FIX = "Let the token view every record that it may add: check the constraints of its permissions."


def refuse_hidden(writer: Writer, jobs: Sequence[Job]) -> None:
    """Fail those of these claims, none of which has found a record, for which this run has stored one."""
    missing = [(job, job.stored) for job in jobs if job.stored and not _was_seen(job, job.stored)]
    writer.each(lambda job, record: _take_back(writer, job, record), _not_gone(writer, missing))
    kept = [(job, record) for job, record in missing if job.stored and job.result is None]
    for job, record in _not_gone(writer, kept):
        msg = (
            f"NetBox stored {record} (id {record.id}) for {job.claim.label}, but the token may neither view nor "
            f"delete it. Each further run would leave another. {_FIX} The claim then finds this record."
        )
        job.fail(BerthError(NetBoxReason.RECORD_HIDDEN, msg))


def _was_seen(job: Job, record: Record) -> bool:
    return job.unconfirmed is not None and job.unconfirmed.id == record.id


def _not_gone(writer: Writer, missing: Sequence[tuple[Job, Record]]) -> list[tuple[Job, Record]]:
    """Forget the records that another run has deleted: their place is free, or another record is seen there."""

    @cache
    def free(parent: Record) -> list[IPRange]:
        return parents.offered(writer.context, writer.kind, parent, PAGE)

    places = [Place(record.span, record.vrf_id, job.parent) for job, record in missing]
    for (job, record), near in zip(missing, occupants(writer, places), strict=True):
        is_replaced = any(other.kind is not record.kind or other.id != record.id for other in near)
        if is_replaced or (job.parent and any(record.span[0] in gap for gap in free(job.parent))):
            job.stored = None
    return [(job, record) for job, record in missing if job.stored]


def _take_back(writer: Writer, job: Job, record: Record) -> None:
    try:
        writer.netbox.delete(writer.kind.path, record.row)
    except RequestFailed:
        return
    job.note_deleted(record)
    msg = (
        f"NetBox stored {record} (id {record.id}) for {job.claim.label}, but the token may not view it, "
        f"so Berth deleted it again. {_FIX}"
    )
    raise BerthError(NetBoxReason.RECORD_HIDDEN, msg)
