"""netbox-operator's six kinds, and the names that it stores on them."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core.kube.kinds import Kind
from ..model.kinds import ADDRESS, PREFIX, RANGE, RecordKind

OPERATOR = "netbox-operator"
LEADER_LEASE = "9a39d07a.netbox.dev"
ALLOCATING = "berth.infra/allocating"
"""On a claim from before its record is written until its child exists, so that a deletion cannot strand the record."""
ADOPT = "berth.infra/adopt"
NO_PARENT = "Prefix restored from hash, cannot infer the parent prefix"  # The operator compares this text.
LARGEST_RANGE = 50


@dataclass(frozen=True)
class Family:
    """A kind of claim and its kind of child. The operator spells each one's name in three ways."""

    record: RecordKind
    claim: Kind
    child: Kind
    value_fields: tuple[str, ...]
    assigned: str
    """The type of the claim's condition that says that it has a child."""
    created_stem: str
    ready_stem: str
    reserved_stem: str
    truncated: str
    claim_finalizer: str | None = None

    @property
    def finalizer(self) -> str:
        return f"{self.child.name.lower()}.netbox.dev/finalizer"

    @property
    def annotation(self) -> str:
        return f"{self.child.name.lower()}.netbox.dev/managed-custom-fields"


def _kind(name: str, plural: str) -> Kind:
    return Kind("netbox.dev", "v1", plural, name)


FAMILIES = (
    Family(
        record=ADDRESS,
        claim=_kind("IpAddressClaim", "ipaddressclaims"),
        child=_kind("IpAddress", "ipaddresses"),
        value_fields=("ipAddress",),
        assigned="IPAssigned",
        created_stem="IPAddress",
        ready_stem="IPAddress",
        reserved_stem="Ip",
        truncated="IpDescriptionTruncated",
    ),
    Family(
        record=PREFIX,
        claim=_kind("PrefixClaim", "prefixclaims"),
        child=_kind("Prefix", "prefixes"),
        value_fields=("prefix",),
        assigned="PrefixAssigned",
        created_stem="Prefix",
        ready_stem="PrefixClaim",
        reserved_stem="Prefix",
        truncated="PrefixDescriptionTruncated",
    ),
    Family(
        record=RANGE,
        claim=_kind("IpRangeClaim", "iprangeclaims"),
        child=_kind("IpRange", "ipranges"),
        value_fields=("startAddress", "endAddress"),
        assigned="IPRangeAssigned",
        created_stem="IPRange",
        ready_stem="IPRange",
        reserved_stem="IPRange",
        truncated="IpRangeDescriptionTruncated",
        claim_finalizer="iprangeclaim.netbox.dev/finalizer",
    ),
)
