"""Addresses with two holders: in NetBox, in a cluster's pools, and between the two. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from .._core import addresses
from .._core.addresses import Index
from .._core.libraries import optional
from .._netbox.model.kinds import PREFIX, RANGE
from .model import Finding
from .reasons import AuditReason

with optional():
    from netaddr import IPRange


@dataclass(frozen=True)
class Holding:
    """Something that may be in use. What a race left half-way was never reported to anyone, and is no holding."""

    kind: str
    """address, prefix or range"""
    span: IPRange
    label: str
    tenant: str | None = None
    vrf: tuple[int, str] | None = None
    """Its id and name, as two VRFs can have one name."""
    watched: bool = True
    """Whether it is this installation's, or lies in a parent that the installation draws from."""
    shareable: bool = False
    """An address whose role, such as anycast, is to be in several places."""
    is_parent: bool = False
    """A block that claims are meant to draw from."""
    pool: tuple[str, str] | None = None
    """The namespace and name of the pool that has handed it out, or whose record in NetBox it is."""


def text(span: IPRange) -> str:
    if span.size == 1:
        return str(span[0])
    return PREFIX.text(span) if len(addresses.cidrs(span)) == 1 else RANGE.text(span)


def _finding(reason: AuditReason, msg: str, group: Sequence[Holding]) -> Finding:
    least = min(group, key=lambda holding: holding.span.size)
    subject = text(least.span) + (f" in VRF {least.vrf[1]}" if least.vrf else "")
    tenants = tuple(sorted({holding.tenant for holding in group if holding.tenant}))
    return Finding("duplicate", str(reason), subject, msg, tenants, tuple(holding.label for holding in group))


def overlapping(holdings: Iterable[Holding]) -> list[list[Holding]]:
    """Groups and not pairs, so that a thousand holders of one address make one finding."""
    groups: list[list[Holding]] = []
    reach = (0, 0)
    for holding in sorted(holdings, key=lambda holding: holding.span.key()):
        if (holding.span.version, holding.span.first) > reach:
            groups.append([])
        groups[-1].append(holding)
        reach = max(reach, (holding.span.version, holding.span.last))
    return [group for group in groups if len(group) > 1]


def in_pools(holdings: Iterable[Holding]) -> Iterator[Finding]:
    for group in overlapping(holdings):
        yield _finding(AuditReason.DUPLICATE_IN_POOLS, f"Pools have handed it out {len(group)} times.", group)


def _is_trespass(inner: Holding, block: Holding) -> bool:
    """A tenant may carve up its own prefix or range, but has no business in another's."""
    return bool(inner.tenant and block.tenant and inner.tenant != block.tenant and not block.is_parent)


def in_netbox(holdings: Sequence[Holding], audited: Collection[str]) -> Iterator[Finding]:
    """What NetBox has twice within one VRF, and what lies in another tenant's block."""
    yield from _recorded_twice(holdings)
    yield from _trespasses(holdings, audited)


def _without_twins(holdings: Sequence[Holding]) -> list[Holding]:
    """Two runs can record a pool's address at once. It still has one holder, and the next run drops a record."""
    of_pools = {(holding.pool, holding.vrf, holding.span): holding for holding in holdings if holding.pool}
    return [*(holding for holding in holdings if not holding.pool), *of_pools.values()]


def _recorded_twice(holdings: Sequence[Holding]) -> Iterator[Finding]:
    rivals: dict[object, list[Holding]] = defaultdict(list)
    for holding in _without_twins(holdings):
        exact_span = holding.span if holding.kind == "prefix" else None  # Prefixes may nest.
        rivals[holding.vrf, holding.kind, exact_span].append(holding)
    for peers in rivals.values():
        for group in overlapping(peers):
            is_watched = any(holding.watched for holding in group)
            if is_watched and not all(holding.shareable for holding in group):
                yield _finding(AuditReason.DUPLICATE_IN_NETBOX, f"NetBox has it {len(group)} times.", group)


def _trespasses(holdings: Sequence[Holding], audited: Collection[str]) -> Iterator[Finding]:
    """Only the parents of ``audited`` tenants are known, so only those tenants can be found to trespass."""
    tenants_blocks = (holding for holding in holdings if holding.kind != "address" and holding.tenant)
    blocks = Index(tenants_blocks, lambda holding: holding.span)
    for inner in holdings:
        if not (inner.watched and inner.tenant in audited):
            continue
        for block in blocks.overlapping(inner.span):
            if inner.kind == block.kind == "range":
                continue  # Ranges that overlap count as recorded twice.
            nested = block.vrf == inner.vrf and inner.span in block.span and block.span != inner.span
            if nested and _is_trespass(inner, block):
                yield _finding(
                    AuditReason.DUPLICATE_IN_NETBOX, f"It lies in another tenant's {block.kind}.", [inner, block]
                )


def between(pooled: Iterable[Holding], in_netbox: Iterable[Holding]) -> Iterator[Finding]:
    """What both a pool and NetBox have. A pool is compared with the global table, unless its records have a VRF."""
    recorded = list(in_netbox)
    in_a_vrf = {holding.pool for holding in recorded if holding.pool and holding.vrf}
    in_global_table = (holding for holding in recorded if holding.vrf is None)
    taken = (holding for holding in in_global_table if holding.kind == "address" or holding.tenant)
    index = Index(taken, lambda holding: holding.span)
    for holding in pooled:
        if holding.pool in in_a_vrf:
            continue
        if rivals := [other for other in index.overlapping(holding.span) if _is_rival(holding, other)]:
            yield _finding(
                AuditReason.DUPLICATE_ACROSS, "A pool has handed it out, and NetBox has it too.", [holding, *rivals]
            )


def _is_rival(pooled: Holding, recorded: Holding) -> bool:
    if recorded.pool and recorded.pool == pooled.pool:
        return False  # It is the pool's own record.
    return pooled.kind == recorded.kind == "address" or _is_trespass(pooled, recorded)
