"""Why a memcached set waits or fails, besides the reasons that all capabilities share."""

from __future__ import annotations

from enum import StrEnum


class MemcachedReason(StrEnum):
    CERTIFICATE_PENDING = "CertificatePending"
    DISABLED = "Disabled"
    ISSUER_MISSING = "IssuerMissing"
    NOT_READY = "NotReady"
    NO_POD_STARTED = "NoPodStarted"
    NO_WORKLOAD = "NoWorkload"
    OPERATOR_PENDING = "OperatorPending"
    PODS_STARTING = "PodsStarting"
    TOPOLOGY_MISSING = "TopologyMissing"
    RENEWAL_BLOCKED = "RenewalBlocked"
    UNREADABLE_MARK = "UnreadableMark"
    UNUSABLE_CA = "UnusableCA"
    UNUSABLE_SECRET = "UnusableSecret"
    VERSION_PENDING = "VersionPending"
