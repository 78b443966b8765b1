"""How an instance is doing, read from its StatefulSet or Memcached."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import BerthError
from ..._core.kube.kinds import Kind, Obj, dig, is_true
from ..._core.reasons import Reason
from .. import shapes
from ..kinds import MEMCACHED
from ..reasons import MemcachedReason
from .pods import server_of

_SEVERITIES = ("Error", "Warning", "Info")


class Health(NamedTuple):
    status: Status
    reason: StrEnum
    msg: str = ""
    ready_replicas: int = 0
    condition: Obj | None = None
    """The worst one that the operator reports."""

    @classmethod
    def of(cls, error: BerthError, ready_replicas: int = 0) -> Health:
        return cls(Outcome.of(error).status, error.reason, error.msg, ready_replicas)

    @property
    def rank(self) -> tuple[int, float]:
        """Lower is worse."""
        if self.status == Status.FAILED:
            return -1, 0
        if self.status == Status.WAITING:
            return _rank(self.condition or {"status": "False"})
        return 9, 0


def _rank(condition: Obj) -> tuple[int, float]:
    """False by severity, then Unknown; among equals the latest."""
    severity = condition.get("severity")
    if condition["status"] != "False":
        level = len(_SEVERITIES)
    elif severity in _SEVERITIES:
        level = _SEVERITIES.index(severity)
    else:
        level = _SEVERITIES.index("Info")
    return level, -_moved_at(condition)


def _moved_at(condition: Obj) -> float:
    try:
        return datetime.fromisoformat(condition["lastTransitionTime"]).timestamp()
    except (KeyError, TypeError, ValueError, OverflowError):
        return 0


def worst(conditions: Iterable[Obj]) -> Obj | None:
    """The worst condition that is not True. Ties go by type, so the answer is the same on every run."""
    unmet = [condition for condition in conditions if condition["status"] != "True"]
    return min(unmet, key=lambda condition: (_rank(condition), condition["type"]), default=None)


def _is_observed(workload: Obj) -> bool:
    generation = dig(workload, "status", "observedGeneration")
    return generation is not None and generation == workload["metadata"].get("generation")


def _of_memcached(workload: Obj, *, current: bool) -> Health:
    try:
        shapes.check(MEMCACHED.ref_of(workload), workload)
    except BerthError as error:
        return Health.of(error)
    ready = dig(workload, "status", "readyCount") or 0
    if current and is_true(workload, "Ready"):
        return Health(Status.READY, Reason.READY, "", ready)
    if condition := worst(dig(workload, "status", "conditions") or ()):
        msg = condition.get("message") or condition["type"]
        return Health(Status.WAITING, MemcachedReason.NOT_READY, msg, ready, condition)
    msg = "infra-operator has not yet acted on its Memcached."
    return Health(Status.WAITING, MemcachedReason.OPERATOR_PENDING, msg, ready)


def _of_stateful_set(workload: Obj, *, current: bool) -> Health:
    wanted = workload["spec"]["replicas"]
    pods = dig(workload, "status", "replicas") or 0
    ready = dig(workload, "status", "readyReplicas") or 0
    updated = dig(workload, "status", "updatedReplicas") or 0
    if current and pods == ready == updated == wanted:
        return Health(Status.READY, Reason.READY, "", ready)
    if not pods:
        return Health(Status.WAITING, MemcachedReason.NO_POD_STARTED, f"no pod has started yet ({wanted} wanted).")
    msg = f"{wanted} pods wanted, {pods} started, {ready} ready, {updated if current else 0} up to date."
    return Health(Status.WAITING, MemcachedReason.PODS_STARTING, msg, ready)


def health(kind: Kind, workload: Obj, *, just_changed: bool = False) -> Health:
    """``just_changed`` says that the workload has got a new spec, which its status cannot be about yet."""
    judge = _of_memcached if kind == MEMCACHED else _of_stateful_set
    return judge(workload, current=_is_observed(workload) and not just_changed)


def has_rolled(kind: Kind, workload: Obj) -> bool:
    """Whether no pod is left from an earlier template."""
    if kind == MEMCACHED:
        state = health(kind, workload)
        return state.status == Status.READY or not state.ready_replicas
    pods = dig(workload, "status", "replicas")
    if not pods:
        return True
    return _is_observed(workload) and dig(workload, "status", "updatedReplicas") == pods


def image_of(kind: Kind, workload: Obj) -> str:
    if kind == MEMCACHED:
        return str(dig(workload, "spec", "containerImage") or "")
    return str(server_of(workload).get("image", ""))
