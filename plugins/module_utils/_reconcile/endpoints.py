"""What a watch answers over HTTP: its metrics, and a pod's two probes. None of them holds a secret."""

from __future__ import annotations

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .._core.errors import InvalidInput
from .metrics import Metrics
from .spec import Address
from .watch import Watch


class _Handler(BaseHTTPRequestHandler):
    timeout = 10  # For a client that connects and says nothing.

    def __init__(self, watch: Watch, metrics: Metrics, *connection: Any) -> None:
        self._watch, self._metrics = watch, metrics
        super().__init__(*connection)

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._answer(HTTPStatus.OK, self._metrics.as_text())
        elif path == "/healthz":
            self._verdict(self._watch.is_alive)
        elif path == "/readyz":
            self._verdict(self._watch.is_ready)
        else:
            self._answer(HTTPStatus.NOT_FOUND, b"Ask for /metrics, /healthz or /readyz.\n")

    def _verdict(self, is_well: bool) -> None:
        status = HTTPStatus.OK if is_well else HTTPStatus.SERVICE_UNAVAILABLE
        self._answer(status, f"{status.phrase}\n".encode())

    def _answer(self, status: HTTPStatus, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Probes would fill the log."""


class _IPv6Server(ThreadingHTTPServer):
    address_family = socket.AF_INET6


@contextmanager
def answering(address: Address | None, watch: Watch, metrics: Metrics) -> Iterator[None]:
    """Listen on the address, if there is one, until the block ends."""
    if address is None:
        yield
        return
    make = _IPv6Server if ":" in address.host else ThreadingHTTPServer
    try:
        server = make(address, partial(_Handler, watch, metrics))
    except OSError as error:
        raise InvalidInput(f"Cannot listen on port {address.port} of {address.host}: {error}. Change listen.") from None
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
