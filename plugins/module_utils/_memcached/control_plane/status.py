"""The two fields of an OpenStackControlPlane's status that are about memcached: a condition and the image. Pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from datetime import datetime

from ..._core import clock
from ..._core.engine.outcome import Outcome, Status
from ..._core.kube import writes
from ..._core.kube.kinds import Obj, dig
from ..._core.kube.writes import KubeWrite
from .. import shapes
from ..kinds import CONTROL_PLANE, IMAGE_KEY, WHOLE_SET
from ..report import troubled
from ..workloads.health import Health

CONDITION = "OpenStackControlPlaneMemcachedReady"
_SUBJECT = "OpenStackControlPlane Memcached"


def plan_status(
    plane: Obj, outcome: Outcome, condition: Obj | None, image: str | None, now: datetime
) -> list[KubeWrite]:
    """The write that sets both fields; None removes one. The image is set only once every instance runs it."""
    ref = CONTROL_PLANE.ref_of(plane)
    shapes.check_status(ref, plane)
    fields: Obj = {}
    stored = dig(plane, "status", "conditions") or []
    conditions = _with_condition(stored, condition, now)
    if conditions != stored:
        fields["conditions"] = conditions
    is_finished = outcome.status in (Status.READY, Status.ABSENT)
    if is_finished and image != dig(plane, "status", "containerImages", IMAGE_KEY):
        fields["containerImages"] = {IMAGE_KEY: image}
    return writes.set_status(ref, plane, fields)


def condition_of(states: Mapping[str, Health], wanted: Collection[str] = ()) -> Obj:
    """The set's condition, in the original's words, misspelling included."""
    unready = troubled(states)
    if not unready:
        return {"status": "True", "reason": "Ready", "message": f"{_SUBJECT} completed"}
    failures = [_failure(name, state, wanted) for name, state in unready if state.status == Status.FAILED]
    if failures:
        message = f"{_SUBJECT} error occured {','.join(failures)}"
        return {"status": "False", "reason": "Error", "severity": "Warning", "message": message}
    for _, state in unready:
        if worst := state.condition:
            taken = {key: worst[key] for key in ("status", "reason", "severity") if worst.get(key)}
            return taken | {"message": f"Memcached: {worst.get('message', '')}"}
    return {"status": "False", "reason": "Requested", "severity": "Info", "message": f"{_SUBJECT} in progress"}


def _failure(name: str, state: Health, wanted: Collection[str]) -> str:
    if name == WHOLE_SET:
        return state.msg
    if name in wanted:
        return f"{name}({state.msg})"
    return f"{name}(deleted)({state.msg})"


def _with_condition(stored: list[Obj], condition: Obj | None, now: datetime) -> list[Obj]:
    """The conditions in the original's order: Ready first, the rest by type. Our time moves with any field."""
    others = [other for other in stored if other["type"] != CONDITION]
    if condition is None:
        return others
    ours = {"type": CONDITION} | condition
    for old in stored:
        if old == ours | {"lastTransitionTime": old.get("lastTransitionTime")}:
            return stored
    ours["lastTransitionTime"] = clock.stamp(now)
    return sorted([*others, ours], key=lambda each: (each["type"] != "Ready", each["type"]))
