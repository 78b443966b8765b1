"""The statuses of netbox-operator's resources. Types and reasons are the operator's; the messages are Berth's. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ..._core import clock
from ..._core.engine.controller import with_condition
from ..._core.kube.kinds import Obj, dig
from ..._core.libraries import optional
from ..model.kinds import ADDRESS, PREFIX, RANGE
from ..model.records import Record
from .kinds import LARGEST_RANGE, Family

with optional():
    from netaddr import IPRange

_RANGE_FIELDS = ("ipRange", "ipAddresses", "startAddress", "endAddress")
_VALUE_FIELDS = {
    ADDRESS: ("ipAddress", "ipAddressDotDecimal", "ipAddressName"),
    PREFIX: ("prefix", "prefixName"),
    RANGE: (*_RANGE_FIELDS, *(f"{field}DotDecimal" for field in _RANGE_FIELDS), "ipRangeName"),
}


class Condition(NamedTuple):
    type: str
    holds: bool
    reason: str
    message: str


class ResourceStatus(NamedTuple):
    fields: Obj
    conditions: Sequence[Condition]


def condition(obj: Obj | None, name: str) -> Obj:
    return next((entry for entry in dig(obj, "status", "conditions") or () if entry.get("type") == name), {})


def is_ready(obj: Obj | None) -> bool:
    """Whether the resource is ready as it is written now."""
    ready = condition(obj, "Ready")
    return ready.get("status") == "True" and ready.get("observedGeneration") == dig(obj, "metadata", "generation")


def merged(obj: Obj, conditions: Sequence[Condition], now: datetime) -> tuple[list[Obj], list[Condition]]:
    """The resource's conditions with these set, and those of them that are news. The operator's wording is no news."""
    result, news = list(dig(obj, "status", "conditions") or ()), []
    for new in conditions:
        old = condition(obj, new.type)
        entry = {"type": new.type, "status": str(new.holds), "reason": new.reason}
        entry |= {"observedGeneration": obj["metadata"].get("generation", 1)}
        differs = any(old.get(key) != value for key, value in entry.items())
        has_new_error = not new.holds and old.get("message") != new.message
        if differs or has_new_error:
            result = with_condition(result, entry | {"message": new.message}, now)
            news.append(new)
    return result, news


def reserved(family: Family, record: Record, url: str) -> ResourceStatus:
    fields: Obj = {"id": record.id, "url": f"{url}/{record.kind.path}/{record.id}"} if record.id else {}
    if updated := record.row.get("last_updated"):
        fields["lastUpdated"] = clock.stamp(datetime.fromisoformat(updated))
    message = f"NetBox holds the {record.kind.name}"
    return ResourceStatus(fields, [Condition("Ready", True, f"{family.reserved_stem}ReservedInNetbox", message)])


def not_done(family: Family, verb: str, error: str) -> ResourceStatus:
    """``verb`` is Reserve or Delete."""
    message = f"Could not {verb.lower()} the {family.record.name} in NetBox: {error}"
    return ResourceStatus({}, [Condition("Ready", False, f"FailedTo{verb}{family.reserved_stem}InNetbox", message)])


def deleting(family: Family) -> ResourceStatus:
    return ResourceStatus(
        {}, [Condition("Ready", False, "DeletionInProgress", f"The {family.record.name} is being released")]
    )


def _values(family: Family, child: Obj, span: IPRange) -> Obj:
    texts = [child["spec"][field] for field in family.value_fields]
    ips = [text.partition("/")[0] for text in texts]
    name = child["metadata"]["name"]
    if family.record is ADDRESS:
        values = [texts[0], ips[0], name]
    elif family.record is PREFIX:
        values = [texts[0], name]
    else:
        members = [str(address) for address in span]
        mask = texts[0].removeprefix(ips[0])
        values = ["-".join(texts), [ip + mask for ip in members], *texts, "-".join(ips), members, *ips, name]
    return dict(zip(_VALUE_FIELDS[family.record], values, strict=True))


def _assigned(family: Family) -> Condition:
    return Condition(family.assigned, True, f"{family.created_stem}CRCreated", f"The claim has its {family.child.name}")


def _not_ready(family: Family, error: str) -> Condition:
    message = f"The {family.child.name} is not ready: {error}"
    return Condition("Ready", False, f"{family.ready_stem}ResourceNotReady", message)


def served(family: Family, child: Obj, span: IPRange) -> ResourceStatus:
    if family.record is RANGE and span.size > LARGEST_RANGE:
        message = f"The IpRange has {span.size} addresses, and a claim lists at most {LARGEST_RANGE}"
        return ResourceStatus(
            {}, [_assigned(family), Condition("Ready", False, "IPRangeClaimStatusGenerationFailed", message)]
        )
    ready = Condition("Ready", True, f"{family.ready_stem}ResourceReady", f"The {family.child.name} is ready")
    return ResourceStatus(_values(family, child, span), [_assigned(family), ready])


def unserved(family: Family, error: str, *, has_child: bool) -> ResourceStatus:
    """A claim without a child holds nothing, so it stops showing its earlier value."""
    if has_child:
        return ResourceStatus({}, [_assigned(family), _not_ready(family, error)])
    message = f"The claim has no {family.child.name}: {error}"
    unassigned = Condition(family.assigned, False, f"{family.created_stem}CRNotCreated", message)
    return ResourceStatus(dict.fromkeys(_VALUE_FIELDS[family.record]), [unassigned, _not_ready(family, error)])


def with_parent(status: ResourceStatus, parent: str) -> ResourceStatus:
    selected = Condition("ParentPrefixSelected", True, "ParentPrefixSelected", f"Parent: {parent}")
    return ResourceStatus(status.fields | {"parentPrefix": parent}, [selected, *status.conditions])
