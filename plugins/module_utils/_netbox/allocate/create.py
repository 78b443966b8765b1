"""Create records in lists. No answer to a POST is ever reported: the next read by hash decides."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from ..._core import addresses
from ..._core.engine.bulk import BulkWrite
from ..._core.engine.outcome import Change
from ..._core.errors import BerthError, RequestFailed
from ..._core.netbox.client import Row
from ..._core.reasons import Reason
from ..model import marks, refusals
from ..model.content import is_from_range
from ..model.kinds import ADDRESS, PREFIX, NumberKind
from ..model.parents import network_of
from ..model.records import Record, UnusableField
from ..spec import Claim
from .ipam import Ipam
from .placement import Placement
from .preview import Preview
from .progress import Progress
from .steps import Rank, each
from .writes import change

_CAUSED_BY_CONTENT = (400, 403, 413)  # Besides server errors, and connections that are closed on a long request.


class LeaseNeeded(Exception):
    """Nothing was sent: the claim has ``lock``, and its parent's Lease is not held."""


class ListRefused(Exception):
    """The claim's list failed as a whole, perhaps for another entry. It may be sent again after a read."""


class PlaceTaken(BerthError):
    """NetBox has another record in the place."""


def place_fields(claim: Claim, placement: Placement, *, needs_ranges_mask: bool) -> Row:
    """The fields that put a new record in its place, or that let NetBox pick one."""
    if isinstance(claim.kind, NumberKind):
        predicted = {} if placement.number is None else {claim.kind.value_fields[0]: placement.number}
        return claim.kind.new_fields(claim.label, claim.hashes[0]) | predicted
    parent, mask = placement.parent, _mask(claim, placement.parent, needs_ranges_mask=needs_ranges_mask)
    if placement.span:
        return claim.kind.row(placement.span, mask) | {"status": "reserved", "vrf": parent and parent.vrf_id}
    length = claim.length or mask or (parent and addresses.bits(parent.span))
    return {"status": "active", "prefix_length": length}


def _mask(claim: Claim, parent: Record | None, *, needs_ranges_mask: bool) -> int | None:
    """None means a host's."""
    mask = claim.content.mask if claim.content else None
    if needs_ranges_mask and is_from_range(claim):
        mask = "parent"
    if mask is None:
        return claim.value_mask
    if mask == "parent" and parent:
        return int(network_of(parent).rpartition("/")[2])
    return None


@dataclass(frozen=True, eq=False)
class Create(BulkWrite):
    """Sending it notes in ``progress`` what may have been stored, at once, so that no later error can hide that."""

    progress: Progress
    placement: Placement
    fields: Row
    body: Row
    """The same with ids in place of names."""
    rank = Rank.CREATE

    @classmethod
    def send_all(cls, ipam: Ipam, writes: Sequence[Self]) -> list[Exception | None]:
        failures: dict[Create, Exception | None] = {}
        by_path: dict[str, list[Create]] = defaultdict(list)
        for write in writes:
            parent = write.placement.parent
            if parent and write.progress.claim.lock and parent.id != ipam.leased:
                failures[write] = LeaseNeeded()
            else:
                by_path[write.path].append(write)
        for path in sorted(by_path, key=lambda path: path != ipam.kind.path):  # NetBox picks around what Berth chose.
            failures |= _post_all(ipam, by_path[path])
        return [failures.get(write) for write in writes]

    @property
    def path(self) -> str:
        kind, parent = self.progress.claim.kind, self.placement.parent
        if self.placement.span or parent is None:
            return kind.path
        return f"{parent.kind.path}/{parent.id}/{kind.available}"

    def predict(self, ipam: Preview) -> None:
        parent, asked = self.placement.parent, self.progress.claim.value
        if asked and ipam.kind is ADDRESS:
            vrf_id = parent.vrf_id if parent else None
            if around := ipam.utilized.ranges(asked, vrf_id, populated=True):
                msg = f"NetBox would refuse {asked[0]}: the range {around[0]} is populated. Ask for another address."
                raise BerthError(Reason.REJECTED, msg)
        ipam.show(self.progress, None, ipam.finder.record(self._predicted_row()))

    def _predicted_row(self) -> Row:
        """Enough of the record to report it, to keep other claims out of it, and to draw from it."""
        fields, parent = self._confirmed(), self.placement.parent
        row = {name: fields[name] for name in ("comments", "custom_fields", *self.progress.claim.kind.value_fields)}
        return row | {
            "id": None,
            "vrf": parent and parent.row.get("vrf"),
            "status": {"value": "active"},
            "is_pool": False,
            "mark_populated": fields.get("mark_populated", False),
            "tenant": {"name": fields.get("tenant")},
            "scope": {"name": fields.get("site")},
        }

    def describe(self) -> Change:
        return change(self.progress, None, self._confirmed())

    def _confirmed(self) -> Row:
        """The record's own fields, as they are in the end."""
        fields = {name: value for name, value in self.fields.items() if name not in ("status", "vrf")}
        return fields | {"comments": marks.confirmed(fields["comments"])}


