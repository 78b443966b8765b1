"""Why a cluster registration waits or fails, besides the reasons that all capabilities share."""

from __future__ import annotations

from enum import StrEnum


class ArgoCDReason(StrEnum):
    ARGOCD_CANNOT_CONNECT = "ArgoCDCannotConnect"
    KEY_MISSING = "KeyMissing"
    NAME_TAKEN = "NameTaken"
    RENEWAL_BLOCKED = "RenewalBlocked"
    SCOPE_DIFFERS = "ScopeDiffers"
    TARGET_OVER_LIMIT = "TargetOverLimit"
    TARGET_UNREACHABLE = "TargetUnreachable"
    TOKEN_REJECTED = "TokenRejected"
