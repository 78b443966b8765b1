"""What a tenant's references connect: its items and its outputs. Pure."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from ..._core.engine.stage import Section
from ..tenant import Item
from .syntax import Path, Reference


class Role(Enum):
    ITEM = auto()
    OUTPUT = auto()
    """One entry of ``tenant_outputs``. Its options are only its ``value``."""
    CONFIG_MAP = auto()
    """The item that publishes the outputs."""
    ANNOTATIONS = auto()
    """The Argo CD entry once more, for the outputs that could not be known before it was served."""


class Turn(NamedTuple):
    """When a node is served. Each wave goes through the sections in their usual order."""

    wave: int
    position: int

    def next_at(self, position: int) -> Turn:
        """The first later turn of the section at this position."""
        return Turn(self.wave if position > self.position else self.wave + 1, position)


@dataclass(eq=False)
class Node:
    section: Section
    item: Item
    options: dict[str, Any] = field(repr=False)
    """With a ``Template`` for each text that holds a reference."""
    role: Role = Role.ITEM
    output: str = ""
    references: list[Reference] = field(default_factory=list)
    needs: list[Node] = field(default_factory=list, repr=False)
    """What it must hear of first. If the tags leave those out, they are read."""
    follows: list[Node] = field(default_factory=list, repr=False)
    """What goes first if this run serves it, whatever becomes of it."""
    outlives: list[Node] = field(default_factory=list, repr=False)
    """For an item that is to be removed: those that were built on it, and must be gone first."""
    turn: Turn = field(default=Turn(0, -1))

    @property
    def key(self) -> str:
        """Its name within its section."""
        return self.output or self.item.key

    @property
    def path(self) -> Path:
        """Where its values are in ``tenant_result``."""
        is_named = self.section.by_name or self.role is Role.OUTPUT
        return (self.section.key, self.key) if is_named else (self.section.key,)

    @property
    def field(self) -> str:
        return f"tenant_{self}"

    @property
    def earlier(self) -> list[Node]:
        return [*self.needs, *self.follows, *self.outlives]

    def __str__(self) -> str:
        return ".".join(self.path)


class Target(NamedTuple):
    """What a reference names: a path within one node's values, or all the nodes of a section."""

    nodes: tuple[Node, ...]
    rest: Path = ()
    is_section: bool = False


@dataclass(frozen=True)
class Wiring:
    """All of a tenant's nodes, each after those that it needs. A run never changes it."""

    nodes: tuple[Node, ...]
    targets: Mapping[Reference, Target]
    samples: Mapping[Node, Any]
    """What each node's values look like."""
    inner_claims: frozenset[Node] = frozenset()
    """The NetBox claims whose parent may be covered by a pool of the tenant."""

    def having(self, role: Role) -> list[Node]:
        return [node for node in self.nodes if node.role is role]

    def wanted_for(self, sections: Collection[Section]) -> list[Node]:
        """The nodes of these sections, and all that they must hear of."""
        served = (node for node in self.nodes if node.section in sections)
        wanted = reachable(served, lambda node: (*node.needs, *node.outlives))
        return [node for node in self.nodes if node in wanted]


def reachable(starts: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """These nodes, and all that they lead to."""
    found = set(starts)
    pending = list(found)
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found
