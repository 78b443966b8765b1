"""Bound the time of a whole HTTP exchange. A socket's timeout bounds only one silence, and a server can drip."""

from __future__ import annotations

import http.client
import io
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
TIMEOUTS_PER_REQUEST = 3
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class Expired(Exception):
    """Not an ``OSError``, so that urllib3 passes it on as it is."""


@dataclass(frozen=True)
class Deadline:
    at: float
    """By ``time.monotonic``."""
    words: str
    """How a message names it, such as "within 90 s"."""

    @classmethod
    def after(cls, seconds: float, words: str = "") -> Deadline:
        return cls(time.monotonic() + seconds, words or f"within {seconds:g} s")

    def wait_for(self, work: Callable[[], T]) -> T:
        """The result of ``work``, or ``Expired`` at the deadline.

        It runs in a thread, since nothing can interrupt a name lookup, a proxy's handshake or a walk over dead
        addresses.
        """
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        thread.join(min(self.at - time.monotonic(), threading.TIMEOUT_MAX))
        if not future.done():
            raise Expired
        return future.result()

    @contextmanager
    def for_replies(self) -> Iterator[None]:
        """A reply that begins in this block is not read past the deadline, which ends a thread that was given up.

        Once the deadline has passed, the block is not entered.
        """
        if time.monotonic() >= self.at:
            raise Expired
        token = _deadline.set(self.at)
        try:
            yield
        finally:
            _deadline.reset(token)


def enforce_in(manager: Any) -> None:
    """Make the connections of a urllib3 pool manager honour ``Deadline.for_replies``."""
    classes = manager.pool_classes_by_scheme
    manager.pool_classes_by_scheme = {scheme: _pool_class(base) for scheme, base in classes.items()}


@cache
def _pool_class(base: Any) -> type:
    connection = type(base.ConnectionCls.__name__, (base.ConnectionCls,), {"response_class": _Response})
    return type(base.__name__, (base,), {"ConnectionCls": connection})


class _Response(http.client.HTTPResponse):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fp = io.BufferedReader(_Reader(self.fp.detach(), _deadline.get()))


class _Reader(io.RawIOBase):
    def __init__(self, raw: Any, deadline: float) -> None:
        self._raw, self._deadline = raw, deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if time.monotonic() > self._deadline:
            raise Expired
        count: int | None = self._raw.readinto(buffer)
        return count

    def close(self) -> None:
        self._raw.close()
        super().close()
