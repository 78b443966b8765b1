"""Why a NetBox claim waits or fails, besides the reasons that all capabilities share."""

from __future__ import annotations

from enum import StrEnum


class NetBoxReason(StrEnum):
    CHANGED = "Changed"
    CLAIM_NOT_READY = "ClaimNotReady"
    DUPLICATE_HASH = "DuplicateHash"
    DUPLICATE_VALUE = "DuplicateValue"
    EXHAUSTED = "Exhausted"
    HASH_COLLISION = "HashCollision"
    HASH_FIELD_PENDING = "HashFieldPending"
    HASH_FIELD_UNUSABLE = "HashFieldUnusable"
    INTERFACE_AMBIGUOUS = "InterfaceAmbiguous"
    INTERFACE_NOT_FOUND = "InterfaceNotFound"
    NETBOX_TOO_OLD = "NetBoxTooOld"
    PARENT_AMBIGUOUS = "ParentAmbiguous"
    PARENT_NOT_FOUND = "ParentNotFound"
    RECORD_CHANGED = "RecordChanged"
    RECORD_HIDDEN = "RecordHidden"
    SITE_AMBIGUOUS = "SiteAmbiguous"
    SITE_NOT_FOUND = "SiteNotFound"
    TAG_AMBIGUOUS = "TagAmbiguous"
    TAG_NOT_FOUND = "TagNotFound"
    TENANT_AMBIGUOUS = "TenantAmbiguous"
    TENANT_NOT_FOUND = "TenantNotFound"
    VALUE_TAKEN = "ValueTaken"
