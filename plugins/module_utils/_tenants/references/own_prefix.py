"""Keep a NetBox claim inside the tenant's own prefix away from what the tenant's pools hand out. Pure.

NetBox does not know a pool's free addresses, so the two would give the same one twice.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..._core import addresses
from ..._core.engine.stage import Section
from ..._core.errors import InvalidInput
from ..._core.libraries import optional
from ..._core.task.context import Context
from ..._core.task.options import Params, as_list
from ..._netbox.model.kinds import PREFIX
from ..._netbox.options import prefix_span
from ..._netbox.spec import Claim
from ..._pools.model.layout import Layout
from ..tenant import Tenant
from .nodes import Node, Target, reachable
from .order import POOL
from .syntax import Reference, holds_reference, plain, references_in

with optional():
    from netaddr import IPAddress, IPNetwork, IPRange, IPSet

PARENTS = ("parent_prefix", "parent_range")
HANDED_OUT = ("addresses", "prefixes")
_EXCLUDED = ("excluded_addresses", "excluded_prefixes")
_PINS = ("address", "start_address")
_OF_THE_LAYOUT = ("prefix", "gateway", "reserve_first", "allocate_reserved_addresses", "allocation_prefix_length")
_Targets = Mapping[Reference, Target]


def sources(node: Node, options: Iterable[str], targets: _Targets) -> set[Node]:
    """The nodes that these of the node's options refer to."""
    references = references_in([node.options.get(name) for name in options])
    return {source for reference in references for source in targets[reference].nodes}


def pools_of(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in nodes if node.section is POOL and not node.item.is_absent]


def is_typed_in(tenant: Tenant) -> bool:
    """Whether a claim draws from a pool's network without a reference between the two."""
    networks = _reserving_networks(item.options for item in tenant.items.get(POOL, ()) if not item.is_absent)
    if not networks:
        return False
    items = ((section, item) for section, listed in tenant.items.items() for item in listed if not item.is_absent)
    return any(_draws_from(networks, section, item.options) for section, item in items)


def _reserving_networks(pools: Iterable[Params]) -> list[IPRange]:
    """The typed-in networks of the pools with ``reserve_first``.

    Other pools may be older than this rule, and an inventory that has been served must go on working.
    """
    networks: list[IPRange] = []
    for options in pools:
        entries = options.get("addresses")
        if options.get("reserve_first") and entries and not holds_reference(entries):
            with suppress(InvalidInput):
                spans = map(_typed_prefix, as_list(entries, "addresses"))
                networks += [span for span in spans if span is not None]
    return networks


def _draws_from(networks: Sequence[IPRange], section: Section, options: Params) -> bool:
    """Whether the item asks for any free address or range in one of these networks."""
    if section.in_cluster or section.netbox_kind == PREFIX.name or any(map(options.get, _PINS)):
        return False
    parent = _typed_prefix(options.get("parent_prefix"))
    return parent is not None and any(parent in network for network in networks)


def put_inner_claims_after_pools(nodes: Sequence[Node], targets: _Targets) -> frozenset[Node]:
    """Returns the claims whose parent a pool may cover.

    Each follows the pools, because a pool refuses to keep back what it has given. One that a pool needs cannot.
    """
    pools = pools_of(nodes)
    if not pools:
        return frozenset()
    pooled = {source for pool in pools for source in sources(pool, HANDED_OUT, targets)}
    claims = (node for node in nodes if not node.section.in_cluster and not node.item.is_absent)
    networks = _reserving_networks(pool.options for pool in pools)
    inner = frozenset(
        claim for claim in claims if _is_inner(claim, pooled) or _draws_from(networks, claim.section, claim.options)
    )
    for claim in inner - reachable(pools, lambda node: node.earlier):
        claim.needs += pools
    return inner


def _is_inner(claim: Node, pooled: set[Node]) -> bool:
    """Whether its parent is a reference, or is typed in and may be a prefix that a pool refers to."""
    if holds_reference([claim.options.get(name) for name in PARENTS]):
        return True
    parent = _typed_prefix(claim.options.get("parent_prefix")) if pooled else None
    if parent is None or claim in pooled:
        return False
    return any(_may_contain(source, parent) for source in pooled if source.section.netbox_kind == PREFIX.name)


