"""What the capabilities share in explaining a write to a Kubernetes object. Pure."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import Any

from ..engine.explanation import Adopted, Difference, Path, Said, changed_field, changed_options, differences
from ..engine.outcome import Change
from ..task.options import Params
from .kinds import Obj, dig
from .marks.ownership import Owner

METADATA: tuple[Path, ...] = (("metadata", "labels"), ("metadata", "annotations"))
# A patch replaces a list whole and so seems to drop these, but the server fills them in again.
_DEFAULTED = frozenset(
    {
        "failureThreshold",
        "imagePullPolicy",
        "protocol",
        "successThreshold",
        "targetPort",
        "terminationMessagePath",
        "terminationMessagePolicy",
    }
)


def kind_of(change: Change) -> str:
    return change.title.partition(" ")[0]


def name_of(change: Change) -> str:
    return change.title.partition(" ")[2].rpartition("/")[2]


def without_marks(pairs: Any, also: Collection[str] = ()) -> dict[str, Any]:
    """Labels or annotations, without Berth's own and those in ``also``."""
    return {key: value for key, value in (pairs or {}).items() if not (key.startswith("berth.infra/") or key in also)}


def metadata_options(obj: Obj, also: Collection[str] = ()) -> Obj:
    """The options ``labels`` and ``annotations`` as the object has them."""
    return {key: without_marks(dig(obj, "metadata", key), also) for key in ("labels", "annotations")}


def adoption(before: Obj, after: Obj) -> Iterator[str]:
    """Say so if the write gives an object to another owner."""
    before, after = ({"metadata": side.get("metadata", {})} for side in (before, after))
    former, owner = Owner.of(before), Owner.of(after)
    if owner and not owner.owns(before):
        yield f"taken over from {former}" if former else Adopted("adopted")


def real_differences(change: Change) -> list[Difference]:
    """The fields that an update changes in the end, marks included."""
    found = differences(change.before, change.after)
    return [each for each in found if not (each.after is None and each.path[-1] in _DEFAULTED)]


def edited(change: Change, options_of: Callable[[Obj], Params], covered: Collection[Path], part: str = "") -> Said:
    """Explain an update by the options that ``options_of`` reads from the fields under ``covered``.

    Any other field that changes, as when someone's edit is undone, is named as the server names it.
    """
    before, after = dict(change.before or {}), dict(change.after or {})
    yield from adoption(before, after)
    options = changed_options(options_of(before), options_of(after), part)
    yield from options
    for difference in real_differences(change):
        is_explained = bool(options) and difference.is_under(covered)
        if not (is_explained or difference.is_mark):
            yield changed_field(change.title, difference)
