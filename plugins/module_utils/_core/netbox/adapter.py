"""The requests session that pynetbox sends through, with an adapter for what pynetbox lacks.

The adapter adds the limits, the retries, ``If-Match`` and the trace. It hands pynetbox only NetBox's own successes, and
raises ``RequestFailed`` for the rest: pynetbox would take a gateway's 200 for a result and its 404 for "absent".
"""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from ..clock import ServerClock
from ..engine import write_log
from ..http import deadline, pools
from ..http.deadline import TIMEOUTS_PER_REQUEST, Deadline
from ..http.replies import Allowance
from ..http.retry import retrying
from ..http.server import Request
from ..libraries import optional
from ..task.context import Context
from ..task.options import from_environment
from . import connection
from .answers import ROOT, VERSION_HEADER, NetBoxServer

with optional():
    import requests

_AT_ONCE = 4  # NetBox has few workers, and most writes queue for one lock anyway.


@dataclass
class Condition:
    """The version that a write names. It also takes the answer, which pynetbox's ``Record.save`` does not return."""

    etag: str
    answer: Any = None


_condition: ContextVar[Condition | None] = ContextVar("condition", default=None)


@contextmanager
def if_match(etag: str) -> Iterator[Condition]:
    """The write in this block applies only to that version. pynetbox has no way to pass a header."""
    condition = Condition(etag)
    token = _condition.set(condition)
    try:
        yield condition
    finally:
        _condition.reset(token)


class Adapter:
    """A transport adapter around requests' own. Safe to share between threads."""

    def __init__(self, context: Context, url: str) -> None:
        self.server = NetBoxServer(url, context.secrets, context.trace if context.mode.trace else None)
        self.clock = ServerClock()
        self.version: tuple[int, ...] = ()
        """NetBox's major and minor version, known after its first answer."""
        self._timeout, self._read_only = context.timeout, context.check
        self._verify = connection.verification(context.params)
        if not self._verify:
            pools.allow_insecure()
        self._headers = connection.headers(context.params)
        context.secrets.add(*self._headers.values())
        self._connections = context.lasting(_connections)
        self._slots = threading.Semaphore(_AT_ONCE)
        for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
            context.secrets.add_url(from_environment(name))

    def mount_on(self, session: Any) -> None:
        session.mount("http://", self)
        session.mount("https://", self)
        session.headers.update({"User-Agent": "berth", "Accept": "application/json", "Accept-Language": "en"})
        session.headers["Content-Type"] = "application/json"  # NetBox before 4.3.6 sends API-Version only with this.
        session.headers.update(self._headers)
        session.auth = lambda request: request  # Or an entry in ~/.netrc would replace the token.
        session.trust_env = not pools.is_loopback(self.server.url)

    def send(self, prepared: Any, **settings: Any) -> Any:
        """NetBox's response to a request that succeeded. The session calls this."""
        request = _named(prepared)
        is_read = request.method == "GET"
        if self._read_only and not is_read:
            raise RuntimeError(f"Check mode tried to send {request}.")
        settings |= {"timeout": self._timeout, "stream": True}
        if self._verify is not True:
            settings["verify"] = self._verify  # On the session, it would lose to REQUESTS_CA_BUNDLE.
        condition = _condition.get()
        if condition:
            prepared.headers["If-Match"] = condition.etag
        response = retrying(partial(self._try, request, prepared, settings), is_read=is_read, timeout=self._timeout)
        if condition:
            condition.answer = response.json()
        if not is_read:
            write_log.note(request.method, f"NetBox {request.path}")
        return response

    def close(self) -> None:
        """The connections outlast the session."""

    def _try(self, request: Request, prepared: Any, settings: dict[str, Any]) -> Any:
        response: Any = None

        def send() -> Any:
            nonlocal response
            response = self._connections.send(prepared, **settings)
            response.raw.decode_content = True
            return response.raw

        with self._slots:
            seconds = TIMEOUTS_PER_REQUEST * self._timeout
            reply = self.server.ask(request, send, Deadline.after(seconds, f"in {seconds} s"), Allowance())
        if stated := reply.headers.get(VERSION_HEADER):
            self.version = tuple(map(int, re.findall(r"[0-9]{1,4}", stated)))
            self.clock.set(reply.headers.get("Date", ""))
        self.server.check(request, reply, sent_list=(prepared.body or b"").startswith(b"["))
        response.json = lambda: reply.body  # It has been read and decoded within the limits.
        return response


def _connections(context: Context) -> Any:
    """One pool for a whole watch: a new connection costs a handshake, and may reach a worker that is still cold."""
    is_tls = urlsplit(connection.url(context.params)).scheme == "https"
    tls = {"ssl_context": connection.tls_context(context.params)} if is_tls else {}

    class WithOwnTls(requests.adapters.HTTPAdapter):
        def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
            host, settings = super().build_connection_pool_key_attributes(*args, **kwargs)
            return host, {**settings, **tls}

        def proxy_manager_for(self, *args: Any, **kwargs: Any) -> Any:
            manager = super().proxy_manager_for(*args, **kwargs)
            deadline.enforce_in(manager)
            return manager

    adapter = WithOwnTls()
    deadline.enforce_in(adapter.poolmanager)
    return adapter


def _named(prepared: Any) -> Request:
    url = urlsplit(prepared.url)
    endpoint = url.path.rpartition(ROOT)[2].rstrip("/")
    return Request(prepared.method, endpoint or ROOT, url.query)
