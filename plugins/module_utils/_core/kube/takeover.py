"""Say what an adoption overwrites. Pure. Fields are named and never quoted, as they may be a Secret's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .ownership import Owner
from .writes import KubeWrite

_MARKS = "berth.infra/"
_NAMED = 12


def overwritten(before: Any, after: Any, path: str = "") -> Iterator[str]:
    """The fields that had a value and get another or none, but for Berth's marks."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(key for key in before if not key.startswith(_MARKS)):
            yield from overwritten(before[key], after.get(key), f"{path}.{key}" if path else key)
    elif before != after and before not in (None, "", [], {}):
        yield path


def losses(subject: object, former: Owner | None, fields: list[str]) -> Iterator[str]:
    if former:
        yield f"{subject} is taken over from {former}."
    if fields:
        more = f" and {len(fields) - _NAMED} more" if len(fields) > _NAMED else ""
        yield f"Adopting {subject} replaces or removes its {', '.join(fields[:_NAMED])}{more}."


def losses_of(step: KubeWrite, owner: Owner) -> Iterator[str]:
    """Warnings for a step that adopts an object, and none for any other."""
    if step.verb == "patch" and step.seen and not owner.owns(step.seen):
        changed = overwritten(step.seen, step.predicted)
        fields = [field for field in changed if field != "metadata.ownerReferences"]  # Berth only adds to those.
        yield from losses(step.ref, Owner.of(step.seen), fields)
