"""A loopback proxy that records requests to a lab server and breaks chosen ones."""

import json
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from tests.lab import Cluster
from tests.lab.client import WRITE_METHODS

HOP_HEADERS = {"connection", "keep-alive", "transfer-encoding", "content-length", "accept-encoding"}
REASONS = {401: "Unauthorized", 403: "Forbidden", 404: "NotFound", 409: "Conflict", 429: "TooManyRequests"}
# What a load balancer or a sign-on proxy says in the server's place, without asking it.
GATEWAY_ANSWERS = {
    "gateway-404": (404, "text/plain", b"404 page not found\n"),
    "gateway-json-404": (404, "application/json", b'{"message": "no Route matched with those values"}'),
    "gateway-302": (302, "text/html", b"<a href='/sign-in'>Found</a>"),
    "gateway-page": (200, "text/html", b"<html>Sign in</html>"),
    "gateway-json": (200, "application/json", b"{}"),
    "gateway-204": (204, "text/plain", b""),
}


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, list[str]]
    body: Any
    headers: dict[str, str] = field(repr=False)
    status: int | None = None  # The server's, even if the reply was then lost. None if the request was cut.
    response: Any = field(default=None, repr=False)
    fault: str | int | None = None

    @property
    def is_write(self):
        return self.method in WRITE_METHODS

    @property
    def is_watch(self):
        return self.query.get("watch", [""])[0].lower() in ("1", "true")


@dataclass
class _Fault:
    countdown: int
    how: str | int
    when: Callable[[Request], bool] | None


class Proxy:
    """Serves a Cluster or a NetBox, with TLS if `serve_with` is a context. The client's credentials are passed on."""

    def __init__(self, upstream, before=None, after=None, serve_with=None):
        self.upstream = upstream
        self.before, self.after = before, after
        self.requests = []
        self.connections = 0
        self.retry_after = "0"
        self._faults, self._errors, self._sockets = [], [], set()
        self._lock = threading.Lock()
        self._tls = ssl.create_default_context(cadata=upstream.ca_pem) if isinstance(upstream, Cluster) else None
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        if serve_with:
            self._server.socket = serve_with.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if serve_with else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Stop, and raise what a hook raised: in the proxy's own thread it could not fail the test."""
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._errors:
            raise self._errors[0]

    @property
    def kubeconfig(self):
        config = self.upstream.config()
        config["clusters"][0]["cluster"] = {"server": self.url}
        return config

    @property
    def writes(self):
        return [request for request in self.requests if request.is_write]

    @property
    def pending(self):
        return len(self._faults)

    def clear(self):
        with self._lock:
            self.requests, self._faults = [], []

    def fail(self, nth, how, when=None):
        """Break the nth request from now, counting from 1 and only those that `when` accepts."""
        if nth < 1:
            raise ValueError("nth counts from 1")
        with self._lock:
            self._faults.append(_Fault(nth, _checked(how), when))

    def rewrite_headers(self, headers):
        """The headers of an answer that is passed on. A subclass can change them."""
        return headers

    def _admit(self, request):
        with self._lock:
            self.requests.append(request)
            for fault in self._faults:
                fault.countdown -= fault.when is None or bool(fault.when(request))
                if not fault.countdown:
                    request.fault = fault.how
            self._faults = [fault for fault in self._faults if fault.countdown]
        self._call(self.before, request)

    def _call(self, hook, request):
        try:
            how = hook(request) if hook else None
            if isinstance(how, str | int) and not isinstance(how, bool):
                request.fault = _checked(how)
        except Exception as error:
            self._errors.append(error)

    def _connect(self):
        if self._tls:
            return HTTPSConnection("127.0.0.1", self.upstream.port, context=self._tls)
        return HTTPConnection(urlsplit(self.upstream.url).netloc)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    proxy: Proxy


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.proxy = self.server.proxy
        self.far = self.proxy._connect()
        self.proxy._sockets.add(self.connection)
        self.proxy.connections += 1
        with suppress(OSError, HTTPException):  # Either side may go away, which tests do on purpose.
            super().handle()
        self.proxy._sockets -= {self.connection, self.far.sock}
        self.far.close()

    def relay(self):
        length = int(self.headers.get("Content-Length", 0))
        body, url = self.rfile.read(length), urlsplit(self.path)
        if len(body) < length:
            raise ConnectionError("the client went away in the middle of its request")
        query = parse_qs(url.query, keep_blank_values=True)
        request = Request(self.command, url.path, query, _parsed(body), dict(self.headers))
        self.proxy._admit(request)
        if request.fault == "cut":
            self.close_connection = True
        elif request.fault in GATEWAY_ANSWERS:
            request.status, content_type, content = GATEWAY_ANSWERS[request.fault]
            self.reply(request.status, [("Content-Type", content_type), ("Location", "/sign-in")], content)
        elif isinstance(request.fault, int):
            self.refuse(request)
        else:
            self.pass_on(request, body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = relay

    def refuse(self, request):
        status = request.status = request.fault
        message = f"{status} made by the test proxy"
        request.response = {"detail": message}
        if isinstance(self.proxy.upstream, Cluster):
            failure = {"status": "Failure", "reason": REASONS.get(status, "InternalError"), "code": status}
            request.response = {"kind": "Status", "apiVersion": "v1", "message": message, **failure}
        headers = [("Content-Type", "application/json")]
        if status == 429:
            headers.append(("Retry-After", str(self.proxy.retry_after)))
        self.reply(status, headers, json.dumps(request.response).encode())

    def pass_on(self, request, body):
        # Host is kept, so that NetBox's links to further pages lead back through the proxy.
        self.far.request(self.command, self.path, body or None, dict(_end_to_end(self.headers.items())))
        self.proxy._sockets.add(self.far.sock)
        response = self.far.getresponse()
        request.status = response.status
        content = None if request.is_watch and response.status == 200 else response.read()
        request.response = _parsed(content)
        self.proxy._call(self.proxy.after, request)
        if request.fault:
            self.close_connection = True
            return
        self.reply(response.status, self.proxy.rewrite_headers(_end_to_end(response.getheaders())), content)
        if content is None:
            while chunk := response.read1(1 << 16):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")

    def reply(self, status, headers, content):
        self.send_response_only(status)
        framing = ("Transfer-Encoding", "chunked") if content is None else ("Content-Length", len(content))
        for name, value in [*headers, framing]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content or b"")


def _checked(how):
    if how in ("cut", "lose", *GATEWAY_ANSWERS):
        return how
    if str(how).isdigit() and 400 <= int(how) < 600:
        return int(how)
    raise ValueError(f'a fault is "cut", "lose", one of GATEWAY_ANSWERS or a status from 400 to 599, not {how!r}')


def _end_to_end(headers):
    return [(name, value) for name, value in headers if name.lower() not in HOP_HEADERS]


def _parsed(content):
    try:
        return json.loads(content) if content else None
    except ValueError:
        return content
