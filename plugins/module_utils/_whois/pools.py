"""The IPAddresses that have one address, and the pools that it lies in, whoever made them."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from .._core.errors import BerthError
from .._core.kube.kinds import Obj, Ref, dig, is_terminating
from .._core.kube.marks.ownership import INSTALLATION, TENANT
from .._core.libraries import optional
from .._core.task.context import Context
from .._pools import kinds
from .._pools.cluster.client import IpamClient
from .._pools.model.addresses import parse_address, parse_entry
from .._pools.model.occupancy import Occupancy, by_pool
from .._pools.model.occupant import Occupant, predecessors

with optional():
    from netaddr import IPAddress

GIVEN, FREE, GATEWAY, KEPT_BACK, INVALID = "given", "free", "gateway", "kept_back", "invalid"
LIVE, PENDING, RESTORED, TERMINATING = "live", "pending", "restored", "terminating"


def read(context: Context, address: IPAddress) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The holders and the pools, as ``address_info`` returns them."""
    kube = context.kube
    # A kind that is not installed is not asked for: the server would first demand the right to it.
    pools = {kind.ref_of(pool): pool for kind in filter(kube.serves, kinds.POOL_KINDS) for pool in kube.list(kind)}
    address_kind = IpamClient(context).address_kind
    occupants = map(Occupant.of, kube.list(address_kind) if kube.serves(address_kind) else ())
    holders = [occupant for occupant in occupants if occupant.slot and address in occupant.slot]
    holders.sort(key=lambda occupant: occupant.rank)
    renamed = predecessors(holders)
    around = by_pool({ref: pool for ref, pool in sorted(pools.items()) if _lists(pool, address)}, holders)
    return (
        [_holder(each, pools.get(each.pool) if each.pool else None, renamed.get(each.key)) for each in holders],
        [_pool(occupancy, address) for occupancy in around.values()],
    )


def _lists(pool: Obj, address: IPAddress) -> bool:
    """Whether the address is the pool's gateway or among its entries. A stored pool may hold anything."""
    entries = dig(pool, "spec", "addresses") or dig(pool, "spec", "prefixes")
    for entry in entries if isinstance(entries, list) else ():
        with suppress(ValueError):
            if address in parse_entry(entry):
                return True
    return _is_gateway(pool, address)


def _is_gateway(pool: Obj | None, address: IPAddress) -> bool:
    try:
        return bool(parse_address(dig(pool, "spec", "gateway")) == address)
    except ValueError:
        return False


def _label(obj: Obj | None, name: str) -> str | None:
    value: str | None = dig(obj, "metadata", "labels", name)
    return value


def _place(ref: Ref) -> str:
    return f"{ref.namespace}/{ref.name}" if ref.namespace else ref.name


def _holder(occupant: Occupant, pool: Obj | None, predecessor: Occupant | None) -> dict[str, Any]:
    """An address without marks, such as a Machine's, counts for the tenant of its pool."""
    obj = occupant.obj
    marked = obj if _label(obj, TENANT) else pool
    return {
        "namespace": occupant.key[0],
        "name": occupant.key[1],
        "address": occupant.address,
        "pool": _place(occupant.pool) if occupant.pool else dig(obj, "spec", "poolRef", "name"),
        "pool_kind": dig(obj, "spec", "poolRef", "kind"),
        "part_of": _label(marked, TENANT),
        "installation": _label(marked, INSTALLATION),
        "cluster": _label(obj, kinds.CLUSTER_NAME),
        "state": _holder_state(occupant),
        "previous_name": predecessor.key[1] if predecessor else None,
    }


def _holder_state(occupant: Occupant) -> str:
    if occupant.is_pending:
        return PENDING
    if is_terminating(occupant.obj):
        return TERMINATING
    return RESTORED if occupant.is_restored else LIVE


def _pool(occupancy: Occupancy, address: IPAddress) -> dict[str, Any]:
    ref = occupancy.ref
    return {
        "namespace": ref.namespace or None,
        "name": ref.name,
        "kind": ref.kind.name,
        "part_of": _label(occupancy.pool, TENANT),
        "installation": _label(occupancy.pool, INSTALLATION),
        "state": _pool_state(occupancy, address),
    }


def _pool_state(occupancy: Occupancy, address: IPAddress) -> str:
    if occupancy.occupants:
        return GIVEN
    if _is_gateway(occupancy.pool, address):
        return GATEWAY
    if isinstance(occupancy.layout, BerthError):
        return INVALID
    return FREE if address in occupancy.layout.usable else KEPT_BACK
