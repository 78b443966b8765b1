"""Read pools with their usable ranges, true counts and holders. Nothing is written."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from .._core.errors import BerthError
from .._core.kube import names
from .._core.kube.kinds import Obj, Ref, dig, is_terminating
from .._core.kube.ownership import TENANT
from .._core.task.context import Context
from .._core.task.options import Options
from .._core.task.report import Result
from . import kinds
from .cluster.client import Store
from .model import addresses, layout
from .model.layout import Layout
from .model.occupancy import Holder, Ledger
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
    scope = scope or ("namespace" if namespace else None)
    kube = context.kube
    pools = {
        kind.ref_of(pool): pool
        for (kind_scope, _), kind in kinds.POOL_KIND.items()
        if scope in (None, kind_scope)
        for pool in kube.list(kind, namespace, fields=name and f"metadata.name={name}")
    }
    holders: dict[Ref | None, list[Holder]] = defaultdict(list)
    if pools:
        for holder in map(Holder.of, kube.list(Store(context).address_kind, namespace if scope != "cluster" else None)):
            holders[holder.pool].append(holder)
    ledgers = [Ledger(ref, pools[ref], holders[ref]) for ref in sorted(pools, key=lambda r: (r.namespace, r.name))]
    overlaps = layout.overlaps({each.ref: each.layout for each in ledgers if isinstance(each.layout, Layout)})
    return [_pool(ledger, pools[ledger.ref]) | {"overlap": overlaps.get(ledger.ref)} for ledger in ledgers]


def _pool(ledger: Ledger, pool: Obj) -> dict[str, Any]:
    valid = ledger.layout if isinstance(ledger.layout, Layout) else None
    scope, type_ = kinds.SCOPE_AND_TYPE[ledger.ref.kind]
    return {
        "name": ledger.ref.name,
        "namespace": ledger.ref.namespace or None,
        "kind": ledger.ref.kind.name,
        "scope": scope,
        "type": type_,
        "part_of": dig(pool, "metadata", "labels", TENANT),
        "paused": ledger.paused,
        "terminating": is_terminating(pool),
        "error": ledger.layout.msg if isinstance(ledger.layout, BerthError) else None,
        "prefix_length": valid and valid.prefix,
        "gateway": valid and valid.gateway,
        "ranges": [{"first": addresses.text(a), "last": addresses.text(b)} for a, b in (valid.usable if valid else ())],
        "counts": valid and ledger.counts,
        "holders": [_holder(ledger, h) for h in sorted(ledger.holders, key=lambda h: (h.span or (), h.key))],
    }


def _holder(ledger: Ledger, holder: Holder) -> dict[str, Any]:
    """A pending holder is on its way and was never reported, so it makes nobody a duplicate."""
    values = holder.values
    return {
        "name": holder.key[1],
        "namespace": holder.key[0],
        "address": values["address"],
        "ip": values["ip"] if holder.span else None,
        "pending": holder.pending,
        "duplicate": not holder.pending and any(not rival.pending for rival in ledger.rivals.get(holder.key, ())),
    }


def run(context: Context) -> Result:
    params = context.params
    pools = read_pools(
        context,
        namespace=params["namespace"] and names.dns_label(params["namespace"], "namespace"),
        name=params["name"] and names.dns_name(params["name"], "name"),
        scope=params["scope"],
    )
    return {"changed": False, "pools": pools if params["holders"] else [pool | {"holders": None} for pool in pools]}
