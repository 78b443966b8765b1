"""Find the ``${...}`` references in an item's options, and put values in their place. Pure.

Options are read once, into a tree whose leaves may be a ``Template``. What is put in is never read again, so text
from a server cannot become a reference.
"""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..._core.errors import InvalidInput
from ..._core.limits import MAX_VALUES, MIB
from ..._core.task.options import Options, Params, as_dict, as_list, given
from ..sections import SECTIONS

MAX_REFERENCES = 5000
MAX_EXPANSION = MIB
SECTION_KEYS = tuple(section.key for section in SECTIONS)

_WORD = r"[\w-]{1,253}"
_STEP = re.compile(rf"""\.?({_WORD})|\[([0-9]{{1,9}})\]|\["([^"]{{1,253}})"\]|\['([^']{{1,253}})'\]""", re.ASCII)
_PATH = rf"""{_WORD}(?:\.{_WORD}|\[[0-9]{{1,9}}\]|\["[^"]{{1,253}}"\]|\['[^']{{1,253}}'\]){{0,20}}"""
_ESCAPE = "$${"
_OPENING = re.compile(rf"\$\$\{{|\$\{{ {{0,9}}(?=[\w-]{{1,40}}[.\[]|(?:{'|'.join(SECTION_KEYS)}) *\}})", re.ASCII)
_REST = re.compile(rf"({_PATH})( *\}})?", re.ASCII)
_NEAR = 0.8
_MOST_PARTS = 12

Path = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Reference:
    place: str
    """Where it stands in the inventory."""
    path: Path
    takes_one_value: bool = False
    """The option that it stands in takes no list or mapping."""

    def __str__(self) -> str:
        return written(self.path)


@dataclass(frozen=True)
class Template:
    """A text with at least one reference."""

    parts: tuple[str | Reference, ...]

    @property
    def whole(self) -> Reference | None:
        """The reference, if the text is nothing else. The line end of a YAML block does not count."""
        first, *rest = self.parts
        return first if isinstance(first, Reference) and rest in ([], ["\n"]) else None


class BadReference(InvalidInput):
    def __init__(self, place: str, msg: str) -> None:
        super().__init__(msg)
        self.place = place


def written(path: Path) -> str:
    return "${" + ".".join(path) + "}"


def has_marker(options: Params) -> bool:
    """Whether ``${`` stands anywhere in them. Options past the limits count too, as reading them will refuse them."""
    pending: list[Any] = list(options.values())
    for _ in range(MAX_VALUES):
        if not pending:
            return False
        value = pending.pop()
        if isinstance(value, str):
            if "${" in value:
                return True
        elif isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, (list, tuple)):
            pending += value
        if len(pending) > MAX_VALUES:
            break
    return True


def section_meant(path: Path) -> tuple[str, Path] | None:
    """The section's key that the path starts with or nearly does, and the rest of the path."""
    if path[0] in SECTION_KEYS:
        return path[0], path[1:]
    if path[0] == "tenant_result" and len(path) > 1:
        return section_meant(path[1:])
    if (joined := "_".join(path[:2])) in SECTION_KEYS:
        return joined, path[2:]
    key = _near_key(path[0])
    return (key, path[1:]) if key else None


@lru_cache(maxsize=1024)
def _near_key(word: str) -> str | None:
    """``tools`` is as like ``pools`` as ``argo`` is like ``argocd``, so a word so far off must start alike."""
    word = word.lower().replace("-", "_").removeprefix("tenant_")
    for key in difflib.get_close_matches(word, SECTION_KEYS, n=1, cutoff=_NEAR):
        if word[0] == key[0] or difflib.SequenceMatcher(None, word, key).ratio() > _NEAR:
            return key
    return None


