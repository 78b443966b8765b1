"""Set arithmetic on addresses, for both allocators. Its cost grows with the number of runs, not with their size."""

from __future__ import annotations

from collections.abc import Iterable

from .libraries import optional, require

with optional():
    import netaddr

Run = tuple[int, int]
"""The first and last of some consecutive addresses, as numbers."""


def difference(version: int, runs: Iterable[Run], holes: Iterable[Run]) -> list[Run]:
    """What ``runs`` have and ``holes`` lack, in order. No two of the resulting runs touch."""
    require("netaddr")

    def as_set(parts: Iterable[Run]) -> netaddr.IPSet:
        return netaddr.IPSet([netaddr.IPRange(*(netaddr.IPAddress(end, version) for end in part)) for part in parts])

    return [(left.first, left.last) for left in (as_set(runs) - as_set(holes)).iter_ipranges()]