def _may_contain(prefix_claim: Node, span: IPRange) -> bool:
    if (given := _typed_prefix(prefix_claim.options.get("prefix"))) is not None:
        return span in given
    outer = _typed_prefix(prefix_claim.options.get("parent_prefix"))
    return outer is not None and span in outer and span != outer


def _typed_prefix(value: Any) -> IPRange | None:
    if isinstance(value, str):
        with suppress(InvalidInput):
            return prefix_span(value, "parent_prefix")
    return None


def layout_of(context: Context, pool: Node, fill: Callable[[Any], Any]) -> Layout | None:
    """What the pool hands out, or None if that is not known. ``fill`` gives None for what is not known.

    An exclusion that is not known is left out, so the pool is never taken to keep back more than it does.
    """
    options = plain(pool.options)
    for name in (*HANDED_OUT, *_OF_THE_LAYOUT):
        options[name] = fill(pool.options.get(name))
    for name in _EXCLUDED:
        entries = pool.options.get(name)
        options[name] = list(filter(None, map(fill, entries))) if isinstance(entries, list) else fill(entries)
    try:
        layout: Layout | None = POOL.capability.read(context, options)[1].layout
    except InvalidInput:
        return None
    return layout


def covering(claim: Claim, layouts: Mapping[Node, Layout]) -> dict[Node, Layout]:
    """The pools that hand out some of the claim's parent."""
    parent = _parent(claim)
    return {pool: layout for pool, layout in layouts.items() if parent & layout.usable}


def _parent(claim: Claim) -> IPSet:
    """Empty for a parent that a selector picks."""
    return IPSet(claim.source.span if claim.source else None)


def kept_back(claim: Claim, pools: Mapping[Node, Layout]) -> IPSet:
    """The part of the claim's parent that these pools leave to it. Raises if the claim cannot fit in there."""
    free = _parent(claim)
    size = claim.size_in(next(free.iter_ipranges()))
    for layout in pools.values():
        free -= layout.usable | _of_the_subnet(layout)
    if next(addresses.slots(free.iter_ipranges(), size, aligned=claim.length is not None), None) is not None:
        return free
    pool, layout = next(iter(pools.items()))
    option = "excluded_prefixes" if layout.host_bits else "reserve_first"
    if free:
        problem = f"keeps back no room for {size:,} addresses in one piece. Raise the pool's {option}"
    else:
        problem = f"keeps back nothing that a claim could have. Give the pool {option}, beyond its gateway"
    raise InvalidInput(f"{pool.field} hands out this claim's parent, and {problem}, or claim from another prefix.")


def _of_the_subnet(layout: Layout) -> IPSet:
    """The addresses that the pool leaves out because nobody may have them: the gateway, and the subnet's own."""
    found = IPSet([IPAddress(layout.gateway)] if layout.gateway else [])
    if not layout.host_bits:
        lowest = layout.ranges[0]
        subnet = IPNetwork((lowest.first, layout.prefix), version=lowest.version).cidr
        found |= IPSet([subnet[0], subnet[-1]] if subnet.version == 4 else [subnet[0]])
    return found


def surely_covering(claim: Node, pools: Iterable[Node], targets: _Targets) -> list[Node]:
    """The pools that cover the claim's parent as their samples do, whatever value NetBox will give that parent."""
    parents = sources(claim, PARENTS, targets)
    if not parents:
        return [pool for pool in pools if _is_given(sources(pool, (*HANDED_OUT, *_EXCLUDED), targets))]
    if len(parents) != 1:
        return []
    is_given = _is_given(parents)
    found = []
    for pool in pools:
        entries = [entry for name in (*HANDED_OUT, *_EXCLUDED) for entry in _entries(pool.options.get(name))]
        follows_parent = sources(pool, HANDED_OUT, targets) == parents and all(map(holds_reference, entries))
        if follows_parent or (is_given and sources(pool, HANDED_OUT, targets) <= parents):
            found.append(pool)
    return found


def _is_given(nodes: Iterable[Node]) -> bool:
    """Whether all are prefix claims whose value is typed in, so that their samples are true."""
    return all(
        node.section.netbox_kind == PREFIX.name and isinstance(node.options.get("prefix"), str) for node in nodes
    )


def _entries(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
