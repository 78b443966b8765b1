"""Kubernetes Events, which ``kubectl describe`` shows under a resource."""

from __future__ import annotations

import time
from contextlib import suppress

from .. import clock
from ..errors import BerthError
from ..task.context import Context
from .kinds import EVENT, Kind, Obj, rule

RULE = rule(EVENT, "create")
_LONGEST_MESSAGE = 1024


def emit(context: Context, kind: Kind, obj: Obj, reason: str, message: str, *, warning: bool = False) -> None:
    """Record an Event, unless this is check mode. One that cannot be written is dropped: it is only a notice.

    Call it after a write that succeeded, so that an unchanged resource gets no new Event.
    """
    if context.check:
        return
    metadata, now = obj["metadata"], clock.stamp(clock.now())
    identity = {key: metadata[key] for key in ("name", "namespace", "uid", "resourceVersion") if metadata.get(key)}
    event = {
        "involvedObject": {"apiVersion": kind.api_version, "kind": kind.name, **identity},
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": context.secrets.scrub(message)[:_LONGEST_MESSAGE],
        "source": {"component": "berth"},
        "reportingComponent": "berth",
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    name = f"{metadata['name'][:230].rstrip('.-')}.{time.time_ns():x}"
    with suppress(BerthError):
        context.kube.create(EVENT.ref(metadata.get("namespace") or "default", name), event)
