"""Create records in lists. No answer to a POST is ever reported: the next read by hash decides."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .._core.errors import BerthError, RequestFailed
from .._core.netbox import Refused, Row
from . import marks
from .job import LOST_RACE, Job
from .kinds import ADDRESS, RANGE
from .parents import network_of
from .place import Order
from .records import Record, UnusableField
from .writer import Writer

_LIST = 100  # Longer lists are no faster, and hold NetBox's lock for all its users.
_FIRST_WITH_IF_MATCH = (4, 6)


def _mask(order: Order) -> int | None:
    claim, parent = order.job.claim, order.job.parent
    mask = claim.content.mask if claim.content else None
    if mask == "parent" and parent:
        return int(network_of(parent).rpartition("/")[2])
    return claim.value_mask if mask is None else None


def _body(writer: Writer, order: Order) -> Row:
    """The record's fields, with other objects still by name."""
    job, parent = order.job, order.job.parent
    state = marks.UNCONFIRMED if order.span and not writer.context.check else marks.LIVE
    body = writer.wanted(job, None, state=state)
    if order.span:
        return (
            body | writer.kind.row(order.span, _mask(order)) | {"status": "reserved", "vrf": parent and parent.vrf_id}
        )
    length = job.claim.length or _mask(order) or (parent and parent.span.bits)
    return body | {"status": "active", "prefix_length": length}


def prepare(writer: Writer, orders: Sequence[Order]) -> list[tuple[Order, Row]]:
    """The request bodies. A claim that names something unknown fails here, before any write or Lease."""
    named: list[tuple[Order, Row]] = []
    for order in orders:
        with order.job.guarded():
            if order.span and writer.netbox.version < _FIRST_WITH_IF_MATCH and not order.job.claim.lock:
                msg = (
                    f"This {writer.kind.name} can only be claimed safely on NetBox 4.6 or later. Upgrade, or set lock."
                )
                raise BerthError("NetBoxTooOld", msg)
            named.append((order, _body(writer, order)))
    writer.directory.load([body for _, body in named])
    prepared = []
    for order, body in named:
        with order.job.guarded():
            resolved = writer.directory.resolve(body)
            if writer.context.check:
                _preview(writer, order.job, body)
            else:
                prepared.append((order, resolved))
    return prepared


def _preview(writer: Writer, job: Job, body: Row) -> None:
    job.note(None, {name: value for name, value in body.items() if name not in ("status", "vrf")})
    row = {name: body[name] for name in (*writer.kind.value_fields, "comments")}
    job.succeed(writer.table.record(row | {"id": None, "vrf": job.parent and job.parent.row["vrf"]}))


def send(writer: Writer, parent: Record | None, prepared: Sequence[tuple[Order, Row]]) -> None:
    """Create one parent's records."""
    _post_all(writer, writer.kind.path, [(order.job, body) for order, body in prepared if order.span])
    if parent:
        path = f"{parent.kind.path}/{parent.id}/available-{'ips' if writer.kind is ADDRESS else 'prefixes'}"
        _post_all(writer, path, [(order.job, body) for order, body in prepared if not order.span])


def _post_all(writer: Writer, path: str, entries: Sequence[tuple[Job, Row]]) -> None:
    for start in range(0, len(entries), _LIST):
        writer.context.progress(f"{start} of {len(entries)} created")
        jobs, bodies = zip(*entries[start : start + _LIST], strict=True)
        try:
            writer.netbox.post(path, list(bodies))
        except RequestFailed as error:
            if error.status == 400:
                _blame(writer, jobs, error)
                continue
            for job in jobs:
                job.created |= error.uncertain
            _stop(writer, [job for job, _ in entries[start:]], error)
            return
        for job in jobs:
            job.created = True


def _stop(writer: Writer, jobs: Sequence[Job], error: RequestFailed) -> None:
    """The rest of the list would fare no better in this round."""
    if error.uncertain and writer.kind is not RANGE:
        with suppress(RequestFailed):  # NetBox may still be at work. Waiting for it spares a twin.
            writer.barrier(jobs[0].parent)
    for job in jobs:
        if error.status == 409 and not job.cramped:
            job.cramped = True
        elif error.uncertain or error.status == 409:
            job.set_back(error)
        else:
            job.refusal = error


def _by_position(body: Any, count: int) -> dict[int, Any]:
    if isinstance(body, list) and len(body) == count:
        return {index: errors for index, errors in enumerate(body) if errors}
    entries = body.get("errors") if isinstance(body, dict) else None
    if isinstance(entries, list):
        return {entry["index"]: entry.get("errors") for entry in entries if entry.get("index") in range(count)}
    return {}


def _blame(writer: Writer, jobs: Sequence[Job], error: RequestFailed) -> None:
    """A list is all or nothing. Its entries that NetBox did not object to go again in the next round."""
    blamed = _by_position(error.body if isinstance(error, Refused) else None, len(jobs))
    said = {index: json.dumps(errors, ensure_ascii=False)[:1000] for index, errors in blamed.items()}
    field = writer.netbox.hash_field
    for index, text in (said or dict.fromkeys(range(len(jobs)), error.msg)).items():
        job, rejection = jobs[index], BerthError("Rejected", f"NetBox refused the {writer.kind.name}: {text}")
        if field in text and re.search("does not exist|Unknown field", text):
            job.refusal = UnusableField(field, writer.kind, missing=True)
        elif LOST_RACE.search(text) and not (job.claim.value and job.races):
            job.races += 1
            job.set_back(rejection)
        else:
            job.refusal = rejection
