"""Spoil JSON one field at a time, and serve a cluster's answers spoilt."""

import json
import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.argocd_stand_in import call

ODD = (None, 7, "odd", [], [None], ["odd"], [{}], {}, {"odd": []})


def paths(value, start=()):
    """The path of the value itself and of everything in it."""
    yield start
    entries = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, entry in entries:
        yield from paths(entry, (*start, key))


def replaced(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new)
    return copy


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def serve(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        token = self.headers["Authorization"].removeprefix("Bearer ")
        entry = {
            "server": self.server.cluster.server,
            "config": {"bearerToken": token, "tlsClientConfig": self.server.tls},
        }
        status, answer = call(
            entry,
            self.path.partition("&continue=")[0],
            self.command,
            body,
            self.headers.get("Content-Type", "application/json"),
        )
        if status < 300:
            answer = self.server.edit(self.command, self.path.partition("?")[0], answer)
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = do_PATCH = do_DELETE = serve


@contextmanager
def editing(cluster, edit):
    """Gives the URL of the cluster, where each successful answer is `edit(method, path, answer)`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.cluster, server.edit = cluster, edit
        server.tls = {"caData": b64encode(cluster.ca_pem.encode()).decode()}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
