"""Custom field values in the type that NetBox defines, however they were written."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from ..._core.errors import InvalidInput
from ..._core.task.options import as_bool, as_int, as_list, as_text, is_unset


def _text(value: Any, field: str) -> str:
    return str(value).lower() if isinstance(value, bool) else as_text(value, field)


def _choice(value: Any, field: str) -> str:
    return _text(value["value"] if isinstance(value, dict) else value, field)


def _object(value: Any, field: str) -> int:
    return as_int(value["id"] if isinstance(value, dict) else value, f"{field} (an object's id)")


def _url(value: Any, field: str) -> str:
    text = as_text(value, field).strip()
    return text if ":" in text else f"https://{text}"


def _moment(value: Any, field: str) -> str:
    moment = datetime.fromisoformat(str(value).strip())
    return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()


def _decimal(value: Any, field: str) -> float:
    number = float(str(value))
    number.as_integer_ratio()  # Raises for infinity and NaN, which JSON cannot carry.
    return number


_READERS: dict[str, Callable[[Any, str], Any]] = {
    "text": _text,
    "longtext": _text,
    "url": _url,
    "integer": as_int,
    "decimal": _decimal,
    "boolean": as_bool,
    "date": lambda value, field: date.fromisoformat(str(value).strip()).isoformat(),
    "datetime": _moment,
    "select": _choice,
    "multiselect": lambda value, field: sorted(_choice(entry, field) for entry in as_list(value, field)) or None,
    "object": _object,
    "multiobject": lambda value, field: sorted(_object(entry, field) for entry in as_list(value, field)) or None,
}


@dataclass(frozen=True)
class Value:
    type: str
    value: Any

    @classmethod
    def read(cls, type_name: str, raw: Any, field: str) -> Value:
        if is_unset(raw):
            return cls(type_name, None)
        try:
            return cls(type_name, _READERS[type_name](raw, field) if type_name in _READERS else raw)
        except (ValueError, KeyError, OverflowError):
            raise InvalidInput(f"{field} must be a {type_name}, as NetBox defines it.") from None

    def matches(self, stored: Any) -> bool:
        try:
            return self == Value.read(self.type, stored, "")
        except InvalidInput:
            return False
