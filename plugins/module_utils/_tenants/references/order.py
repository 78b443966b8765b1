"""Decide in which wave each of a tenant's nodes is served. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

from ..._argocd.stage import ARGOCD
from ..._ingress.stage import INGRESS
from ..sections import SECTIONS, STAGE_OF
from .nodes import Node, Role, Turn, reachable
from .syntax import BadReference

MAX_WAVES = 10
POOL, POOL_CLAIM = (section for section in SECTIONS if STAGE_OF[section].name == "pools")
[ARGOCD_ENTRY] = ARGOCD.sections
_POSITIONS = {section: position for position, section in enumerate(SECTIONS)}
_MOST_SHOWN = 12


def put_claims_after_pools(nodes: Sequence[Node]) -> None:
    """A claim follows its pool. A pool with references that is to be removed follows its claims instead."""
    pools = {node.item.name: node for node in nodes if node.section is POOL}
    for claim in nodes:
        if claim.section is not POOL_CLAIM:
            continue
        name = claim.options.get("pool")
        pool = pools.get(name.strip()) if isinstance(name, str) else None
        if pool is None:
            continue
        if pool.item.is_absent and claim.item.is_absent and pool.references:
            pool.follows.append(claim)
        else:
            claim.follows.append(pool)


def put_argocd_last(nodes: Sequence[Node]) -> list[Node]:
    """The entry follows the ingress, which may be its way in, and the outputs, which it carries.

    What itself needs the entry cannot go first. If that is an output, this returns a node that serves the entry again.
    """
    entry = next((node for node in nodes if node.section is ARGOCD_ENTRY), None)
    if entry is None:
        return []
    later = _built_on(entry, nodes)
    entry.follows += [node for node in nodes if node.section in INGRESS.sections and node not in later]
    if entry.item.is_absent:
        return []
    outputs = [node for node in nodes if node.role is Role.OUTPUT]
    config_maps = [node for node in nodes if node.role is Role.CONFIG_MAP]
    entry.needs += [output for output in outputs if output not in later]
    if later.isdisjoint(outputs):
        entry.follows += config_maps
        return []
    again = Node(entry.section, entry.item, entry.options, Role.ANNOTATIONS, references=entry.references)
    again.needs, again.follows = [entry, *outputs], config_maps
    return [again]


def _built_on(base: Node, nodes: Iterable[Node]) -> set[Node]:
    dependants = defaultdict(list)
    for node in nodes:
        for earlier in node.earlier:
            dependants[earlier].append(node)
    return reachable([base], dependants.__getitem__)


def in_order(nodes: Sequence[Node]) -> list[Node]:
    """The nodes, each after those that it needs, and otherwise as listed. Sets their turns, and raises for a cycle."""
    try:
        ordered = list(TopologicalSorter({node: node.earlier for node in nodes}).static_order())
    except CycleError as error:
        raise _cycle(error.args[1][::-1]) from None
    for node in ordered:
        node.turn = _turn(node)
    # An output has the turn of its last input, and outputs of one turn may need each other.
    outputs = [node for node in ordered if node.role is Role.OUTPUT]
    return sorted([*(node for node in nodes if node.role is not Role.OUTPUT), *outputs], key=lambda node: node.turn)


def _turn(node: Node) -> Turn:
    """The first turn of the node's section after all that it needs. An output is known as soon as its inputs are."""
    latest = max((earlier.turn for earlier in node.earlier), default=Turn(0, -1))
    if node.role is Role.OUTPUT:
        return latest
    turn = latest.next_at(_POSITIONS[node.section])
    if turn.wave >= MAX_WAVES:
        msg = f"Its chain of references needs more than {MAX_WAVES} waves, and other tenants would wait. Shorten it."
        raise BadReference(node.field, msg)
    return turn


def _cycle(chain: Sequence[Node]) -> BadReference:
    """Each node of the chain needs the next, and the last is the first."""
    names = [str(node) for node in chain]
    if len(names) > _MOST_SHOWN:
        names[_MOST_SHOWN - 2 : -1] = ["..."]
    msg = f"The references form a cycle, in which each needs the next: {' -> '.join(names)}. Type in one of the values."
    return BadReference(chain[0].field, msg)
