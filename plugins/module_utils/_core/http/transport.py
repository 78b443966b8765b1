"""JSON over HTTP to one endpoint: timeouts, retries, proxies and errors. Safe to share between threads."""

from __future__ import annotations

import json
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote, urlencode, urlsplit

from .. import clock
from ..engine import write_log
from ..errors import TOO_LARGE, TOO_SLOW, InvalidInput, RequestFailed
from ..kube.kinds import dig
from ..kube.kubeconfig import Endpoint
from ..libraries import optional, require
from ..reasons import Reason
from ..task.options import from_environment
from ..task.redaction import Secrets
from . import deadline, login, replies
from .replies import Allowance
from .retry import retrying

with optional():
    import urllib3

JSON = "application/json"
_KEPT_CONNECTIONS = 64
_TIMEOUTS_PER_REQUEST = 3
_LONGEST_QUOTE = 2000


def _proxied_pool(endpoint: Endpoint, proxy: str) -> Any:
    """The Kubernetes client knows the rules for SOCKS and ``no_proxy``. It is slow to import, so only this pays."""
    from kubernetes.client import Configuration, rest

    configuration = Configuration(host=endpoint.server)
    configuration.proxy = proxy
    configuration.no_proxy = endpoint.no_proxy or from_environment("NO_PROXY", "no_proxy")
    try:
        if (parts := urlsplit(proxy)).username and parts.scheme in ("http", "https"):
            pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            configuration.proxy_headers = urllib3.make_headers(proxy_basic_auth=pair)
        return rest.RESTClientObject(configuration).pool_manager
    except ImportError:
        raise InvalidInput("A SOCKS proxy needs the Python package PySocks. Install it.") from None
    except (ValueError, urllib3.exceptions.HTTPError):
        raise InvalidInput("proxy must be a URL such as http://proxy.example.com:3128.") from None


def _pool(endpoint: Endpoint, secrets: Secrets) -> Any:
    server = urlsplit(endpoint.server)
    variable = f"{server.scheme}_proxy"
    local = server.hostname in ("localhost", "::1") or str(server.hostname).startswith("127.")
    proxy = endpoint.proxy or (None if local else from_environment(variable.upper(), variable))
    secrets.add_url(proxy)
    pool = _proxied_pool(endpoint, proxy) if proxy else urllib3.PoolManager()
    deadline.enforce_in(pool)
    pool.connection_pool_kw["maxsize"] = _KEPT_CONNECTIONS
    if server.scheme == "https":
        context = login.tls_context(endpoint)
        pool.connection_pool_kw.update(
            ssl_context=context, cert_reqs=context.verify_mode, server_hostname=endpoint.tls_server_name
        )
    if endpoint.insecure:
        warnings.filterwarnings("ignore", category=urllib3.exceptions.InsecureRequestWarning)
    return pool


class _Request(NamedTuple):
    method: str
    path: str
    query: Mapping[str, Any]
    headers: Mapping[str, str]
    payload: bytes | None = None

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


