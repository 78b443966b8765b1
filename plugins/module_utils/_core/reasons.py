"""The reasons that all capabilities share. Each adds its own in a ``reasons.py``; users' playbooks test for them."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum

PAGE = "docs/reference/reasons.md"


class Reason(StrEnum):
    ABSENT = "Absent"
    CLAIM_CHANGED = "ClaimChanged"
    CLUSTER_SCOPED = "ClusterScoped"
    CONFLICT = "Conflict"
    CONTENDED = "Contended"
    CONTROLLER_OWNS = "ControllerOwns"
    DUPLICATE = "Duplicate"
    EXPIRED = "Expired"
    EXPIRES_SOON = "ExpiresSoon"
    FORBIDDEN = "Forbidden"
    FULL = "Full"
    IN_USE = "InUse"
    INTERNAL_ERROR = "InternalError"
    INVALID_INPUT = "InvalidInput"
    KIND_NOT_INSTALLED = "KindNotInstalled"
    LOCK_TIMEOUT = "LockTimeout"
    LOGIN_FAILED = "LoginFailed"
    MALFORMED = "Malformed"
    MISSING_LIBRARY = "MissingLibrary"
    NAMESPACE_MISSING = "NamespaceMissing"
    NAMESPACE_TERMINATING = "NamespaceTerminating"
    NEARLY_FULL = "NearlyFull"
    NO_SERVER_TIME = "NoServerTime"
    NOT_CONFIGURED = "NotConfigured"
    NOT_ESTABLISHED = "NotEstablished"
    NOT_FOUND = "NotFound"
    NOT_INSTALLED = "NotInstalled"
    NOT_OWNED = "NotOwned"
    ORIGINAL_RUNNING = "OriginalRunning"
    PLAN_CHANGED = "PlanChanged"
    READY = "Ready"
    REJECTED = "Rejected"
    REPLY_TOO_LARGE = "ReplyTooLarge"
    REPLY_TOO_SLOW = "ReplyTooSlow"
    REPORT_NOT_WRITTEN = "ReportNotWritten"
    SECRET_MISSING = "SecretMissing"
    SERVER_ERROR = "ServerError"
    TERMINATING = "Terminating"
    THROTTLED = "Throttled"
    UNAUTHORIZED = "Unauthorized"
    UNREACHABLE = "Unreachable"
    UNSAFE_KUBECONFIG = "UnsafeKubeconfig"
    UNTRUSTED_SERVER = "UntrustedServer"
    WAIT_TIMEOUT = "WaitTimeout"
    WRONG_CLUSTER = "WrongCluster"
    WRONG_SERVER = "WrongServer"


def pointer(reasons: Iterable[str]) -> str:
    """A sentence that says where the manual explains these reasons, of which there is at least one.

    It names no absolute path: a shipped module runs from an archive, and must give the same result as a local one.
    """
    anchors = ", ".join(dict.fromkeys(f"#{reason.lower()}" for reason in reasons))
    return (
        f"Cause and next step: berth/infra/{PAGE}{anchors}, "
        "in the folder that `ansible-galaxy collection list berth.infra` shows."
    )
