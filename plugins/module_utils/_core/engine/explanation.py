"""What an item's writes mean to the person who reviews them, in the names of the item's own options."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from .outcome import Change, Outcome, Status


class Action(StrEnum):
    ADD = "+"
    CHANGE = "~"
    REMOVE = "-"
    UNLISTED = "?"
    """Held, but no longer listed. Nothing is written."""


@dataclass(frozen=True)
class OptionChange:
    """One option's value before and after, as plain JSON types. None means "not set"."""

    option: str
    before: Any = None
    after: Any = None
    part: str = ""
    """The part of the item that has the option, such as one instance of a memcached set."""


@dataclass(frozen=True)
class Explanation:
    """It is the same for a preview and for the real run, so it holds no id, time, key or token."""

    action: Action
    changes: tuple[OptionChange, ...] = ()
    consequences: tuple[str, ...] = ()
    label: str = ""
    """What the item is or gets, in a few words, such as its address."""

    @property
    def is_marks_only(self) -> bool:
        """Whether all that is written is Berth's own bookkeeping."""
        return self.action == Action.CHANGE and not (self.changes or self.consequences)


def action_of(outcome: Outcome, main: Sequence[Change] | None = None) -> Action:
    """What happens to the item as a whole. ``main`` are the writes to the objects that stand for it; by default all."""
    changes = outcome.changes if main is None else main
    if outcome.status == Status.ABSENT:
        return Action.REMOVE
    if changes and all(change.before is None for change in changes):
        return Action.ADD
    if changes and all(change.after is None for change in changes):
        return Action.REMOVE
    return Action.CHANGE


Path = tuple[str, ...]


def differences(before: Any, after: Any, above: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """The path and both values of each field that differs. A missing mapping counts as an empty one."""
    if before == after:
        return
    if not all(side is None or isinstance(side, Mapping) for side in (before, after)):
        yield above, before, after
        return
    old, new = before or {}, after or {}
    for key in sorted({*old, *new}, key=str):
        yield from differences(old.get(key), new.get(key), (*above, str(key)))


def is_mark(path: Path) -> bool:
    """Whether this field of a Kubernetes object is Berth's own bookkeeping."""
    if path[:1] == ("status",) or path[:2] in (("metadata", "finalizers"), ("metadata", "ownerReferences")):
        return True
    return path[:1] == ("metadata",) and path[-1].startswith("berth.infra/")


def by_object(changes: Iterable[Change]) -> Iterator[OptionChange]:
    """Say what happens to each object, in the server's own terms. For the writes that no option explains."""
    for change in changes:
        if change.before is None:
            yield OptionChange(change.title, None, "present")
        elif change.after is None:
            yield OptionChange(change.title, "present", None)
        else:
            for path, old, new in differences(change.before, change.after):
                if not is_mark(path):
                    yield OptionChange(".".join(path), old, new, part=change.title)


def plainly(outcome: Outcome) -> Explanation:
    """The explanation for a capability that has none of its own."""
    action = action_of(outcome)
    return Explanation(action, tuple(by_object(outcome.changes)) if action == Action.CHANGE else ())
