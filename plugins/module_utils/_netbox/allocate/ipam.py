"""NetBox as one run on one kind of record sees it: the server that the claims' steps are given."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from ..._core.errors import RequestFailed
from ..._core.netbox.answers import Refused
from ..._core.netbox.client import Row, etag
from ..._core.netbox.releases import Feature
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..model import content, marks, storable
from ..model.forecast import forecast_of
from ..model.kinds import ADDRESS, PREFIX, RecordKind
from ..model.lookups import Resolver
from ..model.parents import Parents, network_of
from ..model.records import Record, RecordFinder
from ..model.utilized import Utilized
from ..spec import Claim, Lock
from . import locks
from .decision import looks_by_name
from .placement import Placer
from .progress import Progress


@dataclass(frozen=True)
class Snapshot:
    """What one round has read."""

    records: Mapping[Progress, Sequence[Record]]
    """For each claim, those with its hashes and, where that matters, those with its name."""
    listed: Collection[str]
    """The namespace/name of the round's claims that want a value."""
    hash_field: str
    honours_if_match: bool
    needs_ranges_mask: bool = False
    """Whether NetBox overlooks an address in a range unless it has the range's mask."""


class Ipam:
    """The client, and what is read only once for a run: parents, names and what is marked utilized."""

    def __init__(self, context: Context, kind: RecordKind) -> None:
        self.context, self.kind = context, kind
        self.finder = RecordFinder(context, kind)
        self.netbox = self.finder.netbox
        self.resolver = Resolver(self.netbox, kind, forecast_of(context).tenants)
        self.parents = Parents(context, self.resolver)
        self.utilized = Utilized(context)
        self.leased: int | None = None
        """The id of the parent whose Lease is held."""

    def snapshot(self, batch: Sequence[Progress]) -> Snapshot:
        records = self._records(batch)
        listed = {progress.claim.label for progress in batch if progress.claim.content}
        needs_ranges_mask = self.netbox.lacks(Feature.ANY_MASK_IN_RANGE)
        return Snapshot(records, listed, self.netbox.hash_field, self.netbox.honours_if_match, needs_ranges_mask)

    def _records(self, batch: Sequence[Progress]) -> dict[Progress, list[Record]]:
        by_hash = defaultdict(list)
        for record in self._read_by_hash([key for progress in batch for key in _hashes(progress.claim)]):
            by_hash[record.hash].append(record)
        found = {progress: [r for key in _hashes(progress.claim) for r in by_hash[key]] for progress in batch}

        unsure = [progress for progress in batch if looks_by_name(progress.claim, found[progress])]
        by_name = defaultdict(list)
        for record in self._read_by_name([progress.claim for progress in unsure]):
            by_name[record.claim].append(record)
        for progress in unsure:
            found[progress] += [record for alias in progress.claim.aliases for record in by_name[alias.label]]
        return {progress: _distinct(records) for progress, records in found.items()}

    def _read_by_hash(self, hashes: Sequence[str]) -> list[Record]:
        return self.finder.by_hash(hashes)

    def _read_by_name(self, claims: Sequence[Claim]) -> list[Record]:
        """Most of these claims are new, so what creating them needs is read at the same time."""
        named: list[Record] = []
        heads = [marks.head(alias.label) for claim in claims for alias in claim.aliases]
        reads: list[Callable[[], None]] = [lambda: named.extend(self.finder.by_head(heads))]
        if references := [(vars(claim.content), claim) for claim in claims if claim.content]:
            reads += [partial(self.parents.load, claims), partial(self.resolver.load, references)]
        self.context.map(lambda read: read(), reads)
        return named

    def placer(self) -> Placer:
        return Placer(self.finder, self.utilized)

    def wanted(self, progress: Progress, record: Record | None, state: str) -> Row:
        """The fields that the claim's record lacks, or all for a new one. Custom fields get NetBox's types."""
        claim = progress.claim
        storable.check_content(claim)
        custom = self.resolver.custom_fields(claim)
        parent = _drawn_from(progress, record)
        picks_mask = not self.netbox.lacks(Feature.PICKED_MASK)
        hash_field = self.netbox.hash_field
        return content.wanted(claim, record, custom, hash_field, parent=parent, state=state, picks_mask=picks_mask)

    @contextmanager
    def leasing(self, lock: Lock, parent: Record, claims: Sequence[Claim]) -> Iterator[None]:
        """Hold netbox-operator's Lease for a parent, under each spelling that these claims use."""
        spellings = {network_of(parent), *(claim.source.typed for claim in claims if claim.source)}
        with locks.holding(self.context, lock, spellings):
            outer, self.leased = self.leased, parent.id
            try:
                yield
            finally:
                self.leased = outer

    @contextmanager
    def unchanged(self, record: Record, lock: Lock | None) -> Iterator[None]:
        """Around a write to a record. Where NetBox ignores If-Match, compare the versions under a Lease instead."""
        if self.netbox.honours_if_match or not lock:
            yield
            return
        with locks.holding_records(self.context, lock):
            current = self.finder.where({"id": record.id}, self.kind.brief_fields)
            if [etag(other.row) for other in current] != [etag(record.row)]:
                raise RequestFailed(412, f"{record} keeps changing in NetBox. Run again.", reason=Reason.CONFLICT)
            yield

    def barrier(self, parent: Record | None) -> None:
        """Wait for the allocations that NetBox has begun, with a request that queues for their lock and must fail."""
        if self.kind is not PREFIX:
            self.post_nothing(ADDRESS.path, {}, 400)
        elif parent:
            self.post_nothing(f"{PREFIX.path}/{parent.id}/available-prefixes", {"prefix_length": 0}, 409)

    def post_nothing(self, path: str, body: Row, refusal: int) -> None:
        """Send a POST that creates nothing. Raise unless NetBox itself refuses it with this status."""
        try:
            self.netbox.post(path, body)
        except Refused as error:
            if error.status != refusal:
                raise
        else:
            msg = f"{self.netbox.url} accepted a POST to {path} that NetBox refuses. Check netbox_url."
            raise RequestFailed(502, msg, reason=Reason.WRONG_SERVER)


def _drawn_from(progress: Progress, record: Record | None) -> str | None:
    """The parent for the record's mark, if this run knows it."""
    source, parent = progress.claim.source, progress.parent
    if source and source.slug:
        return source.slug
    if parent is None or (record and record.span not in parent.span):
        return None
    return network_of(parent)


def _hashes(claim: Claim) -> list[str]:
    return [key for alias in claim.aliases for key in alias.hashes]


def _distinct(records: Sequence[Record]) -> list[Record]:
    """Of two readings of one record, the later counts."""
    return list({record.id: record for record in records}.values())
