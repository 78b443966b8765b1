"""What the ``tenant`` role knows beyond one item's options. Under a module or ``reconcile`` it is empty."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from .._core.kube.kinds import Ref
from .._core.task.context import Context
from .._pools.kinds import Key


@dataclass(frozen=True)
class Listing:
    """One tenant, as the inventory has it."""

    claims: Mapping[Key, str | None] = field(default_factory=dict)
    """The pool claims that it wants, each with its pool's name. None if a reference has yet to give that."""
    pools: frozenset[str] = frozenset()
    """The names of the pools that it wants."""
    move: bool = False
    protected: bool = False
    prefixes: Callable[[], Sequence[tuple[str, str | None]]] = tuple
    """The NetBox prefixes that this run has given it so far, each with the name of its VRF."""

    def wants(self, claim: Key, pool: Ref) -> bool:
        return claim in self.claims and self.claims[claim] in (None, pool.name)


@dataclass
class Inventory:
    tenants: Mapping[str | None, Listing] = field(default_factory=dict)
    """Those that the role is serving just now."""
    leaves_out_netbox: bool = False
    """The tags leave NetBox out, so it is read and not written."""

    def of(self, tenant: str | None) -> Listing:
        return self.tenants.get(tenant, _NOT_LISTED)


_NOT_LISTED = Listing()


def _empty(context: Context) -> Inventory:
    return Inventory()


def inventory_of(context: Context) -> Inventory:
    return context.shared(_empty)
