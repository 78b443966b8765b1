"""A run without ``duration``: pass over every kind, and repeat until nothing changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from .._core.engine.outcome import Outcome
from .._core.errors import as_failure
from .._core.kube.kinds import Kind, Ref
from .reconciler import Reconciler, is_slow_to_retry
from .selection import ServedKind

_MOST_PASSES = 10


def to_fixed_point(reconciler: Reconciler, kinds: Sequence[ServedKind]) -> None:
    """Kinds of one original controller take turns, as they give each other work. The others go side by side."""
    by_original: dict[str, list[ServedKind]] = defaultdict(list)
    for served in kinds:
        by_original[served.controller.original].append(served)
    reconciler.context.map(partial(_until_unchanged, reconciler), list(by_original.values()))


def _until_unchanged(reconciler: Reconciler, kinds: Sequence[ServedKind]) -> None:
    latest: dict[Kind, dict[Ref, Outcome]] = defaultdict(dict)
    history: list[set[Ref]] = []
    for _ in range(_MOST_PASSES):
        changed: set[Ref] = set()
        for served in kinds:
            changed |= _pass(reconciler, served, latest[served.kind])
        if not changed or reconciler.context.check:  # In check mode a second pass would find the same.
            return
        history.append(changed)
    for ref in sorted(set.intersection(*history[-3:])):
        reconciler.tally.warn(f"{ref} was changed again on every pass. Is another controller undoing Berth's work?")


def _pass(reconciler: Reconciler, served: ServedKind, latest: dict[Ref, Outcome]) -> set[Ref]:
    """Serve a kind, keep ``latest`` up to date, and return the resources that needed a change."""
    tally = reconciler.tally
    try:
        found = reconciler.resources(served.kind)
    except Exception as error:
        tally.note_list(served.kind.name, None, as_failure(error))
        return set()
    tally.note_list(served.kind.name, None, None)
    for gone in latest.keys() - found.keys():
        del latest[gone]
        tally.forget(gone)
    given_up = {ref for ref, outcome in latest.items() if is_slow_to_retry(outcome)}
    outcomes = reconciler.serve(served, [obj for ref, obj in found.items() if ref not in given_up])
    latest |= outcomes
    return {ref for ref, outcome in outcomes.items() if outcome.changes}
