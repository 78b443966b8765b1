"""Send a set's writes.

Unlike the core's ``settle``, this reads the whole set again after a conflict, because a certificate
must be judged beside the CA of the same moment; and one instance's refusal stops no other.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

from .._core import clock
from .._core.engine.outcome import Change, Outcome
from .._core.errors import BerthError, RequestFailed
from .._core.http.retry import back_off
from .._core.kube import takeover
from .._core.kube.client import Kube
from .._core.kube.kinds import Obj, Ref, dig
from .._core.kube.writes import KubeWrite
from .._core.reasons import Reason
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


def check_installed(kube: Kube, spec: Spec) -> None:
    if spec.instances and spec.backend == "operator" and not kube.serves(MEMCACHED):
        raise BerthError(
            Reason.KIND_NOT_INSTALLED, "The cluster has no Memcached kind. Install infra-operator, or go native."
        )
    if spec.tls and spec.tls.issuer and not kube.serves(CERTIFICATE):
        raise BerthError(Reason.KIND_NOT_INSTALLED, "The cluster has no cert-manager. Install it, or name no issuer.")


def _send_all(
    kube: Kube, applied: Applied, record: Callable[[KubeWrite], None], *, may_retry: bool
) -> tuple[KubeWrite, RequestFailed] | None:
    """Returns the step that calls for a new plan, if there was one."""
    refused: dict[str, BerthError] = {}
    for instance, step in applied.draft.writes:
        if instance in refused or "" in refused or (refused and not instance and step.verb == "delete"):
            continue
        try:
            applied.live[step.ref] = step.predict(kube) if kube.transport.read_only else step.send(kube)
            record(step)
        except BerthError as error:
            if may_retry and isinstance(error, RequestFailed) and error.stale:
                return step, error
            refused[instance] = error
    applied.draft.problems |= refused
    return None


def apply(kube: Kube, spec: Spec, view: View, finish: Callable[[Applied], Outcome]) -> Outcome:
    """What ``finish`` makes of the result. Whatever goes wrong, the outcome has the writes that were made."""
    changes: list[Change] = []
    warnings: list[str] = []
    try:
        outcome = finish(_apply(kube, spec, view, changes, warnings))
    except Exception as error:
        outcome = Outcome.of(error)
    return outcome.after(changes).warn(*warnings)


def _apply(kube: Kube, spec: Spec, view: View, changes: list[Change], warnings: list[str]) -> Applied:
    def record(step: KubeWrite) -> None:
        changes.append(step.describe())
        warnings.extend(takeover.losses_of(step, spec.owner))

    for attempt in range(_TRIES):
        applied = Applied(plan(view, clock.now()), dict(view.live))
        if (stopped := _send_all(kube, applied, record, may_retry=attempt + 1 < _TRIES)) is None:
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
            record(step)
    return applied
