"""Tell Berth's variables from slips of the pen, and from the user's own that also start with ``tenant_``."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable
from functools import cache

from ..._core.errors import InvalidInput

_PREFIX = "tenant_"


def unknown_variables(names: Iterable[str], berths: tuple[str, ...], own: Collection[str]) -> tuple[str, ...]:
    """The ``tenant_*`` names that are neither Berth's nor declared to be the user's own.

    A near miss is an error, as it would silently leave a section unmanaged or a tenant unprotected.
    """
    unknown, problems = [], []
    for name in names:
        if not _is_doubtful(name, berths) or name in own:
            continue
        if meant := _meant(name, berths):
            problems.append(f"{name} is not a tenant variable. Did you mean {meant}?")
        else:
            unknown.append(name)
    if problems:
        raise InvalidInput(f"{' '.join(problems)} If it is a variable of your own, list it in tenant_own_variables.")
    return tuple(unknown)


def warning(unknown: Collection[str]) -> str:
    names = ", ".join(sorted(unknown))
    return f"Berth does not know, and ignores, {names}. If that is intended, set tenant_own_variables: [{names}]."


@cache
def _is_doubtful(name: str, berths: tuple[str, ...]) -> bool:
    return name not in berths and (name.lower().startswith(_PREFIX) or _meant(name, berths) is not None)


@cache
def _meant(name: str, berths: tuple[str, ...]) -> str | None:
    """The variable of Berth's that this name narrowly misses."""
    name = name.lower()
    if not name.startswith(_PREFIX):
        first_word = name[: len(_PREFIX)]
        return _closest(name, berths, 0.88) if _closest(first_word, [_PREFIX], 0.7) else None
    # Without the prefix that they share, which would make all short names look alike.
    by_ending = {known.removeprefix(_PREFIX): known for known in berths}
    ending = name.removeprefix(_PREFIX)
    for known in by_ending:
        if sorted(known) == sorted(ending):
            return by_ending[known]
    return by_ending.get(_closest(ending, by_ending, 0.8) or "")


def _closest(word: str, known: Iterable[str], cutoff: float) -> str | None:
    return next(iter(difflib.get_close_matches(word, known, n=1, cutoff=cutoff)), None)
