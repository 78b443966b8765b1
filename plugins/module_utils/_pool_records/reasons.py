"""Why a pool's records cannot be kept, besides the reasons of pools and of NetBox claims."""

from __future__ import annotations

from enum import StrEnum


class RecordReason(StrEnum):
    RECORD_CONFLICT = "RecordConflict"
