"""A forward proxy that wants a login, and leads to one loopback port only."""

import base64
import select
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def connect_proxy(port, *, login):
    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            if self.headers["Proxy-Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}":
                self.send_error(407)
                return
            server.tunnels += 1
            with socket.create_connection(("127.0.0.1", port)) as upstream, suppress(OSError):
                self.send_response(200)
                self.end_headers()
                other = {upstream: self.connection, self.connection: upstream}
                while (ready := select.select(list(other), [], [], 30)[0]) and (data := ready[0].recv(65536)):
                    other[ready[0]].sendall(data)

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.tunnels, server.port = 0, server.server_port
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
