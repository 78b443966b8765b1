"""Who holds an address, for ``address_info``. Nothing is written."""

from __future__ import annotations

from .._core.errors import InvalidInput
from .._core.libraries import optional
from .._core.task.context import Context
from .._core.task.options import Options
from .._core.task.report import Result
from .._core.task.sources import CLUSTER, NETBOX, Sources
from .._pools.model import addresses
from . import netbox, pools, wording

with optional():
    from netaddr import IPAddress

OPTIONS: Options = {
    "address": {"type": "str", "required": True},
    "vrf": {"type": "str"},
    "sources": {"type": "list", "elements": "str", "choices": [NETBOX, CLUSTER]},
}


def parse(written: str) -> IPAddress:
    """The address alone. A length must be valid, and then plays no part."""
    written = written.strip()
    try:
        if "/" not in written:
            return addresses.parse_address(written)
        address, length = addresses.split_cidr(written)
        addresses.network(address, length)
    except ValueError as error:
        raise InvalidInput(f"address is not valid: {error}. Give one, such as 10.20.0.3 or 2001:db8::3/64.") from None
    return address


def run(context: Context) -> Result:
    params = context.params
    address = parse(params["address"])
    sources = Sources.of(context, params["sources"])
    vrf = params["vrf"] and params["vrf"].strip()
    records = netbox.read(context, address, vrf) if NETBOX in sources.read else []
    holders, around = pools.read(context, address) if CLUSTER in sources.read else ([], [])
    holding = [
        *holders,
        *(pool for pool in around if pool["state"] == pools.GATEWAY),
        *(record for record in records if record["holds"]),
    ]
    result: Result = {
        "changed": False,
        "address": addresses.text(address),
        "held": bool(holding),
        "tenants": sorted({each["part_of"] for each in holding if each["part_of"]}),
        "sources": list(sources.read),
        "netbox": records,
        "holders": holders,
        "pools": around,
    }
    result["lines"] = [*wording.lines(result, context.installation), *sources.left_out]
    if sources.left_out:
        result["warnings"] = [f"{sentence} Name the sources to silence this." for sentence in sources.left_out]
    return result
