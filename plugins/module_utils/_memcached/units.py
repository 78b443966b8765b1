"""Durations and resource quantities, which servers store in other spellings than they were given."""

from __future__ import annotations

import re
from datetime import timedelta
from decimal import Decimal

from .._core.errors import InvalidInput
from .._core.kinds import Obj, dig

MIB = 2**20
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


def quantity(text: object, field: str = "A quantity") -> Decimal:
    from kubernetes.utils.quantity import parse_quantity  # Slow to import, and seldom needed.

    try:
        value = Decimal(parse_quantity(str(text)))
    except (ValueError, ArithmeticError):
        value = Decimal(-1)
    if not value.is_finite() or value < 0:
        raise InvalidInput(f"{field} {str(text)[:40]!r} is not a quantity; write it like 512Mi or 250m.")
    return value


def resources_as_stored(wanted: Obj, stored: Obj | None) -> Obj:
    """``wanted``, in the stored spelling wherever the amount is the same: 1024Mi is kept as 1Gi."""

    def spelt(section: str, name: str, amount: object) -> object:
        have = dig(stored, section, name)
        return have if have not in (None, amount) and quantity(have) == quantity(amount) else amount

    return wanted | {
        section: {name: spelt(section, name, amount) for name, amount in wanted[section].items()}
        for section in ("requests", "limits")
        if wanted.get(section)
    }
