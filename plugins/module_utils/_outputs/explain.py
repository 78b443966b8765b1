"""What the plan says of outputs that change. Pure."""

from __future__ import annotations

from .._core.engine.explanation import Action, Explanation, OptionChange, action_of
from .._core.engine.outcome import Outcome
from .._core.kube import explaining
from .._core.kube.kinds import Obj
from .._core.task.options import Params


def explain(outcome: Outcome, options: Params) -> Explanation:
    action, last = action_of(outcome, outcome.changes), outcome.changes[-1]
    if action == Action.ADD:
        values = _values(dict(last.after or {}))
        return Explanation(action, label=", ".join(f"{name}={value}" for name, value in sorted(values.items())))
    if action == Action.REMOVE:
        return Explanation(action, label=last.title)
    said: list[OptionChange | str] = []
    for change in outcome.changes:
        said += explaining.edited(change, _values, [("data",)])
    return Explanation.of(action, said)


def _values(config_map: Obj) -> Params:
    return config_map.get("data") or {}
