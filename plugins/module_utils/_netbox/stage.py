"""What the NetBox package offers to the registry. This is the one place that lists the kinds of claim."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from .._core.engine.stage import Section, Stage
from .._core.netbox.connection import NETBOX_OPTIONS
from .._core.task.options import Params
from .api import ADDRESSES, PREFIXES, RANGES
from .discover.api import discoverer
from .explain import explain
from .model.kinds import ADDRESS, PREFIX, RANGE, RecordKind
from .operator.controllers import CONTROLLERS
from .operator.definitions import DEFINITIONS


def _ends(claim: Params) -> str | None:
    return f"{claim['start_address']} to {claim['end_address']}" if claim["start_address"] else None


_SECTIONS = {
    ADDRESS: Section(
        "netbox_addresses", ADDRESSES, "netbox_ip_claim", shows=lambda claim: claim["address"], entry="claim"
    ),
    PREFIX: Section(
        "netbox_prefixes",
        PREFIXES,
        "netbox_prefix_claim",
        shows=lambda claim: claim["prefix"],
        entry="claim",
        is_parent=True,
    ),
    RANGE: Section("netbox_ranges", RANGES, "netbox_ip_range_claim", shows=_ends, entry="claim"),
}
KINDS = tuple(_SECTIONS)
"""Every kind of record that can be claimed. The hash field covers these, and offboarding looks through them."""


def _completed(section: Section, kind: RecordKind) -> Section:
    planned = tuple(key for key in kind.returns if key != "id")
    return replace(section, netbox_kind=kind.name, explain=partial(explain, kind), planned=planned)


NETBOX = Stage(
    "netbox",
    sections=tuple(_completed(section, kind) for kind, section in _SECTIONS.items()),
    other_tags=("addresses",),
    connection_options=NETBOX_OPTIONS,
    definitions=DEFINITIONS,
    controllers=CONTROLLERS,
    discoverer=discoverer({kind: section.key for kind, section in _SECTIONS.items()}),
)
