"""NetBox's addresses, ranges and prefixes that contain one address, whoever made them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._core import clock
from .._core.errors import InvalidInput
from .._core.kube.kinds import dig
from .._core.libraries import optional
from .._core.netbox.client import NetBox
from .._core.task.context import Context
from .._core.task.redaction import quoted
from .._netbox.model import content, marks
from .._netbox.model.kinds import ADDRESS, PREFIX, RANGE, RecordKind
from .._netbox.model.records import GLOBAL, Record, RecordFinder
from .._pool_records.model.record import mark_of, name_of
from .._pools.model.addresses import WIDTH, text

with optional():
    from netaddr import IPAddress

CLAIM, OPERATOR, POOL, OTHER = "claim", "netbox-operator", "pool", "other"
_KINDS = (ADDRESS, RANGE, PREFIX)


def read(context: Context, address: IPAddress, vrf: str | None) -> list[dict[str, Any]]:
    """The records as ``address_info`` returns them: by VRF, and the narrowest first."""

    def of_kind(kind: RecordKind) -> list[Record]:
        found = _candidates(RecordFinder(context, kind), address)
        return [record for record in found if address in record.span and record.in_vrf(vrf)]

    if vrf:
        _check_vrf(context, vrf)
    records = [record for part in context.map(of_kind, _KINDS) for record in part]
    records.sort(key=lambda record: (record.vrf or "", record.vrf_id or 0, record.span.size, _KINDS.index(record.kind)))
    return [described(record) for record in records]


def _candidates(finder: RecordFinder, address: IPAddress) -> Iterable[Record]:
    if finder.kind is ADDRESS:
        return finder.where({"address": text(address)})
    if finder.kind is PREFIX:
        return finder.where({"contains": f"{text(address)}/{WIDTH[address.version]}"})
    # NetBox's own search of ranges compares masks too, and so misses a range that is written with its subnet's.
    ends = finder.where({"family": address.version}, "id,start_address,end_address")
    return finder.by_id([record.id for record in ends if address in record.span]).values()


def _check_vrf(context: Context, vrf: str) -> None:
    """In a mistyped VRF, nobody would hold any address."""
    if vrf.lower() == GLOBAL:
        return
    netbox = context.shared(NetBox)
    if not any(row[key] == vrf for key in ("name", "rd") for row in netbox.list("ipam/vrfs", "id,name,rd", {key: vrf})):
        raise InvalidInput(f"vrf: NetBox has no VRF {quoted(vrf)}. Give a name, a route distinguisher or global.")


def described(record: Record) -> dict[str, Any]:
    row, view = record.row, content.view(record.row)
    owner = _owner(record)
    interface = view["interface"]
    is_taken = record.kind is ADDRESS or bool(row.get("mark_populated", record.kind is RANGE))
    return {
        "kind": record.kind.name,
        "id": record.id,
        "value": "-".join(row[name] for name in record.kind.value_fields),
        "vrf": record.vrf,
        "holds": is_taken or owner["owner"] != OTHER,
        "status": dig(row, "status", "value"),
        "tenant": view["tenant"],
        "description": row["description"],
        "dns_name": row.get("dns_name") or None,
        "interface": str(interface) if interface else None,
        **dict.fromkeys(("namespace", "name", "pool", "part_of", "installation", "state", "held_until")),
        **owner,
    }


def _owner(record: Record) -> dict[str, Any]:
    """Whose the record is, by what is stored on it."""
    namespace, _, name = (record.claim or "").partition("/")
    claim = {"namespace": namespace or None, "name": name or None, "state": record.state}
    if record.hash and (mark := record.mark):
        until = clock.stamp(mark.until) if mark.until else None
        return {"owner": CLAIM, **claim, "part_of": mark.tenant, "installation": mark.installation, "held_until": until}
    if record.hash:  # Berth's own description shows that someone has wiped the comments.
        return {"owner": CLAIM if marks.described_by_berth(record.row["description"]) else OPERATOR, **claim}
    if record.kind is ADDRESS and (recorded := mark_of(record.row)):
        holder = recorded.holder
        return {
            "owner": POOL,
            "pool": name_of(recorded.pool),
            "namespace": holder and holder.key[0],
            "name": holder and holder.key[1],
            "part_of": (holder and holder.tenant) or recorded.tenant,
            "installation": recorded.installation,
        }
    return {"owner": OTHER}
