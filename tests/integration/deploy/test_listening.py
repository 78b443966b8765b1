"""A watch's probes, and its login as a pod whose token is replaced."""

import socket
import urllib.error
import urllib.request

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube import connection
from ansible_collections.berth.infra.plugins.module_utils._reconcile import controllers as registry
from tests.lab.cluster import ACCOUNTS
from tests.lab.processes import free_port
from tests.support import eventually
from tests.support.pools import NODES, Yard
from tests.support.proxy import Proxy
from tests.support.reconcile import reconcile, watching

KINDS = ["IPAddressClaim"]


def status_of(port, path):
    try:
        return (
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}").status
        )
    except urllib.error.HTTPError as error:
        return error.code
    except OSError:
        return None


@pytest.mark.usefixtures("installed")
def test_a_watch_that_cannot_read_is_alive_and_not_ready(management, namespace):
    port = free_port()
    with Proxy(management) as proxy:
        proxy.before = lambda request: 500 if request.path.endswith("/ipaddressclaims") else None
        with watching(proxy.kubeconfig, kinds=KINDS, namespaces=[namespace], listen=f"127.0.0.1:{port}"):
            eventually(lambda: status_of(port, "/healthz") == 200)
            assert [status_of(port, path) for path in ("/readyz", "/metrics", "/other")] == [503, 200, 404]
            proxy.before = None
            eventually(lambda: status_of(port, "/readyz") == 200)
    assert status_of(port, "/healthz") is None


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"listen": "8080", "duration": 1}, "such as 0.0.0.0:8080"),
        ({"listen": "127.0.0.1:70000", "duration": 1}, "such as 0.0.0.0:8080"),
        ({"listen": "127.0.0.1:8080"}, "Set duration"),
    ],
)
def test_a_bad_listen_is_refused(management, options, said):
    assert said in reconcile(management.config(), **options)["msg"]


def test_a_port_that_is_taken_is_named(management, namespace):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        assert (
            "Cannot listen" in reconcile(management.config(), namespaces=[namespace], listen=listen, duration=1)["msg"]
        )


@pytest.mark.usefixtures("installed")
def test_a_watch_goes_on_with_a_pods_next_token(management, unique, tmp_path, monkeypatch):
    def mount(name):
        account = management.account(f"{unique}-{name}", registry.rules(KINDS))
        (tmp_path / "next").write_text(account["users"][0]["user"]["token"])
        (tmp_path / "next").replace(tmp_path / "token")

    def serve(name):
        yard.make_claim(name)
        eventually(lambda: yard.get("IPAddressClaim", name).get("status", {}).get("addressRef"))

    (tmp_path / "ca.crt").write_bytes(management.ca_file.read_bytes())
    monkeypatch.setattr(connection, "_POD_ACCOUNT", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(management.port))
    mount("old")
    with Yard(management) as yard, watching(None, kinds=KINDS, namespaces=[yard.namespace]) as result:
        yard.make("InClusterIPPool", "nodes", NODES)
        serve("before")
        old = (tmp_path / "token").read_text()
        mount("new")
        management.delete(f"/api/v1/namespaces/{ACCOUNTS}/serviceaccounts/{unique}-old")
        review = {"spec": {"token": old}}
        eventually(
            lambda: (
                not management.post("/apis/authentication.k8s.io/v1/tokenreviews", review)["status"].get(
                    "authenticated"
                )
            )
        )
        serve("after")
    assert not result.get("failed"), result
