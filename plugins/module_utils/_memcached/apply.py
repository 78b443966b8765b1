"""Send a set's writes.

Unlike the core's ``settle``, this reads the whole set again after a conflict, because a certificate
must be judged beside the CA of the same moment; and one instance's refusal stops no other.
"""

from __future__ import annotations

import time
from dataclasses import dataclass

from .._core import clock
from .._core.errors import BerthError, RequestFailed
from .._core.kinds import Obj, Ref, dig
from .._core.kube import Kube
from .._core.outcome import Change
from .._core.retry import back_off
from .._core.settle import send
from .._core.steps import Step
from .draft import Draft
from .kinds import CERTIFICATE, MEMCACHED
from .observe import View, observe
from .plan import plan
from .spec import Spec

_TRIES = 10


@dataclass(frozen=True)
class Applied:
    draft: Draft
    """The last plan, with the server's refusals among its problems. The key "" holds the whole set's."""
    live: dict[Ref, Obj | None]
    changes: list[Change]


def _check_installed(kube: Kube, spec: Spec) -> None:
    if spec.instances and spec.backend == "operator" and not kube.serves(MEMCACHED):
        raise BerthError("KindNotInstalled", "The cluster has no Memcached kind. Install infra-operator, or go native.")
    if spec.tls and spec.tls.issuer and not kube.serves(CERTIFICATE):
        raise BerthError("KindNotInstalled", "The cluster has no cert-manager. Install it, or name no issuer.")


def _send_all(kube: Kube, applied: Applied, *, may_retry: bool) -> tuple[Step, RequestFailed] | None:
    """Returns the step that calls for a new plan, if there was one."""
    refused: dict[str, BerthError] = {}
    for instance, step in applied.draft.writes:
        if instance in refused or "" in refused or (refused and not instance and step.verb == "delete"):
            continue
        try:
            applied.live[step.ref] = send(kube, step)
            applied.changes.append(step.change)
        except BerthError as error:
            if may_retry and isinstance(error, RequestFailed) and error.stale:
                return step, error
            refused[instance] = error
    applied.draft.problems |= refused
    return None


def apply(kube: Kube, spec: Spec, view: View) -> Applied:
    _check_installed(kube, view.spec)
    changes: list[Change] = []
    for attempt in range(_TRIES):
        applied = Applied(plan(view, clock.now()), dict(view.live), changes)
        if (stopped := _send_all(kube, applied, may_retry=attempt + 1 < _TRIES)) is None:
            break
        step, error = stopped
        time.sleep(back_off(attempt))
        try:
            (view,) = observe(kube, [spec])
        except BerthError as failure:
            applied.draft.problems[""] = failure
            break
        before, after = (dig(obj, "metadata", "resourceVersion") for obj in (step.seen, view.live.get(step.ref)))
        if error.uncertain and before != after:
            changes.append(step.change)
    return applied
