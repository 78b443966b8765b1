"""Create records in lists. No answer to a POST is ever reported: the next read by hash decides."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ..._core import addresses
from ..._core.errors import BerthError, RequestFailed
from ..._core.kube.kinds import dig
from ..._core.netbox.client import Refused, Row
from ..._core.reasons import Reason
from ..model import marks
from ..model.kinds import ADDRESS, PREFIX
from ..model.parents import foreseen, network_of
from ..model.records import Record, UnusableField
from .job import LOST_RACE, Job
from .placement import Order
from .writer import Writer

Entry = tuple[Job, Row]
_CAUSED_BY_CONTENT = (400, 403, 413)  # Besides server errors, and connections that are closed on a long request.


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
    length = job.claim.length or _mask(order) or (parent and addresses.bits(parent.span))
    return body | {"status": "active", "prefix_length": length}


def prepare(writer: Writer, orders: Sequence[Order]) -> list[tuple[Order, Row]]:
    """The request bodies. A claim that names something unknown fails here, before any write or Lease."""
    named: list[tuple[Order, Row]] = []
    for order in orders:
        with order.job.guarded():
            if order.needs_confirming:
                writer.require_if_match(order.job, "claimed")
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
    record = writer.table.record(row | {"id": None, "vrf": job.parent and job.parent.row["vrf"]})
    job.succeed(record)
    if writer.kind is PREFIX:
        writer.context.shared(foreseen).add(record.span)


def send(writer: Writer, parent: Record | None, prepared: Sequence[tuple[Order, Row]]) -> None:
    """Create one parent's records."""
    for order, _ in prepared:
        order.job.picked = order.span is None
    _post_all(writer, writer.kind.path, [(order.job, body) for order, body in prepared if order.span])
    if parent:
        path = f"{parent.kind.path}/{parent.id}/available-{'ips' if writer.kind is ADDRESS else 'prefixes'}"
        _post_all(writer, path, [(order.job, body) for order, body in prepared if not order.span])


def _lists(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    by_limit = defaultdict(list)
    for job, body in entries:
        by_limit[job.list_limit].append((job, body))
    for limit, group in by_limit.items():
        yield from (group[start : start + limit] for start in range(0, len(group), limit))


def _post_all(writer: Writer, path: str, entries: Sequence[Entry]) -> None:
    lists = list(_lists(entries))
    for done, sent in enumerate(lists):
        writer.context.progress(f"{done} of {len(lists)} lists created")
        try:
            _post(writer, path, sent)
        except RequestFailed as error:
            _stop([job for left in lists[done:] for job, _ in left], error)
            return


def _post(writer: Writer, path: str, entries: Sequence[Entry]) -> None:
    """Send one list. Raises if no other list would fare better in this round."""
    jobs = [job for job, _ in entries]
    try:
        rows = writer.netbox.post(path, [body for _, body in entries])
    except RequestFailed as error:
        for job in jobs:
            job.created |= error.uncertain
            job.in_doubt = error.uncertain
        if _blame(writer, jobs, error):
            return
        if not _is_caused_by_content(writer, jobs[0].parent, error):
            raise
        _narrow_down(jobs, error)
        return
    for job in jobs:
        job.created = True
    for job, row in zip(jobs, rows, strict=False):
        with job.guarded():
            job.stored = writer.table.record(row)


def _is_caused_by_content(writer: Writer, parent: Record | None, error: RequestFailed) -> bool:
    """Whether NetBox takes a POST with nothing in it. If it may still be at work, waiting for it spares a twin."""
    if not (error.uncertain or error.status in _CAUSED_BY_CONTENT):
        return False
    try:
        if writer.kind is PREFIX and parent:
            writer.barrier(parent)
        else:
            writer.provoke(writer.kind.path, {}, 400)
    except RequestFailed:
        return False
    return True


def _narrow_down(jobs: Sequence[Job], error: RequestFailed) -> None:
    """A list is all or nothing. Send its halves in the next round, until the entry at fault stands alone."""
    if len(jobs) == 1:
        _stop(jobs, error)
        return
    for job in jobs:
        job.list_limit = (len(jobs) + 1) // 2


def _stop(jobs: Sequence[Job], error: RequestFailed) -> None:
    for job in jobs:
        if error.status == 409 and not job.cramped:
            job.cramped = True
        elif error.uncertain or error.status == 409:
            job.creation_failed(error)
        else:
            job.refusal = error


def _by_position(body: Any, count: int) -> dict[int, Any]:
    if isinstance(body, list) and len(body) == count:
        return {index: errors for index, errors in enumerate(body) if errors}
    entries = body.get("errors") if isinstance(body, dict) else None
    if isinstance(entries, list):
        return {entry["index"]: entry.get("errors") for entry in entries if dig(entry, "index") in range(count)}
    return {}


def _blame(writer: Writer, jobs: Sequence[Job], error: RequestFailed) -> bool:
    """Whether NetBox says which entries it objects to. The others go again in the next round."""
    if not isinstance(error, Refused) or error.status != 400:
        return False
    blamed = {0: error.body} if len(jobs) == 1 else {}
    blamed |= _by_position(error.body, len(jobs))
    field = writer.netbox.hash_field
    for index, errors in blamed.items():
        job, text = jobs[index], json.dumps(errors, ensure_ascii=False)[:1000]
        rejection = BerthError(Reason.REJECTED, f"NetBox refused the {writer.kind.name}: {text}")
        if field in text and re.search("does not exist|Unknown field", text):
            job.refusal = UnusableField(field, writer.kind, missing=True)
        elif LOST_RACE.search(text) and not (job.claim.value and job.races):
            job.races += 1
            job.set_back(rejection)
        else:
            job.refusal = rejection
    return bool(blamed)
