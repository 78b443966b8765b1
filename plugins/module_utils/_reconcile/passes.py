"""Hand resources to their controller, and repeat until nothing changes."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from .._core.engine.isolation import isolated
from .._core.engine.outcome import Outcome
from .._core.errors import PAST_A_LIMIT, as_failure
from .._core.kube.kinds import Kind, Obj, Ref
from .._core.libraries import require
from .._core.task.context import Context
from .ledger import Ledger
from .metrics import Metrics
from .spec import Spec
from .survey import Target

_ROUNDS = 10


@dataclass(frozen=True)
class Run:
    context: Context
    spec: Spec
    ledger: Ledger
    metrics: Metrics

    def selected(self, kind: Kind) -> list[Obj]:
        kube, spec = self.context.kube, self.spec
        if spec.namespaces and kind.namespaced:
            found = kube.list_in(kind, spec.namespaces, selector=spec.selector)
        else:
            found = kube.list(kind, selector=spec.selector)
        return list({kind.ref_of(obj): obj for obj in found}.values())

    def serve(self, target: Target, resources: Sequence[Obj]) -> dict[Ref, Outcome]:
        """One pass, recorded. It starts with nothing cached, so it sees what other passes have done."""
        if not resources:
            return {}
        started = time.monotonic()
        outcomes = isolated(partial(self._control, target), resources, lambda obj: str(target.kind.ref_of(obj)))
        self.metrics.observe(target.kind.name, time.monotonic() - started, outcomes)
        served = dict(zip(map(target.kind.ref_of, resources), outcomes, strict=True))
        for ref, outcome in served.items():
            self.ledger.record(ref, outcome)
        return served

    def _control(self, target: Target, resources: Sequence[Obj]) -> Sequence[Outcome]:
        require(*target.controller.needs)
        return target.controller.serve(self.context.fresh(), target.kind, resources)


def is_stalled(outcome: Outcome) -> bool:
    """Whether another try is likely to cost a whole timeout, or all that a limit allows."""
    return "Unreachable" in outcome.reason or outcome.reason in PAST_A_LIMIT


def to_fixed_point(run: Run, targets: Sequence[Target]) -> None:
    """Kinds of one original controller give each other work. The others go side by side, and never wait."""
    families: dict[str, list[Target]] = defaultdict(list)
    for target in targets:
        families[target.controller.original].append(target)
    run.context.map(partial(_settle_family, run), list(families.values()))


def _settle_family(run: Run, targets: Sequence[Target]) -> None:
    latest: dict[Kind, dict[Ref, Outcome]] = {target.kind: {} for target in targets}
    rounds: list[set[Ref]] = []
    for _ in range(_ROUNDS):
        rounds.append({ref for target in targets for ref in _pass(run, target, latest[target.kind])})
        if run.context.check or not rounds[-1]:
            return
    for ref in sorted(set.intersection(*rounds[-3:])):
        run.ledger.warn(f"{ref} was changed again on every pass. Is another controller undoing Berth's work?")


def _pass(run: Run, target: Target, latest: dict[Ref, Outcome]) -> list[Ref]:
    """Serve a kind, keep ``latest`` up to date, and return the resources that needed a change."""
    try:
        found = {target.kind.ref_of(obj): obj for obj in run.selected(target.kind)}
    except Exception as error:
        run.ledger.listed(target.kind.name, None, as_failure(error))
        return []
    run.ledger.listed(target.kind.name, None, None)
    for ref in latest.keys() - found.keys():
        del latest[ref]
        run.ledger.forget(ref)
    served = run.serve(target, [obj for ref, obj in found.items() if not (ref in latest and is_stalled(latest[ref]))])
    latest |= served
    return [ref for ref, outcome in served.items() if outcome.changes]
