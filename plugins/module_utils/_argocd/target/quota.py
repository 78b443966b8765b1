"""How much of a run one tenant's cluster may take. ``Transport`` bounds one visit; this bounds their sum."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass
from typing import Any

from ..._core.errors import BerthError, RequestFailed
from ..._core.http.transport import Transport
from ..._core.reasons import Reason
from ..reasons import ArgoCDReason

REQUESTS = 200
REQUESTS_PER_NAMESPACE = 20
TIMEOUTS = 10
"""The time for all of an item's requests, in units of ``request_timeout``."""


@dataclass
class Quota:
    """What one item has spent, over all its rounds and connections."""

    namespaces: int = 0
    """How many of them the task or the stored entry names. The cluster's own word does not count."""
    requests: int = 0
    seconds: float = 0

    def exceeded(self, timeout: float) -> str | None:
        """The limit that has been reached, in words."""
        if self.requests >= (most := REQUESTS + REQUESTS_PER_NAMESPACE * self.namespaces):
            return f"{most} requests"
        if self.seconds >= TIMEOUTS * timeout:
            return f"{TIMEOUTS * timeout:g} s ({TIMEOUTS} times request_timeout)"
        return None


class MeteredTransport:
    """Stands in for a transport, and charges each request to a quota."""

    def __init__(self, transport: Transport, quota: Quota) -> None:
        self._transport, self._quota = transport, quota

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def request(self, method: str, path: str, *args: Any, **options: Any) -> Any:
        quota, server = self._quota, self._transport.endpoint.server
        if limit := quota.exceeded(self._transport.timeout):
            msg = f"{server} has taken the {limit} that one cluster gets in a run. Check its API server."
            raise BerthError(ArgoCDReason.TARGET_OVER_LIMIT, msg)
        quota.requests += 1
        started = time.monotonic()
        try:
            answer = self._transport.request(method, path, *args, **options)
        finally:
            quota.seconds += time.monotonic() - started
        try:
            json.dumps(answer, ensure_ascii=False, allow_nan=False).encode()  # Or no URL or diff could hold it.
        except ValueError:
            msg = f"{server} answered {method} {path} with invalid text or numbers. Check the kubeconfig's server."
            raise RequestFailed(502, msg, reason=Reason.MALFORMED) from None  # So that a write is looked up.
        return answer
