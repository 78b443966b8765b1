"""The one custom field that Berth needs in NetBox."""

from __future__ import annotations

import time

from .._core.engine.outcome import Change, Outcome
from .._core.errors import BerthError, RequestFailed, Waiting
from .._core.http.retry import back_off
from .._core.kube.kinds import dig
from .._core.netbox.client import NetBox, Refused, Row
from .._core.reasons import Reason
from .._core.task.context import Context
from .model.kinds import KINDS
from .reasons import NetBoxReason

_PATH = "extras/custom-fields"
_TRIES = 5


def _needed(name: str, stored: Row | None) -> Row:
    """The whole field, or what an existing one lacks. A loose filter works, so it is left as it is."""
    types = [kind.object_type for kind in KINDS]
    if stored is None:
        return {
            "name": name,
            "label": "Restoration hash",
            "description": "Ties the record to its claim in Berth or netbox-operator. Do not edit.",
            "type": "text",
            "object_types": types,
            "filter_logic": "exact",
            "is_cloneable": False,
        }
    if dig(stored, "type", "value") not in ("text", "longtext"):
        msg = f"NetBox's custom field {name} is not a text field. Remove it, or choose another hash_field."
        raise BerthError(NetBoxReason.HASH_FIELD_UNUSABLE, msg)
    if (status := dig(stored, "status", "value")) not in (None, "active"):
        raise Waiting(NetBoxReason.HASH_FIELD_PENDING, f"NetBox's custom field {name} is not active yet ({status}).")
    body: Row = {"filter_logic": "exact"} if dig(stored, "filter_logic", "value") == "disabled" else {}
    if not set(types) <= set(stored["object_types"]):
        body["object_types"] = sorted({*types, *stored["object_types"]})
    return body


def ensure_hash_field(context: Context) -> Outcome:
    """Create the field or complete it. A run that loses the race to create it finds the winner's."""
    changes: list[Change] = []
    netbox = context.shared(NetBox)
    try:
        for attempt in range(_TRIES):
            try:
                _ensure(netbox, changes, check=context.check)
                break
            except RequestFailed as error:
                if attempt == _TRIES - 1 or not (error.stale or error.reason == Reason.REJECTED):
                    raise
                time.sleep(back_off(attempt))
    except Exception as error:
        return Outcome.of(error).after(changes)
    return Outcome.ready().after(changes)


def _ensure(netbox: NetBox, changes: list[Change], *, check: bool) -> None:
    name = netbox.hash_field
    rows = netbox.list(_PATH, "id,name,type,status,object_types,filter_logic,created,last_updated", {"name": name})
    stored = next((row for row in rows if row["name"] == name), None)
    if not (body := _needed(name, stored)):
        return
    change = Change(f"NetBox custom field {name}", stored and {key: stored[key] for key in body}, body)
    try:
        if not check:
            netbox.patch(_PATH, stored, body) if stored else netbox.post(_PATH, body)
    except RequestFailed as error:
        if error.uncertain and not isinstance(error, Refused):
            changes[:] = [change]
        raise
    changes[:] = [change]
