"""Carry out one item's plan on Kubernetes: the only place where a ``Step`` is sent."""

from __future__ import annotations

import time
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..engine import write_log
from ..engine.outcome import Change, Outcome
from ..errors import RequestFailed
from ..http.retry import back_off
from .client import Kube
from .kinds import Obj, Ref, dig
from .steps import Step

# Read it with ``.get(ref)``: an object that does not exist is missing or None.
Live = Mapping[Ref, Obj | None]
_TRIES = 8
_METHODS = {"create": "POST", "patch": "PATCH", "status": "PATCH", "delete": "DELETE"}


def send(kube: Kube, step: Step) -> Obj | None:
    """The object after the step. Check mode sends nothing and gives the prediction."""
    if kube.transport.read_only:
        return step.predicted
    body, seen = step.body or {}, step.seen or {}
    if step.verb == "create":
        return kube.create(step.ref, body)
    if step.verb == "delete":
        return kube.delete(step.ref, seen)
    return kube.patch(step.ref, seen, body, subresource="status" if step.verb == "status" else "")


def settle(
    kube: Kube, observed: Live, plan: Callable[[Live], Sequence[Step]], report: Callable[[Live], Outcome]
) -> Outcome:
    """Plan from what was observed, send the steps in order, and report on what is there afterwards.

    After a conflict or a lost reply the object is read again and the plan is made anew, so no write
    is repeated blindly. An error becomes the item's outcome, with the changes made until then.
    """
    fresh: dict[Ref, Obj | None] = {}
    live: Live = ChainMap(fresh, observed)  # type: ignore[arg-type]  # Only the first map is ever written.
    changes: list[Change] = []
    try:
        for attempt in range(_TRIES):
            error = _send_all(kube, plan(live), fresh, changes)
            if error is None:
                return report(live).after(changes)
            time.sleep(back_off(attempt))
        raise error or AssertionError
    except Exception as failure:
        return Outcome.of(failure).after(changes)


def amend(kube: Kube, ref: Ref, seen: Obj | None, plan: Callable[[Any], Sequence[Step]]) -> tuple[Obj | None, Outcome]:
    """``settle`` for one object. Returns it as it is afterwards, or ``seen`` if the outcome is not ready.

    If ``seen`` has gone or been replaced by a namesake, ``plan`` is not asked and the object counts as missing.
    """
    result = seen

    def same(live: Live) -> Obj | None:
        obj = live.get(ref)
        return obj if seen is None or dig(obj, "metadata", "uid") == seen["metadata"].get("uid") else None

    def keep(live: Live) -> Outcome:
        nonlocal result
        result = same(live)
        return Outcome.ready()

    outcome = settle(kube, {ref: seen}, lambda live: plan(same(live)) if seen is None or same(live) else [], keep)
    return result, outcome


def _send_all(
    kube: Kube, steps: Sequence[Step], fresh: dict[Ref, Obj | None], changes: list[Change]
) -> RequestFailed | None:
    """Returns the error that calls for a new plan, if there was one."""
    written: set[Ref] = set()
    for step in steps:
        if step.ref in written:  # The plan's earlier step on this object has moved its version.
            step = replace(step, seen=fresh[step.ref])
            if step.seen is None and step.verb != "create":
                continue
        try:
            fresh[step.ref] = send(kube, step)
        except RequestFailed as error:
            if not error.stale:
                if error.uncertain:  # The reply passed a limit, so the server is not asked what it did.
                    changes.append(step.change)
                raise
            fresh[step.ref] = now = kube.get(step.ref)
            if error.uncertain and _version(now) != _version(step.seen):
                changes.append(step.change)
                write_log.note(_METHODS[step.verb], str(step.ref), f"{step.ref.namespace}/{step.ref.name}")
            return error
        written.add(step.ref)
        changes.append(step.change)
    return None


def _version(obj: Obj | None) -> str | None:
    return obj["metadata"].get("resourceVersion") if obj else None
