"""The one custom field that Berth needs in NetBox."""

from __future__ import annotations

from dataclasses import dataclass

from .._core.engine.driver import drive
from .._core.engine.job import Budget, Job
from .._core.engine.outcome import Change, Outcome
from .._core.engine.plan import Plan, Write
from .._core.errors import BerthError, RequestFailed, Waiting
from .._core.kube.kinds import dig
from .._core.netbox.answers import Refused
from .._core.netbox.client import NetBox, Row
from .._core.reasons import Reason
from .._core.task.context import Context
from .reasons import NetBoxReason
from .stage import KINDS

_PATH = "extras/custom-fields"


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
    netbox = context.shared(NetBox)
    job = _FieldJob(f"custom field {netbox.hash_field}", netbox)
    drive(context, [job], lambda _: [(job, _plan(netbox.hash_field, _read(netbox)))])
    return job.result


def _read(netbox: NetBox) -> Row | None:
    name = netbox.hash_field
    rows = netbox.list(_PATH, "id,name,type,status,object_types,filter_logic,created,last_updated", {"name": name})
    return next((row for row in rows if row["name"] == name), None)


def _plan(name: str, stored: Row | None) -> Plan:
    if body := _needed(name, stored):
        yield _WriteField(name, stored, body)
    return Outcome.ready()


@dataclass(frozen=True)
class _WriteField:
    name: str
    stored: Row | None
    body: Row

    def send(self, netbox: NetBox) -> None:
        if self.stored:
            netbox.patch(_PATH, self.stored, self.body)
        else:
            netbox.post(_PATH, self.body)

    def predict(self, netbox: NetBox) -> None:
        return None

    def describe(self) -> Change:
        before = self.stored and {key: self.stored[key] for key in self.body}
        return Change(f"NetBox custom field {self.name}", before, self.body)


class _FieldJob(Job):
    """The loser of a race to create the field gets 400 from NetBox, or 500 if only its database noticed."""

    budget = Budget(setbacks=5, lost_replies=5)

    def starts_over(self, write: Write, error: RequestFailed) -> bool:
        return error.stale or error.reason == Reason.REJECTED

    @property
    def changes(self) -> list[Change]:
        return [sent.change for sent in self.sent if not isinstance(sent.doubt, Refused)][-1:]
