"""A stand-in for an OIDC issuer whose refresh tokens work only once."""

import base64
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

CLIENT = {"client_id": "kubernetes", "client_secret": "clientMARKER"}


def jwt(**claims):
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.signature"


class Issuer(ThreadingHTTPServer):
    """Gives out `id_token`. With `client_in_form`, it refuses a client that is named in the header."""

    def __init__(self, id_token, *, client_in_form=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.id_token, self.client_in_form = id_token, client_in_form
        self.url = f"http://127.0.0.1:{self.server_port}/realms/main"
        self.refresh_token, self.refreshes = "firstMARKER", 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def user(self):
        """A kubeconfig's user whose id-token has expired."""
        config = {name.replace("_", "-"): value for name, value in CLIENT.items()}
        config |= {"idp-issuer-url": self.url, "id-token": jwt(exp=1), "refresh-token": self.refresh_token}
        return {"auth-provider": {"name": "oidc", "config": config}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {"issuer": self.server.url, "token_endpoint": f"{self.server.url}/token"})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        with self.server.lock:
            if not self.knows_client(form):
                self.answer(401, {"error": "invalid_client"})
            elif form["refresh_token"] != self.server.refresh_token:
                self.answer(400, {"error": "invalid_grant", "message": f"{form['refresh_token']} is spent"})
            else:
                self.server.refresh_token = f"{secrets.token_hex(4)}MARKER"
                self.server.refreshes += 1
                tokens = {"id_token": self.server.id_token, "refresh_token": self.server.refresh_token}
                self.answer(200, tokens | {"access_token": "unused", "token_type": "Bearer"})

    def knows_client(self, form):
        if self.server.client_in_form:
            return CLIENT.items() <= form.items()
        return self.headers["Authorization"] == f"Basic {base64.b64encode(':'.join(CLIENT.values()).encode()).decode()}"

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass
