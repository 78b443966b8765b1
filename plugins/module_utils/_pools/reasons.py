"""Why a pool or its claim waits or fails, besides the reasons that all capabilities share."""

from __future__ import annotations

from enum import StrEnum


class PoolReason(StrEnum):
    ADDRESS_CONFLICT = "AddressConflict"
    ADDRESS_IN_USE = "AddressInUse"
    ADDRESS_INVALID = "AddressInvalid"
    ADDRESS_LEFT_OVER = "AddressLeftOver"
    ADDRESS_OUT_OF_RANGE = "AddressOutOfRange"
    ADOPTION_INCOMPLETE = "AdoptionIncomplete"
    CLAIM_PAUSED = "ClaimPaused"
    CLUSTER_NOT_FOUND = "ClusterNotFound"
    CLUSTER_PAUSED = "ClusterPaused"
    DUPLICATE_ADDRESS = "DuplicateAddress"
    FIELD_NOT_KEPT = "FieldNotKept"
    GRACE_PERIOD = "GracePeriod"
    IGNORED = "Ignored"
    POOL_CHANGED = "PoolChanged"
    POOL_EXHAUSTED = "PoolExhausted"
    POOL_IN_USE = "PoolInUse"
    POOL_INVALID = "PoolInvalid"
    POOL_NOT_FOUND = "PoolNotFound"
    POOL_PAUSED = "PoolPaused"
    POOL_TERMINATING = "PoolTerminating"
    PROVIDER_RUNNING = "ProviderRunning"
    RENAME_CONFLICT = "RenameConflict"
    RENAME_UNFINISHED = "RenameUnfinished"
    REQUEST_UNSUPPORTED = "RequestUnsupported"
    WEBHOOK_UNAVAILABLE = "WebhookUnavailable"
