"""What an item's writes mean to the person who reviews them, in the names of the item's own options. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from ..task.options import Params
from .outcome import Change, Outcome, Status

Path = tuple[str, ...]
_MARK_PREFIX = "berth.infra/"
_BOOKKEEPING = (
    ("status",),
    ("metadata", "finalizers"),
    ("metadata", "ownerReferences"),
    ("metadata", "labels", "clusterctl.cluster.x-k8s.io/move"),
)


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


class Adopted(str):
    """The consequence which says that something without Berth's marks gets them."""


@dataclass(frozen=True)
class Explanation:
    """It is the same for a preview and for the real run, so it holds no id, time, key or token."""

    action: Action
    changes: tuple[OptionChange, ...] = ()
    consequences: tuple[str, ...] = ()
    label: str = ""
    """What the item is or gets, in a few words, such as its address."""

    @classmethod
    def of(cls, action: Action, said: Iterable[OptionChange | str] = (), label: str = "") -> Explanation:
        """From option changes and consequences in any order. What is said twice counts once."""
        changes, consequences = {}, {}
        for each in said:
            if isinstance(each, OptionChange):
                changes[repr(each)] = each
            else:
                consequences[each] = each
        return cls(action, tuple(changes.values()), tuple(consequences), label)

    @property
    def is_marks_only(self) -> bool:
        """Whether all that is written is Berth's own bookkeeping."""
        return self.action == Action.CHANGE and not (self.changes or self.consequences)


Said = Iterator[OptionChange | str]
"""Changed options, and consequences in words."""


class Difference(NamedTuple):
    path: Path
    before: Any
    after: Any

    def is_under(self, paths: Iterable[Path]) -> bool:
        return any(self.path[: len(path)] == path for path in paths)

    @property
    def is_mark(self) -> bool:
        """Whether this field of a Kubernetes object is only bookkeeping."""
        is_metadata = self.path[-2:-1] in (("labels",), ("annotations",))
        return self.is_under(_BOOKKEEPING) or (is_metadata and self.path[-1].startswith(_MARK_PREFIX))


def differences(before: Any, after: Any, above: Path = ()) -> Iterator[Difference]:
    """Each field that differs. A missing mapping counts as empty, and lists of mappings are compared by position."""
    if before == after or (before in (None, []) and after in (None, [])):
        return
    if _is_list_of_mappings(before) and _is_list_of_mappings(after) and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from differences(old, new, (*above, str(index)))
    elif all(side is None or isinstance(side, Mapping) for side in (before, after)):
        old, new = before or {}, after or {}
        for key in dict.fromkeys((*sorted(new), *sorted(old))):
            yield from differences(old.get(key), new.get(key), (*above, str(key)))
    else:
        yield Difference(above, before, after)


def _is_list_of_mappings(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(entry, Mapping) for entry in value)


def changed_options(before: Params, after: Params, part: str = "") -> list[OptionChange]:
    """Compare two sets of options. A mapping's keys are named one by one, as in ``labels.team``."""
    return [OptionChange(".".join(path), old, new, part) for path, old, new in differences(before, after)]


def changed_field(title: str, difference: Difference) -> OptionChange:
    """A field that no option explains. Nested values are only counted, as anyone may have put anything there."""
    old, new = (f"{len(side)} listed" if _is_list_of_mappings(side) else side for side in difference[1:])
    return OptionChange(".".join(difference.path), old, new, part=title)


def by_object(changes: Iterable[Change]) -> Said:
    """Say what happens to each object, in the server's own terms. For the writes that no option explains."""
    for change in changes:
        if change.before is None:
            yield f"{change.title} is created"
        elif change.after is None:
            yield f"{change.title} is deleted"
        else:
            found = differences(change.before, change.after)
            yield from (changed_field(change.title, difference) for difference in found if not difference.is_mark)


def action_of(outcome: Outcome, changes: Sequence[Change]) -> Action:
    """What happens to the item as a whole, given the writes to the objects that stand for it."""
    if outcome.status == Status.ABSENT:
        return Action.REMOVE
    if changes and all(change.before is None for change in changes):
        return Action.ADD
    if changes and all(change.after is None for change in changes):
        return Action.REMOVE
    return Action.CHANGE


def plainly(outcome: Outcome, options: Params) -> Explanation:
    """The explanation for a capability that has none of its own."""
    action = action_of(outcome, outcome.changes)
    if action == Action.CHANGE:
        return Explanation.of(action, by_object(outcome.changes))
    return Explanation(action, label=", ".join(dict.fromkeys(change.title for change in outcome.changes)))
