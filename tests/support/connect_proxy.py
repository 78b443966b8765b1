"""Forward proxies that lead to one loopback port only, whatever they are asked for."""

import base64
import select
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import StreamRequestHandler, ThreadingTCPServer

SOCKS_ADDRESS_SIZES = {1: 4, 4: 16}


@contextmanager
def connect_proxy(port, *, login=None):
    """An HTTP proxy."""

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            if login and self.headers["Proxy-Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}":
                self.send_error(407)
                return
            self.send_response(200)
            self.end_headers()
            _tunnel(self, port)

        def log_message(self, *args):
            pass

    with _serving(Handler) as server:
        yield server


@contextmanager
def socks_proxy(port):
    """A SOCKS5 proxy, as `ssh -D` opens one."""

    class Handler(StreamRequestHandler):
        def handle(self):
            _, methods = self.rfile.read(2)
            self.rfile.read(methods)
            self.wfile.write(b"\5\0")
            *_, kind = self.rfile.read(4)
            size = SOCKS_ADDRESS_SIZES.get(kind) or self.rfile.read(1)[0]
            self.rfile.read(size + 2)
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            _tunnel(self, port)

    with _serving(Handler) as server:
        yield server


def _tunnel(handler, port):
    handler.server.tunnels += 1
    with socket.create_connection(("127.0.0.1", port)) as upstream, suppress(OSError):
        other = {upstream: handler.connection, handler.connection: upstream}
        while (ready := select.select(list(other), [], [], 30)[0]) and (data := ready[0].recv(65536)):
            other[ready[0]].sendall(data)


@contextmanager
def _serving(handler):
    server = ThreadingTCPServer(("127.0.0.1", 0), handler)
    server.daemon_threads = True
    server.tunnels, server.port = 0, server.server_address[1]
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
