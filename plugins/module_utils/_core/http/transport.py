"""JSON over HTTP to one endpoint, with its login and its retries. Safe to share between threads."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import urlencode

from ..clock import ServerClock
from ..engine import write_log
from ..errors import RequestFailed
from ..libraries import optional, require
from ..logins.logins import Logins
from ..task.redaction import Secrets
from . import login, pools, replies
from .deadline import TIMEOUTS_PER_REQUEST, Deadline
from .endpoint import Endpoint
from .replies import Allowance
from .retry import retrying
from .server import Request, Server, Trace

with optional():
    import urllib3

JSON = "application/json"


class Transport:
    def __init__(
        self,
        endpoint: Endpoint,
        secrets: Secrets,
        logins: Logins,
        *,
        timeout: float,
        read_only: bool,
        trace: Trace | None = None,
    ) -> None:
        require("kubernetes")
        self.endpoint = endpoint
        self.timeout = timeout
        self.read_only = read_only
        self.clock = ServerClock()
        self._secrets = secrets
        self._logins = logins
        url, _, self._own_query = endpoint.server.partition("?")  # That query may be a credential, so it is not shown.
        self._server = Server(url, secrets, trace)
        self._visit = Allowance.of_tenant(timeout) if endpoint.of_tenant else None
        self._log_in()

    def close(self) -> None:
        pools.close(self._manager)

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, Any] | None = None,
        content_type: str = JSON,
        accept: str = JSON,
        is_read: bool = False,
        logged: bool = True,
    ) -> Any:
        """The decoded answer, within three times the timeout for all tries together.

        ``is_read`` marks a POST that stores nothing, such as an access review. A caller that turns ``logged`` off
        notes its write itself.
        """
        request = Request(method, path, _encoded(query or {}))
        is_read = is_read or method == "GET"
        if self.read_only and not is_read:
            raise RuntimeError(f"Check mode tried to send {request}.")
        headers = {"Accept": accept}
        if method != "GET":
            headers["Content-Type"] = content_type
        payload = None if body is None else json.dumps(body).encode()
        send = partial(self._send, request, headers, payload, self.timeout)
        with self._deadline(TIMEOUTS_PER_REQUEST * self.timeout) as deadline:
            answer = self._persist(partial(self._try, request, send, deadline), is_read=is_read)
        if logged and not is_read:
            write_log.note(method, self._server.location(request))
        return answer

    def stream(self, path: str, query: Mapping[str, Any], *, seconds: float, accept: str = JSON) -> Iterator[Any]:
        """Each line of an answer that the server ends after ``seconds``, decoded, as it arrives."""
        request = Request("GET", path, _encoded(query))
        send = partial(self._send, request, {"Accept": accept}, None, seconds + self.timeout)
        with self._deadline(seconds + TIMEOUTS_PER_REQUEST * self.timeout) as deadline:
            for value in self._server.follow(request, send, deadline, self._allowance()):
                if value is None:
                    raise self._server.wrong_server(request)
                yield value

    def wrong_server(self, request: str) -> RequestFailed:
        """The error for an answer that is not the API's own."""
        return self._server.wrong_server(request)

    def too_large(self, request: str, excess: str) -> RequestFailed:
        return self._server.too_large(request, excess)

    def _log_in(self, refused: Endpoint | None = None) -> None:
        current = self._logins.current(self.endpoint, refused)
        self._secrets.add(current.token, current.password, current.key)
        self._headers = login.headers(current)
        self._manager = pools.manager_for(current, self._secrets)
        self._logged_in = current

    def _allowance(self) -> Allowance:
        return self._visit or Allowance(replies.MAX_SIZE)

    @contextmanager
    def _deadline(self, seconds: float) -> Iterator[Deadline]:
        """A request's deadline, which is earlier when a tenant's cluster has used up most of its time."""
        started, allowance = time.monotonic(), self._allowance()
        try:
            if seconds <= allowance.seconds:
                yield Deadline.after(seconds)
            else:
                yield Deadline.after(allowance.seconds, "in the time left for this cluster")
        finally:
            allowance.seconds -= time.monotonic() - started

    def _persist(self, one_try: Callable[[], Any], *, is_read: bool) -> Any:
        """Retry, and log in again after a 401: a long run can outlive a short-lived token."""
        used = self._logged_in
        try:
            return retrying(one_try, is_read=is_read, timeout=self.timeout)
        except RequestFailed as error:
            if error.status != 401 or not (self.endpoint.token_file or self.endpoint.plugin):
                raise
        self._log_in(refused=used)
        return retrying(one_try, is_read=is_read, timeout=self.timeout)

    def _try(self, request: Request, send: Callable[[], Any], deadline: Deadline) -> Any:
        reply = self._server.ask(request, send, deadline, self._allowance())
        if reply.status >= 300:
            raise self._server.refusal(request, reply)
        if reply.is_empty:
            return {}
        if reply.body is None:
            raise self._server.wrong_server(request)
        return reply.body

    def _send(self, request: Request, headers: Mapping[str, str], payload: bytes | None, silence: float) -> Any:
        url = f"{self._server.url.rstrip('/')}{request.path}"
        if query := "&".join(filter(None, (self._own_query, request.query))):
            url += f"?{query}"
        response = self._manager.request(
            request.method,
            url,
            body=payload,
            headers=urllib3.HTTPHeaderDict([*self._headers, *headers.items()]),
            timeout=urllib3.Timeout(connect=self.timeout, read=silence),
            retries=False,
            redirect=False,
            preload_content=False,
        )
        self.clock.set(response.headers.get("Date", ""))
        return response


def _encoded(query: Mapping[str, Any]) -> str:
    return urlencode({key: value for key, value in query.items() if value is not None}, doseq=True)
