"""Limits on what a tenant controls, so that it cannot crash, hang or bloat a run.

docs/reference/limits.md states them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .errors import InvalidInput

MIB = 1024 * 1024
MAX_DEPTH = 64
MAX_VALUES = 500_000
MAX_CHARACTERS = 16 * MIB
_MAX_BITS = 1024  # Python refuses to print a number of 4,300 digits.
_KEYS = (str, int, float, type(None))


@dataclass
class Extent:
    """The size of an input so far, where a part counts as often as it is referred to."""

    field: str
    values: int = 0
    characters: int = 0

    def add(self, *, depth: int, values: int = 0, characters: int = 0) -> None:
        self.values += values
        self.characters += characters
        if depth > MAX_DEPTH:
            raise InvalidInput(f"{self.field} is nested more than {MAX_DEPTH} deep, or contains itself. Flatten it.")
        if self.values > MAX_VALUES:
            raise InvalidInput(f"{self.field} has more than {MAX_VALUES:,} values, YAML aliases included. Trim it.")
        if self.characters > MAX_CHARACTERS:
            limit = MAX_CHARACTERS // MIB
            raise InvalidInput(f"{self.field} has more than {limit} MiB of text, YAML aliases included. Trim it.")


def check_value(value: object, field: str) -> None:
    """Raise ``InvalidInput`` unless the value is safe to copy, compare and print, and JSON can hold its keys.

    The walk ends at the first limit, so it is safe on YAML aliases and on a value that contains itself.
    """
    is_short_text = isinstance(value, str) and len(value) <= MAX_CHARACTERS
    if not is_short_text:
        _measure(value, Extent(field), 0)


def _measure(value: object, extent: Extent, depth: int) -> None:
    if isinstance(value, (str, bytes)):
        extent.add(depth=depth, characters=len(value))
    elif isinstance(value, int) and value.bit_length() > _MAX_BITS:
        raise InvalidInput(f"{extent.field} has a number of more than 300 digits. Put it in quotes.")
    elif isinstance(value, Mapping):
        extent.add(depth=depth + 1, values=len(value))
        for key, entry in value.items():
            if not isinstance(key, _KEYS):
                raise InvalidInput(f"{extent.field} has a key that is a {_type_name(key)}, not text. Put it in quotes.")
            _measure(key, extent, depth + 1)
            _measure(entry, extent, depth + 1)
    elif isinstance(value, (list, tuple, set, frozenset)):
        extent.add(depth=depth + 1, values=len(value))
        for entry in value:
            _measure(entry, extent, depth + 1)


def _type_name(value: object) -> str:
    """The plain type behind one of Ansible's tagged types."""
    return next(kind.__name__ for kind in type(value).__mro__ if not kind.__module__.startswith("ansible"))
