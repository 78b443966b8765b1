"""The shipped credential types lead Berth to a server with a private CA. The server only answers with an empty list."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ansible_collections.berth.infra.plugins.modules import argocd_cluster_info, netbox_claim_info
from tests.integration.awx.jobs import inject


class EmptyList(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.logins.add(self.headers["Authorization"].split()[-1])
        body = json.dumps({"items": None, "results": [], "count": 0, "next": None}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def server(management):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(management.folder / "server.crt", management.folder / "server.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), EmptyList) as server:
        server.socket, server.logins = tls.wrap_socket(server.socket, server_side=True), set()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("kind", "module"), [("Berth NetBox", netbox_claim_info), ("Berth Argo CD", argocd_cluster_info)]
)
def test_the_token_is_sent_only_once_the_credential_has_the_ca(kind, module, server, management, tmp_path, monkeypatch):
    def ask(**more):
        url = f"https://127.0.0.1:{server.server_port}/"
        for name, value in inject(kind, tmp_path, url=url, token="injected-token", **more).items():
            monkeypatch.setenv(name, value)
        return module.MODULE.execute({})

    assert "certificate" in ask()["msg"].lower() and server.logins == set()
    ask(ca_cert=management.ca_pem)
    assert server.logins == {"injected-token"}
