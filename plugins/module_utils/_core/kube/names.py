"""Kubernetes' rules for names, labels and annotations, checked before anything is written."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import InvalidInput
from ..task.options import as_text
from ..task.redaction import quoted

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_VALUE = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"({_LABEL}(\.{_LABEL})*/)?{_VALUE}")
_LONGEST_KEY = 253 + 1 + 63
_ENDS = "starting and ending with a letter or digit"
PREFIX = "berth.infra/"


def _checked(value: str, field: str, pattern: str, longest: int, made_of: str) -> str:
    value = value.strip()
    if len(value) > longest:
        raise InvalidInput(f"{field} {quoted(value)} has {len(value)} characters; use at most {longest}.")
    if not re.fullmatch(pattern, value):
        raise InvalidInput(f"{field} {quoted(value)} is not valid; use {made_of}, {_ENDS}.")
    return value


def dns_label(value: str, field: str, longest: int = 63) -> str:
    """A namespace's or a Service's name."""
    return _checked(value, field, _LABEL, longest, "lower-case letters, digits and '-'")


def possible_namespaces(names: Iterable[str]) -> set[str]:
    """Those names that a namespace can have. A server would refuse to be asked about the others."""
    return {name for name in names if len(name) <= 63 and re.fullmatch(_LABEL, name)}


def dns_name(value: str, field: str) -> str:
    """The name of most other objects."""
    return _checked(value, field, rf"{_LABEL}(\.{_LABEL})*", 253, "lower-case letters, digits, '-' and '.'")


def label_value(value: str, field: str) -> str:
    return _checked(value, field, _VALUE, 63, "letters, digits, '-', '_' and '.'")


def annotation_map(raw: Mapping[str, Any] | None, field: str) -> dict[str, str]:
    """A map of text under valid keys. YAML's unquoted ``true`` means the text "true"."""
    result = {}
    for key, value in (raw or {}).items():
        if len(key) > _LONGEST_KEY or not _KEY.fullmatch(key):
            raise InvalidInput(f"{field} key {quoted(key)} is not valid; write it like tier or example.com/tier.")
        if key.startswith(PREFIX):
            raise InvalidInput(f"{field} key {quoted(key)} is reserved for Berth's own marks; use another prefix.")
        result[key] = _text(value, f"{field}.{key}")
    return result


def _text(value: Any, field: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return as_text(value, field)


def label_map(raw: Mapping[str, Any] | None, field: str) -> dict[str, str]:
    """Like ``annotation_map``, where each value is empty or valid in a label."""
    return {key: value and label_value(value, f"{field}.{key}") for key, value in annotation_map(raw, field).items()}
