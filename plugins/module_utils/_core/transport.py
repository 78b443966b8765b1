"""JSON over HTTP to one endpoint: timeouts, retries, proxies and errors. Safe to share between threads."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlencode, urlsplit

from . import clock, login
from .errors import InvalidInput, RequestFailed
from .kubeconfig import Endpoint
from .libraries import optional, require
from .options import from_environment
from .redaction import Secrets
from .retry import retrying

with optional():
    import urllib3

JSON = "application/json"
_KEPT_CONNECTIONS = 64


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
    pool.connection_pool_kw["maxsize"] = _KEPT_CONNECTIONS
    if server.scheme == "https":
        context = login.tls_context(endpoint)
        pool.connection_pool_kw.update(
            ssl_context=context, cert_reqs=context.verify_mode, server_hostname=endpoint.tls_server_name
        )
    if endpoint.insecure:
        warnings.filterwarnings("ignore", category=urllib3.exceptions.InsecureRequestWarning)
    return pool


class Transport:
    def __init__(self, endpoint: Endpoint, secrets: Secrets, *, timeout: float, read_only: bool) -> None:
        require("kubernetes")
        self.endpoint = endpoint
        self.timeout = timeout
        self.read_only = read_only
        self._secrets = secrets
        self.clock = clock.ServerClock()
        self._log_in()

    def _log_in(self) -> None:
        current = login.refreshed(self.endpoint)
        self._secrets.add(current.token, current.password, current.key)
        self._headers = login.headers(current)
        self._pool = _pool(current, self._secrets)

    def close(self) -> None:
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
    ) -> Any:
        """The decoded answer. ``is_read`` marks a POST that stores nothing, such as an access review."""
        is_read = is_read or method == "GET"
        if self.read_only and not is_read:
            raise RuntimeError(f"Check mode tried to send {method} {path}.")
        payload = None if body is None else json.dumps(body).encode()
        headers = {"Accept": accept} | ({} if method == "GET" else {"Content-Type": content_type})

        def send() -> Any:
            with self._exchange(method, path, query, headers, payload, self.timeout) as response:
                data = response.read()
            try:
                return json.loads(data) if data else {}
            except ValueError:
                msg = f"{self.endpoint.server} did not answer {method} {path} with JSON. Is it the API's address?"
                raise RequestFailed(502, msg, reason="WrongServer") from None

        try:
            return retrying(send, is_read=is_read, timeout=self.timeout)
        except RequestFailed as error:
            if error.status != 401 or not (self.endpoint.token_file or self.endpoint.plugin):
                raise
        self._log_in()  # A long run can outlive a short-lived token.
        return retrying(send, is_read=is_read, timeout=self.timeout)

    def stream(self, path: str, query: Mapping[str, Any], *, silence: float, accept: str = JSON) -> Iterator[Any]:
        """Each line of a long answer, decoded, as it arrives."""
        with self._exchange("GET", path, query, {"Accept": accept}, None, silence) as response:
            rest = b""
            while chunk := response.read1(65536):
                *lines, rest = (rest + chunk).split(b"\n")
                yield from (json.loads(line) for line in lines if line.strip())

    @contextmanager
    def _exchange(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None,
        headers: Mapping[str, str],
        payload: bytes | None,
        silence: float,
    ) -> Iterator[Any]:
        base, _, own_query = self.endpoint.server.partition("?")
        arguments = urlencode({key: value for key, value in (query or {}).items() if value is not None}, doseq=True)
        search = "&".join(filter(None, (own_query, arguments)))
        try:
            response = self._pool.request(
                method,
                f"{base.rstrip('/')}{path}{'?' if search else ''}{search}",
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
                    raise self._refusal(response, f"{method} {path}")
                yield response
            finally:
                response.close()  # Ends the connection only if the answer was not read to its end.
                response.release_conn()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            reason = "UntrustedServer" if "CERTIFICATE_VERIFY_FAILED" in str(error) else ""
            raise RequestFailed(0, f"No answer from {base} to {method} {path}: {error}", reason=reason) from None

    def _refusal(self, response: Any, request: str) -> RequestFailed:
        try:
            said = str(json.loads(response.read())["message"])[:2000]
        except (ValueError, KeyError, TypeError):
            said = response.reason or "no explanation"
        msg = f"{self.endpoint.server} answered {response.status} to {request}: {said}"
        return RequestFailed(response.status, msg, retry_after=response.headers.get("Retry-After"))
