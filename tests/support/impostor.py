"""A loopback server that answers chosen requests in a cluster's place, with any bytes, and passes the rest on."""

import json
import ssl
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def head(status=200, **headers):
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} Scripted\r\nConnection: close\r\n{lines}\r\n".encode()


def reply(body, status=200, **headers):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return [head(status, Content_Length=len(data), **headers), data]


def kubeconfig_for(cluster, url):
    config = cluster.config()
    config["clusters"][0]["cluster"] = {"server": url}
    return config


@contextmanager
def impostor(cluster, answer):
    """Gives its URL. `answer(method, path)` gives the chunks of a raw reply, or None for the cluster's own."""
    tls = ssl.create_default_context(cadata=cluster.ca_pem)

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with suppress(OSError):  # Berth hangs up on an endless reply.
                for chunk in answer(self.command, self.path) or self.passed_on(body):
                    self.wfile.write(chunk)

        do_GET = do_POST = do_PATCH = do_DELETE = respond

        def passed_on(self, body):
            with closing(HTTPSConnection("127.0.0.1", cluster.port, context=tls)) as far:
                far.request(self.command, self.path, body or None, dict(self.headers))
                response = far.getresponse()
                yield head(response.status)
                yield from iter(response.read1, b"")

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
