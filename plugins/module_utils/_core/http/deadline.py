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
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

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

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """No connection that is made in this block, and no reply that begins in it, is waited for past the deadline.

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
    """Make the connections of a urllib3 pool manager honour ``Deadline.enforced``."""
    classes = manager.pool_classes_by_scheme
    manager.pool_classes_by_scheme = {scheme: _pool_class(base) for scheme, base in classes.items()}


@cache
def _pool_class(base: Any) -> Any:
    if base.ConnectionCls.response_class is _Response:
        return base

    def connect(connection: Any) -> None:
        _within_deadline(partial(base.ConnectionCls.connect, connection))

    members = {"response_class": _Response, "connect": connect}
    bounded = type(base.ConnectionCls.__name__, (base.ConnectionCls,), members)
    return type(base.__name__, (base,), {"ConnectionCls": bounded})


def _within_deadline(work: Callable[[], None]) -> None:
    """In a thread, since nothing can interrupt a name lookup, a proxy's handshake or a walk over dead addresses."""
    future: Future[None] = Future()

    def run() -> None:
        try:
            work()
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(None)

    thread = threading.Thread(target=copy_context().run, args=[run], daemon=True)
    thread.start()
    thread.join(min(_deadline.get() - time.monotonic(), threading.TIMEOUT_MAX))
    if not future.done():
        raise Expired
    future.result()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_Reader(self.fp.detach(), sock, _deadline.get()))


class _Reader(io.RawIOBase):
    def __init__(self, raw: Any, sock: Any, deadline: float) -> None:
        self._raw, self._sock, self._deadline = raw, sock, deadline
        self._silence: float = sock.gettimeout() or math.inf

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise Expired
        ends_first = left < self._silence
        if ends_first:
            self._sock.settimeout(left)  # urllib3 sets it anew for each request.
        try:
            count: int | None = self._raw.readinto(buffer)
        except TimeoutError:
            if ends_first:
                raise Expired from None
            raise
        return count

    def close(self) -> None:
        self._raw.close()
        super().close()
