"""Read pools with their usable ranges, true counts and occupants. Nothing is written."""

from __future__ import annotations

from typing import Any

from .._core.errors import BerthError
from .._core.kube import names
from .._core.kube.kinds import Obj, Ref, dig, is_terminating
from .._core.kube.marks.ownership import TENANT
from .._core.task.context import Context
from .._core.task.options import Options
from .._core.task.report import Result
from . import kinds
from .cluster.client import IpamClient
from .model import layout
from .model.addresses import text
from .model.layout import Layout
from .model.occupancy import Occupancy, by_pool
from .model.occupant import Occupant
from .spec import SCOPES

OPTIONS: Options = {
    "name": {"type": "str"},
    "namespace": {"type": "str"},
    "scope": {"type": "str", "choices": SCOPES},
    "holders": {"type": "bool", "default": True},
}


def read_pools(
    context: Context, *, namespace: str | None = None, name: str | None = None, scope: str | None = None
) -> list[dict[str, Any]]:
    """Every pool that matches, whoever made it, as ``ip_pool_info`` returns it. Planned changes play no part.

    A namespace leaves global pools out, unless the scope asks for them.
    """
    if namespace and not scope:
        scope = "namespace"
    kube, fields = context.kube, f"metadata.name={name}" if name else None
    pools: dict[Ref, Obj] = {}
    for (kind_scope, _), kind in kinds.POOL_KIND.items():
        if scope in (None, kind_scope):
            pools |= {kind.ref_of(pool): pool for pool in kube.list(kind, namespace, fields=fields)}
    if not pools:
        return []
    addresses = kube.list(IpamClient(context).address_kind, None if scope == "cluster" else namespace)
    found = by_pool(pools, map(Occupant.of, addresses))
    overlaps = layout.overlaps({ref: each.layout for ref, each in found.items() if isinstance(each.layout, Layout)})
    by_name = sorted(pools, key=lambda ref: (ref.namespace, ref.name))
    return [_pool(found[ref], pools[ref]) | {"overlap": overlaps.get(ref)} for ref in by_name]


def _pool(occupancy: Occupancy, pool: Obj) -> dict[str, Any]:
    scope, pool_type = kinds.SCOPE_AND_TYPE[occupancy.ref.kind]
    return {
        "name": occupancy.ref.name,
        "namespace": occupancy.ref.namespace or None,
        "kind": occupancy.ref.kind.name,
        "scope": scope,
        "type": pool_type,
        "part_of": dig(pool, "metadata", "labels", TENANT),
        "paused": occupancy.is_paused,
        "terminating": is_terminating(pool),
        **_layout(occupancy),
        "holders": [_occupant(occupancy, occupant) for occupant in sorted(occupancy.occupants, key=_by_address)],
    }


def _layout(occupancy: Occupancy) -> dict[str, Any]:
    found = occupancy.layout
    if isinstance(found, BerthError):
        return {"error": found.msg, "prefix_length": None, "gateway": None, "ranges": [], "counts": None}
    return {
        "error": None,
        "prefix_length": found.prefix,
        "gateway": found.gateway,
        "ranges": [{"first": text(usable[0]), "last": text(usable[-1])} for usable in found.ranges],
        "counts": occupancy.counts,
    }


def _by_address(occupant: Occupant) -> tuple[Any, ...]:
    return occupant.slot.key() if occupant.slot else (), occupant.key


def _occupant(occupancy: Occupancy, occupant: Occupant) -> dict[str, Any]:
    """A pending address is on its way and was never reported, so it makes nobody a duplicate.

    That also holds for the new address of a rename, until the old one is gone.
    """
    is_pending = occupant.is_pending or occupancy.predecessor_of(occupant) is not None
    return {
        "name": occupant.key[1],
        "namespace": occupant.key[0],
        "address": occupant.address,
        "ip": occupant.ip if occupant.slot else None,
        "pending": is_pending,
        "duplicate": not is_pending and occupancy.confirmed_rival(occupant) is not None,
    }


def run(context: Context) -> Result:
    params = context.params
    pools = read_pools(
        context,
        namespace=params["namespace"] and names.dns_label(params["namespace"], "namespace"),
        name=params["name"] and names.dns_name(params["name"], "name"),
        scope=params["scope"],
    )
    if not params["holders"]:
        pools = [pool | {"holders": None} for pool in pools]
    return {"changed": False, "pools": pools}
