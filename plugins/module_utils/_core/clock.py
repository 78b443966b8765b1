"""Times as Kubernetes writes them."""

from __future__ import annotations

import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import lru_cache

_parsed = lru_cache(maxsize=4)(parsedate_to_datetime)  # Every answer of one second has the same.


def now() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime, *, micro: bool = False) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ" if micro else "%Y-%m-%dT%H:%M:%SZ")


class ServerClock:
    """A server's time, from the Date header of its latest answer. Berth's own stands in until there is one."""

    def __init__(self) -> None:
        self._reading: tuple[datetime, float] | None = None

    @property
    def is_set(self) -> bool:
        """Whether the server has stated its time."""
        return self._reading is not None

    def set(self, date: str) -> None:
        with suppress(ValueError, OverflowError):
            stated = _parsed(date)
            self._reading = (stated.replace(tzinfo=stated.tzinfo or UTC), time.monotonic())

    def now(self) -> datetime:
        """It lags by up to a second, so nothing is taken to have run out early."""
        if self._reading is None:
            return now()
        stated, arrived = self._reading
        return stated + timedelta(seconds=time.monotonic() - arrived)
