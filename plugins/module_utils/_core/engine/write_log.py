"""A log of the writes that the clients send, from which they are reported when an exception has lost their outcome."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from .outcome import Change


class Logged(NamedTuple):
    change: Change
    item: str
    """The ``namespace/name`` that it was made for, as far as the client can tell."""


_logs: ContextVar[tuple[list[Logged], ...]] = ContextVar("logs", default=())


@contextmanager
def logged() -> Iterator[list[Logged]]:
    """Gives the writes of this block, those in its ``Context.map`` threads included."""
    log: list[Logged] = []
    token = _logs.set((*_logs.get(), log))
    try:
        yield log
    finally:
        _logs.reset(token)


def note(method: str, title: str, item: str = "") -> None:
    """Log a write that a server has taken, or may have. Its content is left out, as it may be secret."""
    before = None if method == "POST" else dict[str, bool]()
    after = None if method == "DELETE" else {"written": True}
    add(Change(title, before, after), item)


def add(change: Change, item: str = "") -> None:
    for log in _logs.get():
        log.append(Logged(change, item))


def changes(log: list[Logged]) -> list[Change]:
    return [write.change for write in log]
