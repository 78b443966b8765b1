"""The answer in sentences, from the result's own data. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._core.task.sources import CLUSTER, NETBOX
from .._netbox.model import marks
from .._tenants.plan.wording import printable
from . import netbox, pools

Entry = Mapping[str, Any]

_PLACES = {NETBOX: "NetBox", CLUSTER: "the pools"}
_POOL_STATES = {
    pools.FREE: "can hand it out",
    pools.GATEWAY: "has it as its gateway",
    pools.KEPT_BACK: "keeps it back",
    pools.INVALID: "lists it, but is not valid",
}
_HOLDER_STATES = {
    pools.LIVE: "",
    pools.PENDING: ", not yet confirmed",
    pools.RESTORED: ", restored from NetBox and waiting for its claim",
    pools.TERMINATING: ", being released",
}


def lines(result: Entry, installation: str) -> list[str]:
    """The verdict, then a line for each thing found. A server's text cannot forge a line."""
    found = [
        *(_holder(holder, installation) for holder in result["holders"]),
        *(_pool(pool, installation) for pool in result["pools"] if pool["state"] != pools.GIVEN),
        *(_record(record, installation) for record in result["netbox"]),
    ]
    return [printable(line) for line in (_verdict(result), *found, *_doubts(result))]


def _verdict(result: Entry) -> str:
    address, tenants = result["address"], result["tenants"]
    if not result["held"]:
        return f"Nobody holds {address} in {' or in '.join(_PLACES[source] for source in result['sources'])}."
    if not tenants:
        return f"{address} is held, but by no tenant of Berth's."
    if len(tenants) > 1:
        return f"{address} is held by the tenants {_joined(tenants)}."
    holding = [record for record in result["netbox"] if record["holds"]]
    is_released = all(record["state"] in (marks.HELD, marks.RELEASED) for record in holding)
    if holding and is_released and not result["holders"]:
        return f"{address} was released by tenant {tenants[0]}, and is kept out of use."
    return f"{address} is held by tenant {tenants[0]}."


def _doubts(result: Entry) -> Iterator[str]:
    """Two holders are no fault where they are in separate networks, which a pool does not say."""
    confirmed = [holder for holder in result["holders"] if holder["state"] != pools.PENDING]
    given = [holder for holder in confirmed if not holder["previous_name"]]  # A renamed pair is one holder.
    if len(given) > 1:
        yield f"Note: {len(given)} IPAddresses have it. In one network, only one can use it."


def _joined(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}"


def _of(entry: Entry, installation: str) -> str:
    """Whose it is. The installation is named only if it is another."""
    tenant = f" of tenant {entry['part_of']}" if entry["part_of"] else ""
    is_foreign = entry["installation"] not in (None, installation)
    return f"{tenant} in installation {entry['installation']}" if is_foreign else tenant


def _name(entry: Entry) -> str:
    return "/".join(filter(None, (entry["namespace"], entry["name"])))


def _holder(holder: Entry, installation: str) -> str:
    cluster = f", for the Cluster {holder['cluster']}" if holder["cluster"] else ""
    rename = f", the new name of {holder['previous_name']}" if holder["previous_name"] else ""
    taker = f"{_name(holder)}{_of(holder, installation)}{cluster}{rename}{_HOLDER_STATES[holder['state']]}"
    return f"Pool {holder['pool']} gave {holder['address']} to {taker}."


def _pool(pool: Entry, installation: str) -> str:
    return f"Pool {_name(pool)}{_of(pool, installation)} {_POOL_STATES[pool['state']]}."


def _record(record: Entry, installation: str) -> str:
    vrf = f" in VRF {record['vrf']}" if record["vrf"] else ""
    details = {"NetBox tenant": record["tenant"], "DNS name": record["dns_name"], "interface": record["interface"]}
    if record["owner"] == netbox.OTHER:
        details |= {"status": record["status"], "description": record["description"]}
    said = [_owner(record, installation), *(f"{label} {value}" for label, value in details.items() if value)]
    return f"NetBox {record['kind']} {record['value']}{vrf} (id {record['id']}): {'; '.join(said)}."


def _owner(record: Entry, installation: str) -> str:
    name, whose = _name(record), _of(record, installation)
    if record["owner"] == netbox.OTHER:
        return "not made by Berth" if record["holds"] else "contains it"
    if record["owner"] == netbox.POOL:
        taker = f"given to {name} by" if name else "the gateway of"
        return f"{taker} pool {record['pool']}{whose}"
    claim = f"claim {name}{whose}" if name else "a claim"
    if record["owner"] == netbox.OPERATOR:
        return f"{claim}, made by netbox-operator"
    if record["state"] == marks.HELD:
        return f"released by {claim}, on hold until {record['held_until'] or 'someone deletes it'}"
    if record["state"] == marks.RELEASED:
        return f"released by {claim}, and preserved"
    return f"{claim}, not yet confirmed" if record["state"] == marks.UNCONFIRMED else claim
