"""Kubeconfigs that are missing, wrong or someone else's, and the ways to name Argo CD."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from ansible_collections.berth.infra.plugins.modules.argocd_cluster import MODULE
from tests.support.argocd import only_secrets, put_kubeconfig, token_of
from tests.support.argocd_stand_in import TYPE, secret_of
from tests.support.proxy import Proxy

pytestmark = only_secrets


def from_secret(argo, tenant, config=None, key="value", **args):
    if config is not None:
        put_kubeconfig(argo.management, argo.namespace, "admin", config, key)
    return argo.run(
        tenant, cluster_kubeconfig=None, kubeconfig_secret={"name": "admin"}, namespace=argo.namespace, **args
    )


def test_a_missing_secret_is_waiting_and_leaves_nothing(argo, tenant):
    result = from_secret(argo, tenant)
    assert (result["status"], result["reason"], result["changed"]) == ("waiting", "SecretMissing", False)
    assert f"{argo.namespace}/admin" in result["msg"] and argo.management.items(argo.path) == []


@pytest.mark.parametrize(
    ("text", "key", "reason", "said"),
    [
        ("{}", "admin.conf", "KeyMissing", "admin.conf"),
        ("token: [hunter2", "value", "InvalidInput", "not valid YAML"),
        ("", "value", "InvalidInput", "selects no context"),
    ],
)
def test_a_bad_kubeconfig_fails_with_the_cause(argo, tenant, text, key, reason, said):
    result = from_secret(argo, tenant, text, key)
    assert (result["status"], result["reason"], result["changed"]) == ("failed", reason, False)
    assert said in result["msg"] and "hunter2" not in json.dumps(result)


def test_a_kubeconfig_from_windows_is_read(argo, tenant):
    assert (
        from_secret(argo, tenant, "\ufeff" + yaml.safe_dump(tenant.config).replace("\n", "\r\n"))["status"] == "ready"
    )


def test_a_secret_may_refer_to_a_file_only_if_the_task_trusts_it(argo, tenant, tmp_path):
    (file := tmp_path / "token").write_text(tenant.cluster.token)
    config = tenant.config
    config["users"][0]["user"] = {"tokenFile": str(file)}
    refused = from_secret(argo, tenant, config)
    assert refused["reason"] == "UnsafeKubeconfig" and "trust_kubeconfig" in refused["msg"]
    assert from_secret(argo, tenant, trust_kubeconfig=True)["status"] == "ready"


def test_a_wrong_login_or_ca_is_a_failure_and_not_waiting(argo, tenant, lab):
    assert argo.run(tenant, cluster_kubeconfig=tenant.cluster.config(token="wrong"))["reason"] == "Unauthorized"
    assert (
        argo.run(tenant, cluster_kubeconfig=lab.tenants["b"].config(server=tenant.server))["reason"]
        == "UntrustedServer"
    )


def test_a_missing_namespace_in_the_target_is_named_and_argocd_sees_no_entry(argo, tenant):
    result = argo.run(tenant, namespaces=["no-such-namespace"])
    assert result["reason"] == "NamespaceMissing" and "target cluster" in result["msg"] and argo.secrets() == []
    argo.ensure(tenant)
    argo.ensure(tenant, state="absent")
    assert tenant.leftovers() == []


def test_the_stored_token_is_not_sent_to_a_new_address(argo, tenant, lab):
    argo.ensure(tenant)
    with Proxy(lab.tenants["b"]) as elsewhere:
        argo.run(tenant.at(elsewhere.url))
    assert elsewhere.requests
    assert token_of(argo.working(tenant)) not in str([request.headers for request in elsewhere.requests])


def test_a_server_that_refuses_service_account_tokens_is_not_registered(argo, tenant):
    def only_the_admin(request):
        return None if tenant.cluster.token in request.headers["Authorization"] else 401

    with Proxy(tenant.cluster, before=only_the_admin) as proxy:
        for _ in range(2):
            assert argo.run(tenant.at(proxy.url))["reason"] == "TokenRejected"
    assert argo.secrets() == [] and len(tenant.names("secrets")) == 1


def test_a_server_that_is_not_kubernetes_fails_only_its_own_item(argo, tenant):
    class Agreeable(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n{"ok": true}')

    with HTTPServer(("127.0.0.1", 0), Agreeable) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        odd = tenant.at(f"http://127.0.0.1:{server.server_port}").item | {"name": "odd"}
        results = argo.run(clusters=[odd, tenant.item])["clusters"]
    assert [each["reason"] for each in results] == ["WrongServer", "Ready"]


def test_a_broken_config_is_repaired(argo, tenant):
    argo.ensure(tenant)
    argo.management.patch(f"{argo.path}/{argo.secrets()[0]['metadata']['name']}", {"stringData": {"config": "{"}})
    assert argo.ensure(tenant)["changed"]
    argo.working(tenant)


def test_the_remains_of_a_cluster_deleted_in_argocd_need_adopt(argo, tenant):
    remains = secret_of(tenant.entry("old"))
    del remains["metadata"]["labels"][TYPE]
    argo.management.post(argo.path, remains)
    assert argo.run(tenant)["reason"] == "NotOwned"
    argo.ensure(tenant, adopt=True)
    argo.working(tenant)


def test_the_environment_names_the_rest_api_but_a_namespace_comes_first(argo, tenant, monkeypatch):
    monkeypatch.setenv("ARGOCD_SERVER", f"{argo.url}/api/v1/")
    assert "ARGOCD_AUTH_TOKEN" in MODULE.execute(tenant.item)["msg"]
    monkeypatch.setenv("ARGOCD_AUTH_TOKEN", argo.token)
    assert MODULE.execute(tenant.item | {"part_of": tenant.name})["backend"] == "rest"
    result = argo.ensure(tenant)
    assert (result["backend"], result["changed"]) == ("secret", False)
    assert [outcome.status for outcome in argo.offboard(tenant.name)] == ["absent"]
    assert (argo.secrets(), tenant.names("serviceaccounts")) == ([], [])
