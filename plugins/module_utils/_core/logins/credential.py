"""What a login plugin gives, and how it fails."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field

from ..errors import BerthError
from ..reasons import Reason

_MARGIN = 10  # Seconds, as in kubectl. A request needs time to arrive, and clocks differ.


@dataclass(frozen=True)
class Credential:
    token: str | None = field(default=None, repr=False)
    cert: str | None = field(default=None, repr=False)
    key: str | None = field(default=None, repr=False)
    expires: float = math.inf
    """By ``time.time``."""

    @property
    def is_expired(self) -> bool:
        return time.time() + _MARGIN >= self.expires


def failure(msg: str) -> BerthError:
    return BerthError(Reason.LOGIN_FAILED, msg)
