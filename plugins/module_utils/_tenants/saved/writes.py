"""The writes that a plan shows, and whether another write is one of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ..._core.engine.outcome import Change
from . import fields
from .reasons import changed, some

UNKNOWN = "(known after apply)"
ANY = "*"
"""In place of the digest of a value that is known only after the apply."""
# What may change while an object waits to be deleted, through the very run that deletes it.
_NOT_WHAT_IS_DELETED = ("metadata.", "mark.", "ca_digest")
_HOME = "mark.home."  # Of a new record. The plan names its cluster already.


class Verb(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"


@dataclass(frozen=True)
class PlannedWrite:
    verb: Verb
    title: str
    """Names the object."""
    content: str = ""
    """The digest of what is created or deleted."""
    unknown: tuple[str, ...] = ()
    """The fields of a new object that are known only after the apply. ``content`` leaves them out."""
    edits: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """For each field of an update, the digests of its value before and after."""

    @classmethod
    def of(cls, change: Change) -> PlannedWrite:
        verb = _verb(change)
        if verb == Verb.UPDATE:
            return cls(verb, change.title, edits=_edits(change))
        unknown = tuple(path for path, value in fields.of(change.after).items() if _is_unknown(value))
        return cls(verb, change.title, _content(change, unknown), unknown)


def planned_writes(changes: Iterable[Change]) -> tuple[PlannedWrite, ...]:
    return tuple(PlannedWrite.of(change) for change in changes if not fields.is_routine(change))


class Reviewed:
    """What may be written. The order is free and any write may be left out, so a killed run can be finished."""

    def __init__(self, writes: Iterable[PlannedWrite]) -> None:
        self._by_title: dict[str, list[PlannedWrite]] = defaultdict(list)
        for write in writes:
            self._by_title[write.title].append(write)

    def gate(self, change: Change) -> None:
        """For ``Mode.gate``: the world may move between the comparison and the write."""
        if difference := self.difference(change):
            raise changed(difference)

    def difference(self, change: Change) -> str | None:
        """How this write differs from the plan, if it does. It names fields, and no values."""
        if fields.is_routine(change):
            return None
        verb, planned = _verb(change), self._by_title.get(change.title, [])
        if verb == Verb.UPDATE:
            return _update_difference(change, planned)
        alike = [write for write in planned if write.verb == verb]
        if not alike:
            return f"{change.title} would be {verb}d, which the plan does not show."
        if any(write.content == _content(change, write.unknown) for write in alike):
            return None
        if verb == Verb.CREATE:
            return f"{change.title} would be created with other content than the plan's."
        return f"{change.title} is no longer what the plan deletes."


def _update_difference(change: Change, planned: Collection[PlannedWrite]) -> str | None:
    """Each field must start from a value on the plan's way, and get one that the plan gives it."""
    unplanned, moved = [], []
    for path, (old, new) in _edits(change).items():
        steps = [write.edits[path] for write in planned if path in write.edits]
        befores, afters = {before for before, _ in steps}, {after for _, after in steps}
        if not afters & {new, ANY}:
            unplanned.append(path)
        elif old not in befores | afters:
            moved.append(path)
    if unplanned:
        return f"{change.title} would get a change that the plan does not show: {some(unplanned)}."
    if moved:
        return f"{change.title} has been changed since the plan: {some(moved)}."
    if not planned:
        return f"{change.title} would get a change to its marks that the plan does not show."
    return None


def _verb(change: Change) -> Verb:
    if change.before is None:
        return Verb.CREATE
    return Verb.DELETE if change.after is None else Verb.UPDATE


def _content(change: Change, unknown: Collection[str]) -> str:
    if change.after is None:
        found = fields.of(change.before)
        kept = [path for path in found if not path.startswith(_NOT_WHAT_IS_DELETED)]
    else:
        found = fields.of(change.after)
        kept = [path for path in found if not (path in unknown or path.startswith(_HOME))]
    return fields.digest("\n".join(f"{path}={fields.blanked(path, found[path])}" for path in sorted(kept)))


def _edits(change: Change) -> dict[str, tuple[str, str]]:
    def digest(path: str, value: Any) -> str:
        return fields.digest(fields.blanked(path, value))

    return {
        path: (digest(path, old), ANY if _is_unknown(new) else digest(path, new))
        for path, (old, new) in fields.edits(change).items()
        if path != fields.HOME_NAMESPACE
    }


def _is_unknown(value: Any) -> bool:
    return UNKNOWN in str(value)
