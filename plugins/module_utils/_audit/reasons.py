"""Why the audit reports a finding, besides the reasons that all capabilities share."""

from __future__ import annotations

from enum import StrEnum


class AuditReason(StrEnum):
    DRIFT = "Drift"
    DUPLICATE_ACROSS = "DuplicateAcross"
    DUPLICATE_IN_NETBOX = "DuplicateInNetBox"
    DUPLICATE_IN_POOLS = "DuplicateInPools"
    NOT_REMOVED = "NotRemoved"
    TENANT_GONE = "TenantGone"
    UNLISTED = "Unlisted"
