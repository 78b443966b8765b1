"""Bind a claim to the value that a saved plan gives it. Pure.

Only the place is taken from the plan. Whether the claim may have it is decided later, against its parent.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._core import addresses
from .._core.errors import InvalidInput
from .._core.libraries import optional
from .model import storable
from .model.kinds import ADDRESS, PREFIX, RecordKind
from .model.records import GLOBAL
from .options import address_span, prefix_span
from .spec import Claim, Planned

with optional():
    from netaddr import IPRange


def as_planned(claim: Claim, values: Mapping[str, Any]) -> Claim:
    """The claim, which now gets the value in ``values`` or fails with ``PlanChanged``. A release stays as it is."""
    if claim.content is None:
        return claim
    try:
        planned = Planned(_span(claim.kind, values), _vrf(values), _text(values, "parent_prefix"))
    except InvalidInput:
        planned = Planned(None)
    return replace(claim, planned=planned)


def _span(kind: RecordKind, values: Mapping[str, Any]) -> IPRange | None:
    if kind is PREFIX:
        return _prefix(_text(values, "prefix"))
    if kind is ADDRESS:
        return _address(values, "address", "ip")
    start, end = _address(values, "start_address", "start_ip"), _address(values, "end_address", "end_ip")
    if start is None or end is None or start.version != end.version or start.first > end.first:
        return None
    return addresses.numbered(start.version, start.first, end.first)


def _prefix(text: str | None) -> IPRange | None:
    """One with host bits is not what its reviewer would take it for."""
    if text is None:
        return None
    span = prefix_span(text, "prefix")
    return span if address_span(text, "prefix")[0].first == span.first else None


def _address(values: Mapping[str, Any], *keys: str) -> IPRange | None:
    """The address that these keys give, with and without its mask, if they agree."""
    spans = {address_span(text, key)[0] for key in keys if (text := _text(values, key))}
    return spans.pop() if len(spans) == 1 else None


def _vrf(values: Mapping[str, Any]) -> str | None:
    if "vrf" not in values:
        return None
    return _text(values, "vrf") or GLOBAL


def _text(values: Mapping[str, Any], key: str) -> str | None:
    value = values.get(key)
    if value is None or (isinstance(value, str) and storable.is_name(value)):
        return value
    raise InvalidInput(f"{key} is no short text.")
