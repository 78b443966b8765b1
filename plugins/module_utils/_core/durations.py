"""Durations as people and Go write them: 90d, 2160h or 1h30m."""

from __future__ import annotations

import re
from datetime import timedelta

from .errors import InvalidInput

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"([0-9]{1,10}(?:\.[0-9]{1,9})?)([dhms])"
_LONGEST = timedelta(days=36500)


def _seconds(text: str) -> int | None:
    if text != "0" and not re.fullmatch(f"(?:{_PART})+", text):
        return None
    return round(sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text)))


def duration(text: str, field: str, shortest: str = "0") -> timedelta:
    seconds = _seconds(text.strip())
    if seconds is None:
        raise InvalidInput(f"{field} {text[:40]!r} is not a duration; write it like 90d, 2160h or 1h30m.")
    if not (_seconds(shortest) or 0) <= seconds <= _LONGEST.total_seconds():
        raise InvalidInput(f"{field} is {text}; use one from {shortest} to {_LONGEST.days}d.")
    return timedelta(seconds=seconds)


def duration_text(value: timedelta, stored: str | None) -> str:
    """The stored spelling if it means the same, or else Go's."""
    seconds = int(value.total_seconds())
    if stored and _seconds(stored) == seconds:
        return stored
    return f"{seconds // 3600}h{seconds // 60 % 60}m{seconds % 60}s"
