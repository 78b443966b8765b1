"""What older releases of NetBox lack. Its answers state only the major and minor version."""

from __future__ import annotations

from enum import Enum, auto


class Feature(Enum):
    EMPTY_FILTER = auto()
    """A custom field can be filtered by ``__empty``. Without it that filter matches nothing."""
    PICKED_MASK = auto()
    """``available-ips`` takes ``prefix_length``. Without it the address gets its parent's mask."""
    ANY_MASK_IN_RANGE = auto()
    """A range counts its addresses whatever their masks. Without it, one with another mask is given out again."""
    IF_MATCH = auto()
    """A change or deletion can name the version that it was planned on."""


FIRST_WITH = {
    Feature.EMPTY_FILTER: (4, 4),  # 4.3.7
    Feature.PICKED_MASK: (4, 6),  # 4.5.1
    Feature.ANY_MASK_IN_RANGE: (4, 6),  # 4.6.3. Rounding up would change the masks that the later ones give.
    Feature.IF_MATCH: (4, 6),
}
