"""A pod's tolerations, written as in a manifest and checked as the API server would."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..._core.errors import InvalidInput
from ..._core.kube import names
from ..._core.kube.kinds import Obj
from ..._core.task.options import Options, as_dict, validate

_OPTIONS: Options = {
    "key": {"type": "str"},
    "operator": {"type": "str", "choices": ["Equal", "Exists"]},
    "value": {"type": "raw"},
    "effect": {"type": "str", "choices": ["NoSchedule", "PreferNoSchedule", "NoExecute"]},
    "tolerationSeconds": {"type": "int"},
}


def parse(entries: Iterable[Any], field: str) -> tuple[Obj, ...]:
    return tuple(_toleration(entry, f"{field}[{index}]") for index, entry in enumerate(entries))


def _toleration(raw: Any, field: str) -> Obj:
    params = validate(_OPTIONS, as_dict(raw, field), f"{field}.")
    given = {name: value for name, value in params.items() if value is not None}
    matches_any_value = given.get("operator") == "Exists"
    if matches_any_value and "value" in given:
        raise InvalidInput(f"{field} has a value, which the operator Exists ignores. Leave one of them out.")
    if not (matches_any_value or "key" in given):
        raise InvalidInput(f"{field} has no key. Name the taint's, or set operator: Exists to tolerate every taint.")
    if "tolerationSeconds" in given and given.get("effect") != "NoExecute":
        raise InvalidInput(f"{field}.tolerationSeconds needs effect: NoExecute.")
    if "key" in given:
        ((key, value),) = names.label_map({given["key"]: given.get("value", "")}, field).items()
        given |= {"key": key, "value": value} if value else {"key": key}
    return given
