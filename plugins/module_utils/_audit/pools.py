"""A cluster's pools, as ``read_pools`` gives them, turned into holdings, usage and maps. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

from .._core import addresses
from .._core.addresses import Index
from .._core.libraries import optional
from . import duplicates
from .duplicates import Holding
from .model import Finding, PoolMap, Usage

with optional():
    from netaddr import IPRange, IPSet

Pool = Mapping[str, Any]
MOST_CELLS = 256


def name_of(pool: Pool) -> str:
    return f"{pool['kind']} {'/'.join(filter(None, (pool['namespace'], pool['name'])))}"


def _span(pool: Pool, holder: Mapping[str, Any]) -> IPRange:
    if pool["type"] == "prefix":
        return addresses.of_prefix(holder["address"])
    return addresses.between(holder["ip"], holder["ip"])


def holdings(pool: Pool) -> Iterator[Holding]:
    key = (pool["namespace"] or "", pool["name"])
    for holder in (holder for holder in pool["holders"] if holder["ip"] and not holder["pending"]):
        label = f"IPAddress {holder['namespace']}/{holder['name']} from {name_of(pool)}"
        yield Holding(pool["type"], _span(pool, holder), label, pool["part_of"], pool=key)


def invalid(pools: Sequence[Pool]) -> Iterator[Finding]:
    """Such a pool has no figures, which must not pass for having room."""
    for pool in (pool for pool in pools if pool["error"]):
        tenants = (pool["part_of"],) if pool["part_of"] else ()
        yield Finding("failed", "PoolInvalid", name_of(pool), pool["error"], tenants)


def _runs(spans: Collection[IPRange]) -> list[IPRange]:
    return list(IPSet(spans).iter_ipranges())


def _shown(run: IPRange, slot_size: int) -> str:
    """A run of addresses or blocks, by its first and its last."""
    if len(addresses.cidrs(run)) == 1 or run.size < slot_size:
        return duplicates.text(run)
    ends = IPRange(run[0], run[slot_size - 1]), IPRange(run[-slot_size], run[-1])
    return " to ".join(map(duplicates.text, ends))


def _cells(total: int, per_cell: int, used: Collection[int], clashing: Collection[int]) -> Iterator[str]:
    filled, clashes = Counter(slot // per_cell for slot in used), {slot // per_cell for slot in clashing}
    for cell, start in enumerate(range(0, total, per_cell)):
        if cell in clashes:
            yield "clash"
        elif filled[cell] == min(per_cell, total - start):
            yield "used"
        else:
            yield "part" if filled[cell] else "free"


def _notes(pool: Pool) -> Iterator[str]:
    if pool["paused"]:
        yield "It is paused."
    if outside := pool["counts"]["out_of_range"]:
        yield f"Held outside its ranges: {outside}."
    if pool["overlap"]:
        yield pool["overlap"]


def chart(pool: Pool, server: str, clashing: Collection[str]) -> PoolMap:
    """A valid pool's slots, laid end to end. The cost grows with its holders, not with its size.

    ``clashing`` has the labels of the holdings that are duplicates.
    """
    total, is_blocks = pool["counts"]["total"], pool["type"] == "prefix"
    slot_size = 1 << 128 - pool["prefix_length"] if is_blocks else 1
    ranges = [addresses.between(each["first"], each["last"]) for each in pool["ranges"]]
    offsets = dict(zip(ranges, accumulate((span.size for span in ranges), initial=0), strict=False))
    index = Index(ranges, lambda span: span)

    def slots(spans: Collection[IPRange]) -> set[int]:
        found = set()
        for span in spans:
            for around in index.overlapping(span):
                if span in around:
                    found.add((offsets[around] + span.first - around.first) // slot_size)
        return found

    held = [_span(pool, holder) for holder in pool["holders"] if holder["ip"]]
    doubled = [holding.span for holding in holdings(pool) if holding.label in clashing]
    per_cell = max(1, -(-total // MOST_CELLS))
    unit = "blocks" if is_blocks else "addresses"
    return PoolMap(
        usage=Usage("pool", name_of(pool), server, total, total - pool["counts"]["free"], unit, tenant=pool["part_of"]),
        ranges=tuple(_shown(span, slot_size) for span in ranges),
        held=tuple(_shown(run, slot_size) for run in _runs(held)),
        per_cell=per_cell,
        cells=tuple(_cells(total, per_cell, slots(held), slots(doubled))),
        notes=tuple(_notes(pool)),
    )
