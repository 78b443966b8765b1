"""Pass values between the workers of one run.

A registered result would be copied to every host, which grows with the square of their number.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ansible import constants


class Notes:
    """Values without secrets, in the private folder that Ansible removes at its end. Each ``scope`` has its own."""

    def __init__(self, scope: str) -> None:
        self._scope = scope

    def _path(self, key: str) -> Path:
        digest = hashlib.sha256(json.dumps([self._scope, key]).encode()).hexdigest()
        return Path(getattr(constants, "DEFAULT_LOCAL_TMP"), f"berth-{digest}")  # noqa: B009

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep the other workers waiting."""
        with self._path("lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def leave(self, key: str, value: Any) -> None:
        self._path(key).write_text(json.dumps(value), encoding="utf-8")

    def has(self, key: str) -> bool:
        return self._path(key).exists()

    def peek(self, key: str) -> Any:
        """What was left under this key, or None."""
        return json.loads(self._path(key).read_text(encoding="utf-8")) if self.has(key) else None

    def take(self, key: str) -> Any:
        """Like ``peek``, but only once."""
        value = self.peek(key)
        self._path(key).unlink(missing_ok=True)
        return value

    def extend(self, key: str, values: list[Any]) -> list[Any]:
        """Add to the list under this key, and return what it held before."""
        before: list[Any] = self.take(key) or []
        self.leave(key, before + values)
        return before
