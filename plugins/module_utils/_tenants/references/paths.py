"""Find what a reference names, or the nearest path that names something. Pure."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Mapping
from typing import Any

from ..sections import SECTIONS
from .nodes import Node, Role, Target
from .syntax import BadReference, Path, Reference, section_meant, written

Sections = Mapping[str, Mapping[str, Node]]
"""A tenant's nodes that a reference can name, by their section's key and their own."""

_OF_THE_RUN = ("status", "changed", "reason", "msg")
_MOST_LISTED = 12
_MOST_COMPARED = 2000
_BY_KEY = {section.key: section for section in SECTIONS}


def target_of(reference: Reference, sections: Sections) -> Target | None:
    """None if the tenant has no such section or item. The path within the item is checked later, on its sample."""
    key, rest = reference.path[0], reference.path[1:]
    nodes = sections.get(key)
    if not nodes:
        return None
    first = next(iter(nodes.values()))
    if not (first.section.by_name or first.role is Role.OUTPUT):
        return Target((first,), rest)
    if not rest:
        return Target(tuple(nodes.values()), is_section=True)
    name, rest = _split(rest, nodes)
    return Target((nodes[name],), rest) if name in nodes else None


def _split(path: Path, names: Collection[str]) -> tuple[str, Path]:
    """The longest of the names that the path starts with, as a name may have dots, and the rest of the path."""
    for length in range(len(path), 1, -1):
        if (name := ".".join(path[:length])) in names:
            return name, path[length:]
    return path[0], path[1:]


def within(value: Any, path: Path, *, any_index: bool = False) -> Any:
    """The part of the value at this path. Raises ``LookupError``. With ``any_index``, one entry stands for a list."""
    while path:
        if isinstance(value, Mapping):
            name, path = _split(path, value)
            value = value[name]
        elif isinstance(value, list) and path[0].isdecimal():
            value, path = value[0 if any_index and len(value) == 1 else int(path[0])], path[1:]
        else:
            raise LookupError
    return value


def unknown(reference: Reference, shape: Mapping[str, Any]) -> BadReference:
    """The error for a path that is not in ``shape``, which is a sample of all that the tenant's result will hold."""
    key, rest = section_meant(reference.path) or (reference.path[0], ())
    cause = ""
    if key not in shape:
        cause = f"The tenant has no {_BY_KEY[key].variable}. "
    likely = _section_with(key, rest, shape)
    if likely is None:
        return BadReference(reference.place, f"{reference} names nothing. {cause}Add that, or write $${{ for text.")
    nearest, choices = _nearest(shape[likely], rest)
    if reference.path[-1] in _OF_THE_RUN:
        cause += f"{reference.path[-1]} tells of one run, and is no value. "
    msg = f"{reference} names nothing. {cause}The nearest valid path is {written((likely, *nearest))}."
    return BadReference(reference.place, f"{msg} {choices}".rstrip())


def _section_with(key: str, rest: Path, shape: Mapping[str, Any]) -> str | None:
    """The section that is likely meant: this one, unless only another has the whole of the path."""
    for other in sorted(shape, key=lambda other: other != key):
        try:
            within(shape[other], rest, any_index=True)
        except LookupError:
            continue
        if rest or other == key:
            return other
    return key if key in shape else None


def _nearest(value: Any, path: Path) -> tuple[Path, str]:
    """The valid path that is most like this one, and a sentence on what there is where the two part."""
    nearest: list[str] = []
    choices = ""
    while path and isinstance(value, (Mapping, list)) and value:
        if isinstance(value, list):
            is_there = path[0].isdecimal() and (len(value) == 1 or int(path[0]) < len(value))
            name, path = path[0] if is_there else "0", path[1:]
            value = within(value, (name,), any_index=True)
        else:
            name, rest = _split(path, value)
            if name not in value:
                choices = choices or _choices(value)
                name, rest = _most_alike(path, value)
            value, path = value[name], rest
        nearest.append(name)
    return tuple(nearest), choices


def _most_alike(path: Path, value: Mapping[str, Any]) -> tuple[str, Path]:
    """The key that the path's first step is meant to be, or the one that it skips, and the rest of the path."""
    names = [str(name) for name in value][:_MOST_COMPARED]
    if close := difflib.get_close_matches(path[0], names, n=1):
        return close[0], path[1:]
    for name in names:
        if isinstance(value[name], Mapping) and path[0] in value[name]:
            return name, path
    return difflib.get_close_matches(path[0], names, n=1, cutoff=0)[0], path[1:]


def _choices(value: Mapping[str, Any]) -> str:
    names = [str(name)[:100] for name in list(value)[:_MOST_LISTED]]
    if len(value) < 2:
        return ""
    return f"There are: {', '.join(names)}{', ...' if len(value) > _MOST_LISTED else '.'}"
