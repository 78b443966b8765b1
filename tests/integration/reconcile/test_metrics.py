"""Metrics, in a file and pushed. A small HTTP server stands in for a gateway that wants a login or refuses."""

import base64
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import requests

from ansible_collections.berth.infra.plugins.module_utils._reconcile import watch
from tests.lab.processes import Server, free_port, listening
from tests.support import eventually
from tests.support.ingress import control_plane
from tests.support.reconcile import reconcile, samples, watching

KIND = "TenantControlPlane"


@pytest.fixture
def gateway():
    class Handler(BaseHTTPRequestHandler):
        def do_PUT(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            server.pushes.append((self.path, self.headers["Authorization"], body))
            self.send_response_only(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pushes, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_file_holds_durations_and_outcomes(account, scope, management, namespace, tmp_path):
    control_plane(management, namespace)
    control_plane(management, namespace, "bad", section={})
    file = tmp_path / "berth.prom"
    reconcile(account, **scope, metrics_file=str(file), check=True)
    assert not file.exists()
    reconcile(account, **scope, metrics_file=str(file))
    assert list(tmp_path.iterdir()) == [file]
    text = file.read_text()
    assert samples(text, "resources", "status") == {"ready": 1, "waiting": 0, "failed": 1}
    assert samples(text, "outcomes_total", "status") == {"ready": 2, "failed": 2}
    assert samples(text, "changes_total", "kind") == samples(text, "duration_seconds_count", "kind") == {KIND: 2}
    bounds = list(samples(text, "duration_seconds_bucket", "le"))
    assert (
        len(bounds) == 41 and bounds[:6] == ["0.005", "0.01", "0.025", "0.05", "0.1", "0.15"] and bounds[-2] == "60.0"
    )


def test_a_watch_publishes_as_it_goes(account, scope, management, namespace, tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "PUBLISH_EVERY", 0.2)
    control_plane(management, namespace)
    file = tmp_path / "berth.prom"
    with watching(account, **scope, metrics_file=str(file)):
        eventually(lambda: file.exists() and samples(file.read_text(), "resources", "status").get("ready") == 1)


def test_a_push_logs_in_and_a_refusal_is_a_warning_without_the_password(account, scope, gateway):
    url = f"http://berth:marker%40pw@127.0.0.1:{gateway.server_port}/"
    assert "warnings" not in reconcile(account, **scope, metrics_gateway=url, metrics_job="often", installation="east")
    ((path, login, text),) = gateway.pushes
    assert path == "/metrics/job/often/installation/east" and samples(text, "resources", "status")["ready"] == 0
    assert login == f"Basic {base64.b64encode(b'berth:marker@pw').decode()}"
    gateway.status = 500
    result = reconcile(account, **scope, metrics_gateway=url)
    assert not result.get("failed") and "metrics_gateway" in result["warnings"][0] and "marker" not in str(result)


def test_promtool_finds_no_fault(yard, everything, monitoring, tmp_path):
    promtool, file = monitoring("promtool"), tmp_path / "berth.prom"
    yard.pool()
    reconcile(everything, namespaces=[yard.namespace], metrics_file=str(file))
    text = file.read_text()
    assert all(name in text for name in ("pool_addresses{", "kind_skipped{", "duration_seconds_bucket{"))
    checked = subprocess.run([promtool, "check", "metrics"], input=text, text=True, capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


def test_a_real_gateway_takes_the_push(yard, everything, monitoring, tmp_path):
    port = free_port()
    argv = [monitoring("prometheus-pushgateway"), f"--web.listen-address=127.0.0.1:{port}", "--persistence.file="]
    server = Server(tmp_path, "pushgateway").start(argv)
    try:
        server.wait_until(lambda: listening(port))
        yard.pool()
        result = reconcile(everything, namespaces=[yard.namespace], metrics_gateway=f"http://127.0.0.1:{port}")
        text = requests.get(f"http://127.0.0.1:{port}/metrics", timeout=60).text
    finally:
        server.stop()
    assert "warnings" not in result and samples(text, "pool_addresses", "state")["used"] == 0
    assert samples(text, "pool_addresses", "job").keys() == {"berth"}
