"""Resource quantities, which servers store in other spellings than they were given."""

from __future__ import annotations

from decimal import Decimal

from ..._core.errors import InvalidInput
from ..._core.kube.kinds import Obj, dig

MIB = 2**20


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
    result = dict(wanted)
    for section in ("requests", "limits"):
        if amounts := wanted.get(section):
            result[section] = {name: _as_stored(amount, dig(stored, section, name)) for name, amount in amounts.items()}
    return result


def _as_stored(wanted: object, stored: object) -> object:
    if stored is None or stored == wanted:
        return wanted
    return stored if quantity(stored) == quantity(wanted) else wanted
