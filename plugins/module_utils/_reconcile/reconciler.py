"""Hand resources to their controller, and note what became of them."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

from .._argocd.reasons import ArgoCDReason
from .._core.engine.isolation import isolated
from .._core.engine.outcome import Outcome
from .._core.errors import PAST_A_LIMIT
from .._core.kube.kinds import Kind, Obj, Ref
from .._core.libraries import require
from .._core.reasons import Reason
from .._core.task.context import Context
from .metrics import Metrics
from .selection import ServedKind
from .spec import Spec
from .tally import Tally

_SLOW_TO_RETRY = frozenset({Reason.UNREACHABLE, ArgoCDReason.TARGET_UNREACHABLE, *PAST_A_LIMIT})


def is_slow_to_retry(outcome: Outcome) -> bool:
    """Whether another try is likely to cost a whole timeout, or all that a limit allows."""
    return outcome.reason in _SLOW_TO_RETRY


@dataclass(frozen=True)
class Reconciler:
    context: Context
    spec: Spec
    tally: Tally
    metrics: Metrics

    def resources(self, kind: Kind) -> dict[Ref, Obj]:
        """List those that ``namespaces`` and ``label_selector`` leave."""
        kube, spec = self.context.kube, self.spec
        if spec.namespaces and kind.namespaced:
            found = kube.list_in(kind, spec.namespaces, selector=spec.selector)
        else:
            found = kube.list(kind, selector=spec.selector)
        return {kind.ref_of(obj): obj for obj in found}

    def serve(self, served: ServedKind, resources: Sequence[Obj]) -> dict[Ref, Outcome]:
        """Make one pass over these resources. It starts with nothing cached, so it sees what other passes have done."""
        if not resources:
            return {}
        controller, kind = served.controller, served.kind

        def control(batch: Sequence[Obj]) -> Sequence[Outcome]:
            require(*controller.needs)
            return controller.serve(self.context.fresh(), kind, batch)

        started = time.monotonic()
        outcomes = isolated(control, resources, lambda obj: str(kind.ref_of(obj)))
        self.metrics.observe(kind.name, time.monotonic() - started, outcomes)
        by_ref = dict(zip(map(kind.ref_of, resources), outcomes, strict=True))
        for ref, outcome in by_ref.items():
            self.tally.note(ref, outcome)
        return by_ref
