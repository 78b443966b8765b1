"""The one exception family. Each error carries the ``reason`` that its item reports."""

from __future__ import annotations

import re
import traceback
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any

from .reasons import Reason


class BerthError(Exception):
    """A failure that the user can act on. Its text never holds a secret."""

    def __init__(self, reason: StrEnum, msg: str) -> None:
        super().__init__(msg)
        self.reason = reason
        self.msg = msg


class InvalidInput(BerthError):
    """An option is wrong. The message names the field and the fix."""

    def __init__(self, msg: str) -> None:
        super().__init__(Reason.INVALID_INPUT, msg)


class NotConfigured(BerthError):
    """No connection is given for a server. Work that can do without that server may go on."""

    def __init__(self, msg: str) -> None:
        super().__init__(Reason.NOT_CONFIGURED, msg)


class Waiting(BerthError):
    """Nothing is wrong, but only a later run can finish the item."""


class Bug(BerthError):
    """An exception that Berth did not expect. Its own text is left out, as it may quote a secret."""

    def __init__(self, error: Exception) -> None:
        frames = traceback.extract_tb(error.__traceback__)
        name = type(error).__name__
        place = f" in {Path(frames[-1].filename).name}, line {frames[-1].lineno}" if frames else ""
        super().__init__(
            Reason.INTERNAL_ERROR, f"This is a bug in Berth: {name}{place}. Please report it; -vvv shows more."
        )
        self.traceback = "".join(["Traceback (most recent call last):\n", *frames.format(), name])


def as_failure(error: Exception) -> BerthError:
    """Any exception as something that an item can report."""
    return error if isinstance(error, BerthError) else Bug(error)


_REASONS = {
    0: Reason.UNREACHABLE,
    401: Reason.UNAUTHORIZED,
    403: Reason.FORBIDDEN,
    404: Reason.NOT_FOUND,
    409: Reason.CONFLICT,
    429: Reason.THROTTLED,
}
TOO_LARGE, TOO_SLOW = PAST_A_LIMIT = (Reason.REPLY_TOO_LARGE, Reason.REPLY_TOO_SLOW)


def _reason_for(status: int) -> Reason:
    if status >= 500:
        return Reason.SERVER_ERROR
    return _REASONS.get(status, Reason.REJECTED)


class RequestFailed(BerthError):
    """A server refused a request, or gave no answer (``status`` 0).

    ``server_status`` is the Kubernetes Status object that came with the refusal. A gateway's own answer has none.
    """

    def __init__(
        self,
        status: int,
        msg: str,
        *,
        reason: StrEnum | None = None,
        retry_after: str | None = None,
        server_status: Mapping[str, Any] | None = None,
    ) -> None:
        # urllib3 quotes memory addresses. With them, a status that holds this text would be rewritten on every try.
        msg = re.sub(" at 0x[0-9a-f]+", "", msg)
        super().__init__(reason or _reason_for(status), msg)
        self.status = status
        self.retry_after = retry_after
        self.server_status = server_status

    @property
    def uncertain(self) -> bool:
        """Whether the server may have acted all the same, so that a write must be looked up."""
        return self.status == 0 or self.status >= 500

    @property
    def stale(self) -> bool:
        """Whether reading again and planning anew may get past this."""
        if self.reason in PAST_A_LIMIT:
            return False
        return self.uncertain or self.reason in (Reason.CONFLICT, Reason.NOT_FOUND)
