"""Why a lookup fails or an item of it waits, besides the reasons that all capabilities share."""

from __future__ import annotations

from enum import StrEnum


class LookupReason(StrEnum):
    UNFINISHED = "Unfinished"
    UNKNOWN_TENANT = "UnknownTenant"
