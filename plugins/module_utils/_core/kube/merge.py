"""Compare what Berth wants with what a server holds, and express the difference as a JSON merge patch.

Fields that the server or other people add are no difference. To notice a field that Berth set
and no longer wants, each object carries the *shape* of what was last wanted: its keys, no values.
"""

from __future__ import annotations

import hashlib
import json
from typing import Any

from .kinds import Obj

# The fields of a workload that Kubernetes stores even when they are false, zero or empty, because leaving one out
# means something else. Most others it drops, as do the webhooks of custom resources.
_KEPT_WHEN_EMPTY = frozenset(
    {
        "allowPrivilegeEscalation",
        "automountServiceAccountToken",
        "defaultMode",
        "emptyDir",
        "enableServiceLinks",
        "fsGroup",
        "hostUsers",
        "labelSelector",
        "maxUnavailable",
        "minAvailable",
        "namespaceSelector",
        "privileged",
        "readOnlyRootFilesystem",
        "replicas",
        "revisionHistoryLimit",
        "runAsGroup",
        "runAsNonRoot",
        "runAsUser",
        "terminationGracePeriodSeconds",
        "tolerationSeconds",
    }
)


def shape(value: Any) -> Any:
    """The keys of a value. A list is replaced whole, so a digest of its shape is enough."""
    if isinstance(value, dict):
        return {key: shape(entry) for key, entry in value.items() if entry is not None}
    if isinstance(value, list):
        return hashlib.sha256(compact([shape(entry) for entry in value]).encode()).hexdigest()[:8]
    return 0


def compact(value: Any) -> str:
    """JSON that is the same text for the same value."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def covers(live: Any, wanted: Any) -> bool:
    """Whether ``live`` has all that is wanted. Servers leave out most empty collections, zeros and falses."""
    if isinstance(wanted, dict):
        fields = {} if live is None else live
        return isinstance(fields, dict) and all(_has(fields, key, entry) for key, entry in wanted.items())
    if isinstance(wanted, list):
        entries = [] if live is None else live
        if not isinstance(entries, list) or len(entries) != len(wanted):
            return False
        return all(map(covers, entries, wanted))
    if live is None:
        return wanted in (None, 0)  # False equals 0.
    return bool(live == wanted)


def _has(live: Obj, key: str, wanted: Any) -> bool:
    if key in _KEPT_WHEN_EMPTY and live.get(key) is None:
        return wanted is None
    return covers(live.get(key), wanted)


def difference(live: Obj, wanted: Obj, last_shape: Any = None) -> Obj:
    """The merge patch that leads to ``wanted``, where None means that a field must not be there."""
    last = last_shape if isinstance(last_shape, dict) else {}
    patch: Obj = {}
    for key, want in wanted.items():
        have = live.get(key)
        if have == want and not last:
            continue
        if isinstance(want, dict) and isinstance(have, dict):
            if inner := difference(have, want, last.get(key)):
                patch[key] = inner
        elif not _has(live, key, want) or _is_reshaped_list(key, want, last):
            patch[key] = without_nulls(want)
    for key in last.keys() - wanted.keys():
        if live.get(key) is not None:
            patch |= _dropped(key, live[key], last[key])
    return patch


def _is_reshaped_list(key: str, wanted: Any, last: Obj) -> bool:
    """Whether a list's entries have other keys than last time. The stored list may then have one that must go."""
    return isinstance(wanted, list) and key in last and last[key] != shape(wanted)


def _dropped(key: str, have: Any, last: Any) -> Obj:
    """The patch that removes a field which is no longer wanted, but not what others have put inside it."""
    if not (isinstance(have, dict) and isinstance(last, dict)):
        return {key: None}
    inner = difference(have, {}, last)
    if not merged(have, inner):
        return {key: None}
    return {key: inner} if inner else {}


def merged(live: Any, patch: Any) -> Any:
    """What the server makes of a merge patch (RFC 7386)."""
    if not isinstance(patch, dict):
        return patch
    result = dict(live) if isinstance(live, dict) else {}
    for key, entry in patch.items():
        if entry is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), entry)
    return result


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(entry) for key, entry in value.items() if entry is not None}
    if isinstance(value, list):
        return [without_nulls(entry) for entry in value]
    return value
