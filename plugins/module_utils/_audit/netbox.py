"""The part of NetBox that an installation uses, in four lists however many parents there are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from .._core import addresses
from .._core.addresses import Index
from .._core.kube.kinds import dig
from .._core.libraries import optional
from .._core.task.context import Context
from .._netbox.model import parents
from .._netbox.model.kinds import ADDRESS, IP_KINDS, PREFIX, RANGE
from .._netbox.model.records import Record, RecordFinder, losers
from .._netbox.spec import Claim
from .._pool_records.model.record import mark_of
from .duplicates import Holding
from .model import Usage

with optional():
    from netaddr import IPNetwork, IPRange, cidr_merge

_FIELDS = {
    kind: f"{kind.brief_fields},description,{more}"
    for kind, more in zip(IP_KINDS, ("role", "status,is_pool", "mark_populated"), strict=True)
}
_SHAREABLE_ROLES = ("anycast", "vip", "vrrp", "hsrp", "glbp", "carp")
_MOST_NETWORKS = 24  # Of each family, so that all fit into one URL.


def cover(spans: Collection[IPRange]) -> list[str]:
    """A few networks that hold all of these spans, widened only as far as it takes to keep them few."""
    cidrs = []
    for version in (4, 6):
        family = {span for span in spans if span.version == version}
        for host_bits in range(0, 129, 4):
            networks = {_network_around(span, host_bits) for span in family}
            if len(networks) <= _MOST_NETWORKS:
                break
        cidrs += [str(network) for network in cidr_merge(networks)]
    return cidrs


def _network_around(span: IPRange, least_host_bits: int) -> IPNetwork:
    host_bits = max(least_host_bits, (span.first ^ span.last).bit_length())
    first = span.first >> host_bits << host_bits
    return IPNetwork((first, addresses.bits(span) - host_bits), version=span.version)


class _Blocks:
    """Finds the prefixes and ranges that hold a span. An ``Index`` alone would walk all that lies in a wide prefix."""

    def __init__(self, records: Collection[Record]) -> None:
        self._ranges = Index((record for record in records if record.kind is RANGE), lambda record: record.span)
        self._prefixes: dict[IPRange, list[Record]] = defaultdict(list)
        for prefix in (record for record in records if record.kind is PREFIX):
            self._prefixes[prefix.span].append(prefix)
        self._sizes = {(span.version, span.size) for span in self._prefixes}

    def holding(self, span: IPRange) -> list[Record]:
        found = self._ranges.overlapping(span)
        for size in (size for version, size in self._sizes if version == span.version):
            first = span.first - span.first % size
            found += self._prefixes.get(addresses.numbered(span.version, first, first + size - 1), ())
        return [block for block in found if span in block.span]


class Snapshot:
    """What the audit read from NetBox, and what follows from it. ``claims`` are the inventory's."""

    def __init__(self, records: Sequence[Record], claims: Sequence[Claim], installations: Collection[str]) -> None:
        self.records, self._claims, self._installations = records, claims, installations
        self._blocks = _Blocks(records)

    def _is_ours(self, record: Record) -> bool:
        return bool(record.hash and record.mark and record.mark.installation in self._installations)

    def _around(self, record: Record) -> list[Record]:
        """The larger prefixes and ranges of its VRF that hold the record."""
        blocks = self._blocks.holding(record.span)
        return [block for block in blocks if block.vrf_id == record.vrf_id and block.span != record.span]

    @cached_property
    def _named(self) -> set[Record]:
        """The parents that the inventory names, or that a selector chose."""
        sources = set()
        for claim in self._claims:
            if claim.source and claim.source.span:
                sources.add((claim.source.kind, claim.source.span, claim.vrf))
        named: set[Record] = set()
        for kind, span, vrf in sources:
            for block in self._blocks.holding(span):
                if (block.kind, block.span) == (kind, span) and block.in_vrf(vrf):
                    named.add(block)
        for record in filter(self._is_ours, self.records):
            if record.mark and (chosen := record.mark.parent):
                named.update(block for block in self._around(record) if block.row.get("prefix") == chosen)
        return named

    @cached_property
    def parents(self) -> set[Record]:
        """A claim that this run's inventory does not explain is taken to come from the narrowest prefix around it."""
        found = set(self._named)
        for around in map(self._around, filter(self._is_ours, self.records)):
            prefixes = [block for block in around if block.kind is PREFIX]
            if prefixes and self._named.isdisjoint(around):
                found.add(min(prefixes, key=lambda prefix: prefix.span.size))
        return found

    @property
    def watched_spans(self) -> list[IPRange]:
        return [record.span for record in (*self.parents, *filter(self._is_ours, self.records))]

    def holdings(self) -> Iterator[Holding]:
        for kind in IP_KINDS:
            records = [record for record in self.records if record.kind is kind]
            lost = losers(record for record in records if record.hash)
            for record in records:
                if record.id not in lost and not record.unconfirmed:
                    yield self._holding(record)

    def _is_watched(self, record: Record) -> bool:
        if self._is_ours(record) or record in self.parents:
            return True
        return not self.parents.isdisjoint(self._around(record))

    def _holding(self, record: Record) -> Holding:
        claim = f", claim {record.claim}" if record.claim else ""
        pool_mark = mark_of(record.row) if record.kind is ADDRESS else None
        return Holding(
            kind=record.kind.name,
            span=record.span,
            label=f"NetBox {record.kind.name} {record} (id {record.id}{claim})",
            tenant=record.mark.tenant if record.mark else None,
            vrf=(record.vrf_id, str(record.vrf)) if record.vrf_id else None,
            watched=self._is_watched(record),
            shareable=dig(record.row, "role", "value") in _SHAREABLE_ROLES,
            is_parent=record in self._named,
            pool=(pool_mark.pool.namespace, pool_mark.pool.name) if pool_mark else None,
        )

    def usage(self, server: str) -> Iterator[Usage]:
        """Counted in addresses. A child prefix, and a claimed or populated range, uses all of its own."""
        blocks = _Blocks(self.parents)
        contents: dict[Record, list[Record]] = {parent: [] for parent in self.parents}
        for record in filter(_takes_room, self.records):
            for parent in blocks.holding(record.span):
                in_scope = record.vrf_id == parent.vrf_id or not parents.scope(parent)
                if in_scope and (record.kind, record.span) != (parent.kind, parent.span):
                    contents[parent].append(record)
        for parent, inside in contents.items():
            is_split = parent.kind is PREFIX and any(record.kind is PREFIX for record in inside)
            whole = parent.span if is_split else parents.usable(parent)
            used = whole.size - sum(gap.size for gap in addresses.gaps(whole, (record.span for record in inside)))
            name = parent.kind.text(parent.span)
            yield Usage("prefix" if parent.kind is PREFIX else "range", name, server, whole.size, used, vrf=parent.vrf)


def _takes_room(record: Record) -> bool:
    """A range does only if it is claimed or marked as populated. Before NetBox 4.3 all do."""
    return bool(record.kind is not RANGE or record.hash or record.row.get("mark_populated", True))


def read(
    context: Context, claims: Sequence[Claim], installations: Collection[str], pooled: Iterable[IPRange]
) -> Snapshot:
    """All prefixes, ranges and claimed addresses; other addresses only where they can clash or take up room."""
    finder = RecordFinder(context, ADDRESS)
    lists = [RecordFinder(context, kind).where({}, _FIELDS[kind]) for kind in (PREFIX, RANGE)]
    lists.append(finder.hashed(fields=_FIELDS[ADDRESS]))
    prefixes, ranges, claimed = context.map(lambda records: list(records), lists)
    first_look = Snapshot([*prefixes, *ranges, *claimed], claims, installations)
    near = finder.among("parent", cover({*first_look.watched_spans, *pooled}), {}, _FIELDS[ADDRESS])
    return Snapshot([*prefixes, *ranges, *{record.id: record for record in near}.values()], claims, installations)
