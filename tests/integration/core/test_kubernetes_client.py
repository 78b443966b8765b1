"""The Kubernetes client, through the simplest module that uses it."""

import json
import socket
import sys

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube import client
from tests.support.connect_proxy import connect_proxy
from tests.support.proxy import Proxy


def logging_in_with(management, user):
    config = management.config()
    config["users"][0]["user"] = user
    return config


def test_each_kind_of_login_works(run, management, tmp_path):
    (tmp_path / "token").write_text(management.token + "\n")
    api = "client.authentication.k8s.io/v1"
    answer = json.dumps({"apiVersion": api, "kind": "ExecCredential", "status": {"token": management.token}})
    plugin = {"apiVersion": api, "command": sys.executable, "args": ["-c", f"print({answer!r})"]}
    logins = [
        {"kubeconfig": management.config(cert=True)},
        {"kubeconfig": str(management.kubeconfig)},
        {"kubeconfig": logging_in_with(management, {"tokenFile": str(tmp_path / "token")})},
        {"kubeconfig": logging_in_with(management, {"exec": plugin})},
        {
            "kubeconfig": None,
            "host": management.server,
            "api_key": management.token,
            "ca_cert": str(management.ca_file),
        },
        {"kubeconfig": None, "host": management.server, "api_key": management.token, "validate_certs": False},
    ]
    assert [run(**login)["msg"] for login in logins] == [""] * len(logins)


def test_a_server_that_cannot_be_asked_is_never_taken_as_absent(run, management, lab):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        unreachable = management.config(server=f"https://127.0.0.1:{closed.getsockname()[1]}")
        assert run(state="absent", kubeconfig=unreachable)["reason"] == "Unreachable"
    assert run(state="absent", host=f"{management.server}/wrong")["reason"] == "WrongServer"
    assert run(state="absent", host=lab.tenants["a"].server)["reason"] == "UntrustedServer"
    assert run(state="absent", api_key="not-a-token")["reason"] == "Unauthorized"


@pytest.mark.parametrize("how", ["cut", "lose", 409, 429, 500])
@pytest.mark.parametrize("args", [{"name": "new"}, {"hostname": "b.example.test"}, {"state": "absent"}], ids=str)
def test_a_failed_write_is_looked_up_and_then_finished(run, management, how, args):
    run()
    with Proxy(management) as proxy:
        proxy.fail(1, how, when=lambda request: request.method != "GET")
        result = run(kubeconfig=proxy.kubeconfig, **args)
        assert (result["changed"], result["msg"]) == (True, "")
        assert len(proxy.writes) == (1 if how == "lose" else 2)
    assert not run(**args)["changed"]


def test_lists_are_paged(run, management, monkeypatch):
    items = [{"name": f"n{number}"} for number in range(7)]
    run(ingresses=items)
    monkeypatch.setattr(client, "PAGE", 3)
    with Proxy(management) as proxy:
        assert not run(kubeconfig=proxy.kubeconfig, ingresses=items)["changed"]
        assert len([request for request in proxy.requests if request.path.endswith("/ingresses")]) == 3


def test_a_proxy_with_a_login_is_used_unless_no_proxy_names_the_host(run, management):
    with connect_proxy(management.port, login="me:p@ssMARKER") as proxy:
        good, bad = (f"http://me:{password}@127.0.0.1:{proxy.port}" for password in ("p%40ssMARKER", "wrongMARKER"))
        assert run(proxy=good, no_proxy="example.test")["status"] == "ready"
        assert proxy.tunnels == 1
        refused = run(proxy=bad, no_proxy="example.test")
        assert refused["failed"] and "407" in refused["msg"] and "MARKER" not in json.dumps(refused)
        assert run(proxy=good, no_proxy="example.test,127.0.0.1")["status"] == "ready"
        assert proxy.tunnels == 1