class Transport:
    def __init__(self, endpoint: Endpoint, secrets: Secrets, *, timeout: float, read_only: bool) -> None:
        require("kubernetes")
        self.endpoint = endpoint
        self.timeout = timeout
        self.read_only = read_only
        self._secrets = secrets
        self._base, _, self._own_query = endpoint.server.partition("?")
        self._visit = Allowance.of_tenant(timeout) if endpoint.of_tenant else None
        self.clock = clock.ServerClock()
        self._log_in()

    def _log_in(self) -> None:
        current = login.refreshed(self.endpoint)
        self._secrets.add(current.token, current.password, current.key)
        self._headers = login.headers(current)
        self._pool = _pool(current, self._secrets)

    def close(self) -> None:
        pools = self._pool.pools
        for key in pools.keys():  # noqa: SIM118  # The container refuses plain iteration.
            pools[key].close()  # Forgetting a pool would leave its connections to the garbage collector.
        self._pool.clear()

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
        is_read = is_read or method == "GET"
        if self.read_only and not is_read:
            raise RuntimeError(f"Check mode tried to send {method} {path}.")
        payload = None if body is None else json.dumps(body).encode()
        headers = {"Accept": accept} | ({} if method == "GET" else {"Content-Type": content_type})
        request = _Request(method, path, query or {}, headers, payload)
        with self._limited(request, _TIMEOUTS_PER_REQUEST * self.timeout) as until:
            send = partial(self._send, request, until)
            answer = self._persist(partial(deadline.wait_for, send, until), is_read=is_read)
        if logged and not is_read:
            write_log.note(method, f"{self._base}{path}")
        return answer

    def stream(self, path: str, query: Mapping[str, Any], *, seconds: float, accept: str = JSON) -> Iterator[Any]:
        """Each line of an answer that the server ends after ``seconds``, decoded, as it arrives."""
        request = _Request("GET", path, query, {"Accept": accept})
        with (
            self._limited(request, seconds + _TIMEOUTS_PER_REQUEST * self.timeout) as until,
            self._exchange(request, seconds + self.timeout, until) as response,
        ):
            for line in replies.lines(response):
                yield self._decoded(line, request)

    def wrong_server(self, request: str) -> RequestFailed:
        """The error for an answer that is not the API's own. Whatever gave it may have passed a write on."""
        fix = "Check the URL, and any gateway in front of the server."
        msg = f"{self._base} did not answer {request} as its API does. {fix}"
        return RequestFailed(502, msg, reason=Reason.WRONG_SERVER)

    def too_large(self, request: str, excess: str) -> RequestFailed:
        msg = f"{self._base} passed Berth's limit at {request}: it sent {excess}. Check what runs at that address."
        return RequestFailed(0, msg, reason=TOO_LARGE)

    @property
    def _allowance(self) -> Allowance:
        return self._visit or Allowance(replies.MAX_SIZE)

    @contextmanager
    def _limited(self, request: _Request, seconds: float) -> Iterator[float]:
        """Gives a request's deadline, and turns a limit that it passes into the item's failure."""
        started, allowance = time.monotonic(), self._allowance
        try:
            if allowance.seconds <= 0:
                raise deadline.Expired
            yield started + min(seconds, allowance.seconds)
        except deadline.Expired:
            late = f"within {seconds:g} s" if seconds <= allowance.seconds else "in the time left for this cluster"
            msg = f"{self._base} did not finish its answer to {request} {late}. Check it, or raise request_timeout."
            raise RequestFailed(0, msg, reason=TOO_SLOW) from None
        except replies.TooLarge as excess:
            raise self.too_large(str(request), str(excess)) from None
        finally:
            allowance.seconds -= time.monotonic() - started

    def _persist(self, send: Callable[[], Any], *, is_read: bool) -> Any:
        try:
            return retrying(send, is_read=is_read, timeout=self.timeout)
        except RequestFailed as error:
            if error.status != 401 or not (self.endpoint.token_file or self.endpoint.plugin):
                raise
        self._log_in()  # A long run can outlive a short-lived token.
        return retrying(send, is_read=is_read, timeout=self.timeout)

    def _send(self, request: _Request, until: float) -> Any:
        with self._exchange(request, self.timeout, until) as response:
            data = self._allowance.read(response)
        return self._decoded(data, request) if data else {}

    def _decoded(self, data: bytes, request: _Request) -> Any:
        try:
            return self._allowance.parse(data)
        except ValueError:
            raise self.wrong_server(str(request)) from None

    @contextmanager
    def _exchange(self, request: _Request, silence: float, until: float) -> Iterator[Any]:
        method, path, query, headers, payload = request
        if time.monotonic() >= until:
            raise deadline.Expired
        arguments = urlencode({key: value for key, value in query.items() if value is not None}, doseq=True)
        search = "&".join(filter(None, (self._own_query, arguments)))
        try:
            with deadline.replies_until(until):
                response = self._pool.request(
                    method,
                    f"{self._base.rstrip('/')}{path}{'?' if search else ''}{search}",
                    body=payload,
                    headers=urllib3.HTTPHeaderDict([*self._headers, *headers.items()]),
                    timeout=urllib3.Timeout(connect=self.timeout, read=silence),
                    retries=False,
                    redirect=False,
                    preload_content=False,
                )
            try:
                self.clock.set(response.headers.get("Date", ""))
                if response.status >= 300:
                    raise self._refusal(response, request)
                yield response
            finally:
                response.close()  # Ends the connection only if the answer was not read to its end.
                response.release_conn()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            reason = Reason.UNTRUSTED_SERVER if "CERTIFICATE_VERIFY_FAILED" in str(error) else None
            msg = f"No answer from {self._base} to {request}: {self._quoted(str(error))}"
            raise RequestFailed(0, msg, reason=reason) from None

    def _refusal(self, response: Any, request: _Request) -> RequestFailed:
        try:
            body = self._allowance.parse(self._allowance.read(response))
        except ValueError:
            body = None
        message = dig(body, "message")
        said = message if isinstance(message, str) else response.reason or "no explanation"
        return RequestFailed(
            response.status,
            f"{self._base} answered {response.status} to {request}: {self._quoted(said)}",
            retry_after=response.headers.get("Retry-After"),
            server_status=body if dig(body, "kind") == "Status" else None,
        )

    def _quoted(self, said: str) -> str:
        """A server's words, short and safe to print. Scrubbed first, as half a secret would not be recognised."""
        short = self._secrets.scrub(said)[:_LONGEST_QUOTE]
        return "".join(character if character.isprintable() else " " for character in short)
