"""Keep an exception that Berth did not expect to the one item of a batch that causes it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from ..errors import BerthError, Bug
from . import write_log
from .outcome import Outcome
from .write_log import Logged

T = TypeVar("T")


def isolated(
    serve: Callable[[Sequence[T]], Sequence[Outcome]], items: Sequence[T], title: Callable[[T], str]
) -> list[Outcome]:
    """``serve``'s outcome for each item, whatever it raises.

    A ``BerthError`` is every item's outcome. After any other exception each half is served again, which is safe
    because a batch can be cut off at any point. ``title`` gives words for an item, ``namespace/name`` among them.
    """
    with write_log.logged() as log:
        try:
            return [outcome for _, outcome in zip(items, serve(items), strict=True)]
        except Exception as error:
            failure = error
    if isinstance(failure, BerthError) or len(items) == 1:
        outcomes = [Outcome.of(failure)] * len(items)
    else:
        half = len(items) // 2
        outcomes = [*isolated(serve, items[:half], title), *isolated(serve, items[half:], title)]
        if not any(outcome.traceback for outcome in outcomes):
            outcomes[0] = outcomes[0].warn(f"A second try got past an error. {Bug(failure).msg}")
    return _credited(outcomes, [title(item) for item in items], log)


def _credited(outcomes: list[Outcome], titles: Sequence[str], log: Sequence[Logged]) -> list[Outcome]:
    """The outcomes, each after the logged writes for its item. A write that names none goes to the item at fault."""
    at_fault = next((index for index, outcome in enumerate(outcomes) if outcome.traceback), 0)
    by_word = {word: index for index, title in enumerate(titles) for word in title.split()}
    credited = list(outcomes)
    for write in reversed(log):
        by_name_alone = by_word.get(write.item.rpartition("/")[2], at_fault)
        index = by_word.get(write.item, by_name_alone)
        credited[index] = credited[index].after([write.change])
    return credited
