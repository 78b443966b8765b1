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

    def spelt(section: str, name: str, amount: object) -> object:
        have = dig(stored, section, name)
        return have if have not in (None, amount) and quantity(have) == quantity(amount) else amount

    return wanted | {
        section: {name: spelt(section, name, amount) for name, amount in wanted[section].items()}
        for section in ("requests", "limits")
        if wanted.get(section)
    }
