"""When a request is sent again, and how long to pause first."""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from typing import TypeVar

from ..errors import RequestFailed
from ..reasons import Reason

T = TypeVar("T")
_TRIES = 5


def back_off(attempt: int) -> float:
    """Seconds to pause after failure number ``attempt`` (from 0). Random, so that rivals fall out of step."""
    return float(min(2.0, 0.05 * 2**attempt) * random.uniform(0.5, 1.5))


def _asked_pause(header: str | None) -> float:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    if not header:
        return 0.0
    try:
        return float(header) if header.strip().isdigit() else parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0


def retrying(send: Callable[[], T], *, is_read: bool, timeout: float) -> T:
    """Send a request, again where that is safe, starting no try later than ``timeout`` after the first.

    A write is repeated only after 429, which says that the server did nothing. After any other
    failure its caller must look up what happened.
    """
    deadline = time.monotonic() + timeout
    attempt = 0
    while True:
        try:
            return send()
        except RequestFailed as error:
            pause = max(back_off(attempt), _asked_pause(error.retry_after))
            attempt += 1
            is_last = attempt == _TRIES or time.monotonic() + pause > deadline
            if is_last or not _may_repeat(error, is_read=is_read):
                raise
            time.sleep(pause)


def _may_repeat(error: RequestFailed, *, is_read: bool) -> bool:
    if error.status == 429:
        return True
    return is_read and error.reason in (Reason.UNREACHABLE, Reason.SERVER_ERROR)
