"""Why a whole tenant waits or fails, besides the reasons that all capabilities share."""

from __future__ import annotations

from enum import StrEnum


class TenantReason(StrEnum):
    CHANGES_PENDING = "ChangesPending"
    CLUSTER_EXISTS = "ClusterExists"
    INPUT_NOT_READY = "InputNotReady"
    KNOWN_AFTER_APPLY = "KnownAfterApply"
    MARK_MISSING = "MarkMissing"
    NAME_CHANGED = "NameChanged"
    NAME_IN_USE = "NameInUse"
    NAMESPACE_CHANGED = "NamespaceChanged"
    OBJECTS_REMAIN = "ObjectsRemain"
    PROTECTED = "Protected"
    RENAME_REFUSED = "RenameRefused"
    RENAME_UNFINISHED = "RenameUnfinished"
    STAGE_NOT_SELECTED = "StageNotSelected"
