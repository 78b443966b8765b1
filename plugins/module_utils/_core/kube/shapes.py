"""Check the fields that Berth reads of an object which no server has validated. Pure.

A shape is a type, a pattern for text, ``[shape]`` for a list, ``{str: shape}`` for a map, or a
dictionary of the fields that matter. A field may be missing or null unless it is ``Required``.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import BerthError
from ..reasons import Reason


class Required(NamedTuple):
    shape: Any


CONDITIONS = [{"type": Required(str), "status": Required(str), "message": str}]


def check_shape(obj: object, shape: Any, what: object) -> None:
    """Raise ``Malformed`` for the first field that has another shape. The message quotes no value."""
    path = next(_mismatches(obj, shape, ""), None)
    if path is None:
        return
    field = path.removeprefix(".") or "content"
    raise BerthError(Reason.MALFORMED, f"{what} has a missing or invalid {field}. Correct it, or whatever wrote it.")


def _mismatches(value: Any, shape: Any, path: str) -> Iterator[str]:
    """The paths of the fields that have another shape. A map's keys are left out, as they are values too."""
    if not _has_type(value, shape):
        yield path
    elif isinstance(shape, list):
        for index, entry in enumerate(value):
            yield from _mismatches(entry, shape[0], f"{path}[{index}]")
    elif isinstance(shape, dict) and str in shape:
        for entry in value.values():
            yield from _mismatches(entry, shape[str], path)
    elif isinstance(shape, dict):
        for key, field in shape.items():
            if isinstance(field, Required):
                yield from _mismatches(value.get(key), field.shape, f"{path}.{key}")
            elif value.get(key) is not None:
                yield from _mismatches(value[key], field, f"{path}.{key}")


def _has_type(value: object, shape: Any) -> bool:
    if isinstance(shape, re.Pattern):
        return isinstance(value, str) and shape.fullmatch(value) is not None
    return isinstance(value, shape if isinstance(shape, type) else type(shape))
