"""What the NetBox package offers to the registry."""

from __future__ import annotations

from .._core.engine.stage import Section, Stage
from .._core.netbox.connection import NETBOX_OPTIONS
from .._core.task.options import Params
from .api import ADDRESSES, PREFIXES, RANGES
from .model.kinds import ADDRESS, PREFIX, RANGE
from .operator.controllers import CONTROLLERS
from .operator.definitions import DEFINITIONS


def _ends(claim: Params) -> str | None:
    return f"{claim['start_address']} to {claim['end_address']}" if claim["start_address"] else None


NETBOX = Stage(
    "netbox",
    sections=(
        Section(
            "netbox_addresses",
            ADDRESSES,
            "netbox_ip_claim",
            shows=lambda claim: claim["address"],
            entry="claim",
            netbox_kind=ADDRESS.name,
        ),
        Section(
            "netbox_prefixes",
            PREFIXES,
            "netbox_prefix_claim",
            shows=lambda claim: claim["prefix"],
            entry="claim",
            netbox_kind=PREFIX.name,
            is_parent=True,
        ),
        Section("netbox_ranges", RANGES, "netbox_ip_range_claim", shows=_ends, entry="claim", netbox_kind=RANGE.name),
    ),
    other_tags=("addresses",),
    connection_options=NETBOX_OPTIONS,
    definitions=DEFINITIONS,
    controllers=CONTROLLERS,
)
