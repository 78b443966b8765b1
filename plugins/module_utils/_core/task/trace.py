"""The form of the lines that ``-vvv`` shows: each says what it is about, and is one line of bounded length."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

VERBOSITY = 3
RESULT_KEY = "trace"
"""Where a shipped module returns its lines."""
_LONGEST_LINE = 1000
_KEPT_ENDING = 100  # A request's status comes last.
_KEPT_AT_EACH_END = 1000

_subject: ContextVar[str] = ContextVar("subject", default="")


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Put this before the block's lines. A request alone may not show which item it was sent for."""
    token = _subject.set(subject)
    try:
        yield
    finally:
        _subject.reset(token)


def line(text: str) -> str:
    """The text as it is shown. It may quote a tenant's server, which must not forge a line or steer a terminal."""
    if subject := _subject.get():
        text = f"{subject}: {text}"
    if len(text) > _LONGEST_LINE:
        text = f"{text[: _LONGEST_LINE - _KEPT_ENDING - 3]}...{text[-_KEPT_ENDING:]}"
    return "".join(character if character.isprintable() else " " for character in text)


class Recorder:
    """Keeps a shipped module's first and last lines, as it can show nothing before it ends."""

    def __init__(self) -> None:
        self._first: list[str] = []
        self._last: deque[str] = deque(maxlen=_KEPT_AT_EACH_END)
        self._count = 0
        self._lock = threading.Lock()

    def add(self, text: str) -> None:
        with self._lock:
            kept = self._first if self._count < _KEPT_AT_EACH_END else self._last
            kept.append(line(text))
            self._count += 1

    @property
    def lines(self) -> list[str]:
        left_out = self._count - len(self._first) - len(self._last)
        gap = [f"... {left_out:,} lines are left out ..."] if left_out else []
        return [*self._first, *gap, *self._last]
