"""What the plan says under ``tenant_adopt``: whether adopting an item changes only its marks. Pure."""

from __future__ import annotations

from dataclasses import replace

from ..._core.engine.explanation import Action, Adopted
from ..._core.kube.marks.ownership import MOVING
from .model import Entry


def told(entry: Entry, hold: str | None) -> Entry:
    """The entry, with that verdict first if it adopts anything. ``hold`` is one that an original controller keeps."""
    adoptions = [str(each) for each in entry.consequences if isinstance(each, Adopted)]
    if not adoptions:
        return entry
    others = [each for each in entry.consequences if not isinstance(each, Adopted)]
    holds = [hold] if hold else []
    if entry.action != Action.CHANGE or entry.changes or others:
        return replace(entry, consequences=(f"adopting changes more than marks: see {MOVING}", *others, *holds))
    pointers = [f"{hold}: see {MOVING}" for hold in holds]
    return replace(entry, label=adoptions[0], consequences=("only marks change", *pointers), only_adopts=True)
