"""The addresses of unlisted items. They are read only if there are such items, in a few requests for all."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..._core.errors import as_failure
from ..._core.kube.kinds import Obj, dig
from ..._core.task.context import Context
from ..._netbox.model.records import Record
from ..._pools import kinds
from ..._pools.cluster.client import IpamClient
from ..._pools.model.occupant import Occupant
from ..sections import SECTIONS
from .model import Unlisted

POOLS, POOL_CLAIMS = (section for section in SECTIONS if section.key in ("pools", "pool_claims"))
_MOST_NAMED = 3


def of_record(record: Record) -> str:
    return " to ".join(str(record.row[name]) for name in record.kind.value_fields)


def added(context: Context, items: Sequence[Unlisted]) -> dict[Unlisted, Unlisted]:
    """Each item, with its value if it is a pool or a pool claim."""
    described = {item: item for item in items}
    of_pools = [item for item in items if item.section is POOLS]
    of_claims = [item for item in items if item.section is POOL_CLAIMS]
    if not (of_pools or of_claims):
        return described
    try:
        client = IpamClient(context)
        stored_pools = client.find(item.owned.removal.ref for item in of_pools)
        addresses = _addresses(client, {item.owned.namespace for item in of_claims})
    except Exception as error:
        return described | {item: replace(item, value_error=as_failure(error)) for item in (*of_pools, *of_claims)}
    for item in of_pools:
        described[item] = replace(item, value=_of_pool(stored_pools.get(item.owned.removal.ref)))
    for item in of_claims:
        if address := addresses.get(item.owned.removal.key):
            is_restored = kinds.is_annotated(address, kinds.RESTORED) and not dig(
                address, "metadata", "ownerReferences"
            )
            described[item] = replace(item, value=Occupant.of(address).address, is_restored=is_restored)
    return described


def _addresses(client: IpamClient, namespaces: Collection[str]) -> dict[kinds.Key, Obj]:
    """Berth's cluster role may list IPAddresses, but not get one."""
    found = client.listed(client.address_kind, namespaces) if namespaces else {}
    return {(ref.namespace, ref.name): obj for ref, obj in found.items()}


def _of_pool(pool: Obj | None) -> str:
    entries = dig(pool, "spec", "addresses") or dig(pool, "spec", "prefixes")
    if not isinstance(entries, list):
        return ""
    more = f" and {len(entries) - _MOST_NAMED} more" if len(entries) > _MOST_NAMED else ""
    return ", ".join(map(str, entries[:_MOST_NAMED])) + more
