"""Install resource definitions where the cluster has none. Berth's own get newer labels; no other is touched."""

from __future__ import annotations

import time
from collections.abc import Sequence

from .._core.engine.outcome import Outcome
from .._core.errors import BerthError
from .._core.kube import writes
from .._core.kube.definitions import is_compact
from .._core.kube.kinds import CRD, Obj, Ref, dig, is_true
from .._core.kube.marks.ownership import INSTALLATION
from .._core.kube.settle import Live, settle
from .._core.reasons import Reason
from .._core.task.context import Context


def install(context: Context, definitions: Sequence[Obj]) -> list[Outcome]:
    """An outcome for each definition. A new one is ready once the cluster serves it."""
    present = {CRD.ref_of(obj): obj for obj in context.kube.list(CRD, metadata_only=True)}

    def one(definition: Obj) -> Outcome:
        ref = CRD.ref_of(definition)
        labels = definition["metadata"].get("labels", {})
        body = definition | {"metadata": {"labels": {**labels, INSTALLATION: context.installation}}}

        def report(live: Live) -> Outcome:
            exists = dig(live.get(ref), "metadata", "uid")  # One that is only predicted has no uid.
            if exists and ref not in present:
                _wait_until_served(context, ref)
            return Outcome.ready()

        def plan(live: Live) -> list[writes.KubeWrite]:
            stored = live.get(ref)
            return _relabel(ref, stored, labels) if stored else [writes.KubeWrite("create", ref, body=body)]

        stored = present.get(ref)
        if stored and _missing_labels(stored, labels):
            stored = context.kube.get(ref)  # The list left out its schema.
        return settle(context, str(ref), {ref: stored}, plan, report)

    return context.each(one, definitions)


def _wait_until_served(context: Context, ref: Ref) -> None:
    deadline = time.monotonic() + context.timeout
    while not is_true(context.kube.get(ref), "Established"):
        if time.monotonic() > deadline:
            raise BerthError(Reason.NOT_ESTABLISHED, f"{ref} is not served yet. Look at its conditions.")
        time.sleep(0.1)


def _missing_labels(stored: Obj, labels: Obj) -> Obj:
    """Those that a definition from an earlier release of Berth lacks."""
    have = stored["metadata"].get("labels") or {}
    if INSTALLATION not in have:
        return {}
    return {key: value for key, value in labels.items() if key not in have}


def _relabel(ref: Ref, stored: Obj, labels: Obj) -> list[writes.KubeWrite]:
    missing = _missing_labels(stored, labels)
    if not (missing and is_compact(stored)):
        return []
    return [writes.KubeWrite("patch", ref, stored, {"metadata": {"labels": missing}})]