def _post_all(ipam: Ipam, writes: Sequence[Create]) -> dict[Create, Exception | None]:
    """Send the lists for one path. Gives why each write failed."""
    failures: dict[Create, Exception | None] = {}
    lists = list(_lists(writes))
    for done, entries in enumerate(lists):
        ipam.context.progress(f"{done} of {len(lists)} lists created")
        try:
            failures.update(zip(entries, _post(ipam, entries), strict=False))
        except RequestFailed as error:
            return failures | {write: error for left in lists[done:] for write in left}
    return failures


def _lists(writes: Sequence[Create]) -> Iterator[Sequence[Create]]:
    by_limit = defaultdict(list)
    for write in writes:
        by_limit[write.progress.list_limit].append(write)
    for limit, group in by_limit.items():
        yield from (group[start : start + limit] for start in range(0, len(group), limit))


def _post(ipam: Ipam, entries: Sequence[Create]) -> Sequence[Exception | None]:
    """Send one list. Raises if no other list would fare better in this round."""
    batch = [write.progress for write in entries]
    for write in entries:
        write.progress.picked_by_netbox = write.placement.span is None
    try:
        rows = ipam.netbox.post(entries[0].path, [write.body for write in entries])
    except RequestFailed as error:
        for progress in batch:
            progress.created |= error.uncertain
            progress.in_doubt = error.uncertain
        return _failures(ipam, entries, error)
    for progress in batch:
        progress.created = True

    def store(entry: tuple[Progress, Row]) -> None:
        progress, row = entry
        progress.stored = ipam.finder.record(row)

    return each(store, zip(batch, rows, strict=False))


def _failures(ipam: Ipam, entries: Sequence[Create], error: RequestFailed) -> Sequence[Exception]:
    """A list is all or nothing. Unless NetBox names the entry at fault, its halves are sent until that stands alone."""
    if named := refusals.by_entry(error, len(entries)):
        return [_objection(ipam, named[index]) if index in named else ListRefused() for index in range(len(entries))]
    if not _is_caused_by_content(ipam, entries[0].placement.parent, error):
        raise error
    if len(entries) == 1:
        return [error]
    for write in entries:
        write.progress.list_limit = (len(entries) + 1) // 2
    return [ListRefused() for _ in entries]


def _objection(ipam: Ipam, errors: Any) -> BerthError:
    if refusals.lacks_custom_field(errors, ipam.netbox.hash_field):
        return UnusableField(ipam.netbox.hash_field, ipam.kind, missing=True)
    msg = f"NetBox refused the {ipam.kind.name}: {json.dumps(errors, ensure_ascii=False)[:1000]}"
    if refusals.is_place_taken(errors):
        return PlaceTaken(Reason.REJECTED, msg)
    return BerthError(Reason.REJECTED, msg)


def _is_caused_by_content(ipam: Ipam, parent: Record | None, error: RequestFailed) -> bool:
    """Whether NetBox takes a POST with nothing in it. If it may still be at work, waiting for it spares a twin."""
    if not (error.uncertain or error.status in _CAUSED_BY_CONTENT):
        return False
    try:
        if ipam.kind is PREFIX and parent:
            ipam.barrier(parent)
        else:
            ipam.post_nothing(ipam.kind.path, {}, 400)
    except RequestFailed:
        return False
    return True
