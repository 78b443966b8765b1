"""The tests of both backends on Argo CD's own API server. BERTH_PEER_ARGOCD names its multi-call binary."""

import json
import os
from base64 import b64decode
from dataclasses import replace

import pytest
import requests

from tests.integration.argocd.test_both_backends import TestOwnership, TestRegistration, TestTokens  # noqa: F401
from tests.lab import scratch
from tests.lab.common import run, server_environment
from tests.lab.processes import Server, flags, free_port, listening
from tests.support import eventually
from tests.support.argocd import ARGOCD_DEFINITIONS, RBAC, Argo, Tenant, tenant  # noqa: F401
from tests.support.argocd_stand_in import TYPE
from tests.support.installed import install_definitions
from tests.support.proxy import Proxy

BINARY = os.environ.get("BERTH_PEER_ARGOCD")
pytestmark = pytest.mark.skipif(not BINARY, reason="BERTH_PEER_ARGOCD does not name an argocd binary")


def _prepare(cluster):
    install_definitions(cluster, ARGOCD_DEFINITIONS)
    cluster.post("/api/v1/namespaces", {"metadata": {"name": "argocd"}})
    for plural, name in (("configmaps", "argocd-cm"), ("configmaps", "argocd-rbac-cm"), ("secrets", "argocd-secret")):
        metadata = {"name": name, "labels": {"app.kubernetes.io/part-of": "argocd"}}
        cluster.post(f"/api/v1/namespaces/argocd/{plural}", {"metadata": metadata})


def _secret(cluster, name, key):
    return b64decode(cluster.get(f"/api/v1/namespaces/argocd/secrets/{name}")["data"][key]).decode()


@pytest.fixture(scope="module")
def server(lab):
    with lab.scratch_cluster(controllers=False) as cluster, scratch.scratch_folder(lab.home, "argocd") as folder:
        _prepare(cluster)
        port, redis, unused = free_port(), free_port(), free_port()
        argv = [lab.bin("redis-server"), "--bind", "127.0.0.1", "--port", str(redis), "--save", ""]
        Server(folder, "redis").start(argv).wait_until(lambda: listening(redis))
        options = {
            "kubeconfig": cluster.lab_kubeconfig,
            "namespace": "argocd",
            "address": "127.0.0.1",
            "port": port,
            "metrics-address": "127.0.0.1",
            "metrics-port": free_port(),
            "redis": f"127.0.0.1:{redis}",
            "repo-server": f"127.0.0.1:{unused}",
            "dex-server": f"127.0.0.1:{unused}",
            "staticassets": folder / "assets",
        }
        env = {"ARGOCD_BINARY_NAME": "argocd-server", "HOME": str(folder)}
        Server(folder, "argocd").start([BINARY, *flags(options)], env).wait_until(lambda: listening(port))
        (ca_file := folder / "argocd.crt").write_text(_secret(cluster, "argocd-secret", "tls.crt"))
        url = f"https://localhost:{port}"
        login = {"username": "admin", "password": _secret(cluster, "argocd-initial-admin-secret", "password")}
        session = requests.post(f"{url}/api/v1/session", json=login, verify=str(ca_file), timeout=120)
        yield Argo(cluster, "argocd", "rest", url, session.json()["token"], str(ca_file))


@pytest.fixture(params=["secret", "rest"])
def argo(request, server):
    server.management.delete(server.path, labelSelector=TYPE)
    server.management.delete(server.path, labelSelector="berth.infra/component")
    server.remove_applications()
    eventually(lambda: server.entries() == [])
    return replace(server, backend=request.param)


def test_argocd_connects_with_what_was_stored(argo, tenant):  # noqa: F811
    """An update makes Argo CD log in to the cluster and note its version."""
    argo.ensure(tenant)
    argo.working(tenant)
    path = f"/api/v1/clusters/{tenant.name}?id.type=name&updatedFields=name"
    info = argo.api("PUT", path, json={"name": tenant.name})["info"]
    assert info["connectionState"]["status"] == "Successful" and info["serverVersion"]
    assert not argo.ensure(tenant)["changed"]


def test_a_cluster_from_the_real_command_line_is_adopted_and_can_be_handed_back(argo, lab, tmp_path):
    with lab.scratch_cluster() as cluster:
        system = Tenant(cluster, "kube-system", cluster.server)
        (kubeconfig := tmp_path / "kubeconfig").write_text(json.dumps(cluster.config(cert=True)))
        env = server_environment(HOME=str(tmp_path), ARGOCD_AUTH_TOKEN=argo.token, ARGOCD_BINARY_NAME="argocd")
        add = [BINARY, "cluster", "add", cluster.name, "--name=acme", "--yes", f"--kubeconfig={kubeconfig}"]
        add += [f"--server={argo.url.removeprefix('https://')}", f"--server-crt={argo.ca_file}", "--grpc-web"]
        run(*add, env=env, timeout=300)
        args = {"name": "acme", "cluster_kubeconfig": str(kubeconfig)}
        assert argo.run(**args)["reason"] == "NotOwned"
        argo.ensure(adopt=True, **args)
        assert "certData" not in argo.working(system)["config"]["tlsClientConfig"]
        assert system.names("secrets") == ["argocd-manager-long-lived-token"]
        run(*add, "--upsert", env=env, timeout=300)
        assert len(argo.entries()) == 1
        argo.ensure(state="absent", adopt=True, **args)
        assert (argo.entries(), system.names("secrets")) == ([], [])
        assert cluster.get(f"{RBAC}/clusterrolebindings/argocd-manager-role-binding") is None


def test_a_cluster_that_argocd_cannot_reach_is_waiting(server, tenant):  # noqa: F811
    def only_berth(request):
        return None if request.headers["User-Agent"].startswith("berth") else 401

    with Proxy(tenant.cluster, before=only_berth) as proxy:
        result = server.run(tenant.at(proxy.url))
    assert (result["status"], result["reason"]) == ("waiting", "ArgoCDCannotConnect"), result


def test_argocds_certificate_is_verified_unless_the_task_says_otherwise(server):
    assert server.info(argocd_ca_cert=None)["reason"] == "UntrustedServer"
    assert server.info(argocd_ca_cert=None, argocd_validate_certs=False, name="in-cluster")["clusters"]
    assert server.info(argocd_token="not-a-token")["reason"] == "Unauthorized"
