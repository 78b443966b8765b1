"""Say what an adoption overwrites. Pure. Fields are named and never quoted, as they may be a Secret's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..names import PREFIX
from ..writes import KubeWrite
from .ownership import Owner

_MOST_NAMED = 12


def overwritten(before: Any, after: Any, path: str = "") -> Iterator[str]:
    """The fields that had a value and get another or none, but for Berth's marks."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(before):
            if not key.startswith(PREFIX):
                yield from overwritten(before[key], after.get(key), f"{path}.{key}" if path else key)
    elif before != after and before not in (None, "", [], {}):
        yield path


def losses(subject: object, former: Owner | None, fields: list[str]) -> Iterator[str]:
    """Warnings that name the former owner and the overwritten fields."""
    if former:
        yield f"{subject} is taken over from {former}."
    if fields:
        more = f" and {len(fields) - _MOST_NAMED} more" if len(fields) > _MOST_NAMED else ""
        yield f"Adopting {subject} replaces or removes its {', '.join(fields[:_MOST_NAMED])}{more}."


def losses_of(write: KubeWrite, owner: Owner) -> Iterator[str]:
    """Warnings for a write that adopts an object, and none for any other."""
    if write.verb != "patch" or not write.seen or owner.owns(write.seen):
        return
    changed = overwritten(write.seen, write.predicted)
    fields = [field for field in changed if field != "metadata.ownerReferences"]  # Berth only adds to those.
    yield from losses(write.ref, Owner.of(write.seen), fields)
