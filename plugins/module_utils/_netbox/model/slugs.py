"""The slugs of new NetBox tenants. They follow from the names, so runs that overlap ask for the same. Pure."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Mapping, Sequence

from .storable import LONGEST_NAME

_DIGITS = 8


def plain(name: str) -> str:
    """What a person would choose: "Zürich, Inc." gives zurich-inc."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9_]+", letters))[:LONGEST_NAME] or _distinct("tenant", name)


def _distinct(slug: str, name: str) -> str:
    digest = hashlib.sha1(name.encode(), usedforsecurity=False).hexdigest()[:_DIGITS]
    return f"{slug[: LONGEST_NAME - _DIGITS - 1]}-{digest}"


def choose(names: Sequence[str], taken: Mapping[str, str]) -> dict[str, tuple[str, str | None]]:
    """Each name's slug, and the other tenant that has its plain one. ``taken`` gives tenants' names by slug."""
    holders = dict(taken)
    chosen: dict[str, tuple[str, str | None]] = {}
    for name in sorted(names, key=lambda name: name != plain(name)):  # A name that is a slug has the first right to it.
        slug = plain(name)
        holder = holders.setdefault(slug, name)
        chosen[name] = (slug, None) if holder == name else (_distinct(slug, name), holder)
    return chosen