class Reader:
    """Reads one tenant's options, and counts its references against the limit."""

    def __init__(self) -> None:
        self._count = 0

    def count(self, place: str, number: int = 1) -> None:
        self._count += number
        if self._count > MAX_REFERENCES:
            raise BadReference(place, f"The tenant has more than {MAX_REFERENCES:,} references. Use fewer.")

    def options(self, declared: Options, raw: Params, place: str) -> dict[str, Any]:
        """The options that have a value, with a ``Template`` for each text that holds a reference."""
        found = given(declared, raw)
        return {name: self._option(declared[name], value, f"{place}.{name}") for name, value in found.items()}

    def value(self, raw: Any, place: str) -> Any:
        """Like ``options``, for a value of any type."""
        return self._option({}, raw, place)

    def _option(self, declared: Mapping[str, Any], value: Any, place: str) -> Any:
        """A list or mapping that is given as text is parsed first, so that no value can change its structure."""
        kind = declared.get("type")
        if isinstance(value, str) and "${" in value and kind in ("list", "dict") and not _is_one_reference(value):
            value = as_list(value, place) if kind == "list" else as_dict(value, place)
        if kind == "list" and isinstance(value, (list, tuple)):
            element = {**declared, "type": declared["elements"]}
            return [self._option(element, entry, f"{place}[{index}]") for index, entry in enumerate(value)]
        if isinstance(value, Mapping):
            inner = declared.get("options", {})
            return {key: self._option(inner.get(key, {}), entry, f"{place}.{key}") for key, entry in value.items()}
        if isinstance(value, (list, tuple)):
            return [self._option({}, entry, f"{place}[{index}]") for index, entry in enumerate(value)]
        if isinstance(value, str) and "${" in value:
            return self.text(value.strip() if kind in ("list", "dict") else value, place, kind)
        return value

    def text(self, text: str, place: str, kind: str | None = None) -> str | Template:
        parts: list[str | Reference] = []
        done = 0
        for opening in _OPENING.finditer(text):
            if opening.start() < done:
                continue
            self.count(place)
            if opening[0] == _ESCAPE:
                parts += [text[done : opening.start()], "${"]
                done = opening.end()
            elif (rest := _REST.match(text, opening.end())) and section_meant(path := _steps(rest[1])):
                if not rest[2]:
                    raise BadReference(place, _malformed(path))
                parts += [text[done : opening.start()], Reference(place, path, kind in ("str", "int", "bool"))]
                done = rest.end()
        parts = [part for part in (*parts, text[done:]) if part != ""]
        if any(isinstance(part, Reference) for part in parts):
            return Template(tuple(parts))
        return "".join(map(str, parts))


def _is_one_reference(text: str) -> bool:
    return re.fullmatch(rf"\$\{{ *{_PATH} *\}}", text.strip(), re.ASCII) is not None


def _steps(path: str) -> Path:
    return tuple(step[step.lastindex or 0] for step in _STEP.finditer(path))


def _malformed(path: Path) -> str:
    """Only the path is quoted, as the text around it may be a secret."""
    return (
        f"The reference that starts with {written(path)[:-1]} has no closing brace after its path. "
        f"A reference is only a path, such as {written(path)}. For plain text, write $${{ in place of ${{."
    )


def references_in(tree: Any) -> Iterator[Reference]:
    if isinstance(tree, Template):
        yield from (part for part in tree.parts if isinstance(part, Reference))
    elif isinstance(tree, (dict, list)):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from references_in(branch)


def holds_reference(tree: Any) -> bool:
    return next(references_in(tree), None) is not None


def plain(options: Params) -> dict[str, Any]:
    """Those of the options that hold no reference."""
    return {name: tree for name, tree in options.items() if not holds_reference(tree)}


class Filler:
    """Puts values in the place of one tenant's references, within the limit on what they may add up to."""

    def __init__(self, value_of: Callable[[Reference], Any]) -> None:
        self._value_of = value_of
        self._sizes: dict[Reference, int] = {}
        self._total = 0

    def fill(self, tree: Any) -> Any:
        if isinstance(tree, dict):
            return {key: self.fill(branch) for key, branch in tree.items()}
        if isinstance(tree, list):
            return [self.fill(branch) for branch in tree]
        if not isinstance(tree, Template):
            return tree
        if tree.whole:
            value = self._value(tree.whole)
            if tree.whole.takes_one_value and isinstance(value, (dict, list)):
                raise _too_much(tree.whole, value, "in this option")
            return value
        return "".join(part if isinstance(part, str) else _as_text(part, self._value(part)) for part in tree.parts)

    def _value(self, reference: Reference) -> Any:
        value = self._value_of(reference)
        size = len(json.dumps(value, default=str))
        total = self._total + size - self._sizes.get(reference, 0)
        if total > MAX_EXPANSION:
            msg = (
                f"With {reference}, the tenant's references expand to more than {MAX_EXPANSION // MIB} MiB. Trim them."
            )
            raise BadReference(reference.place, msg)
        self._total, self._sizes[reference] = total, size
        return value


def _as_text(reference: Reference, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (str, int)):
        return str(value)
    if value is None:
        raise BadReference(reference.place, f"{reference} has no value, so it cannot stand inside a text.")
    raise _too_much(reference, value, "inside a text")


def _too_much(reference: Reference, value: Any, where: str) -> BadReference:
    if isinstance(value, dict):
        kind, way_out = "mapping", f"Add one of its keys to the path: {', '.join(map(str, list(value)[:_MOST_PARTS]))}"
    else:
        kind, way_out = "list", f"Name one entry, such as {written((*reference.path, '0'))}"
    return BadReference(reference.place, f"{reference} is a {kind}, so it cannot stand {where}. {way_out}.")
