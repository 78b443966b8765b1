"""Through a real Traefik, a client sees the API server's own certificate and logs in with its client certificate."""

import json

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SERVICE
from ansible_collections.berth.infra.plugins.module_utils._ingress.kinds import GATEWAY
from tests.lab.common import LabError
from tests.support import eventually
from tests.support.ingress import ingress


def logs_in(tenant, host, port, folder):
    """kubectl trusts only the tenant's CA and has no token, so a proxy that opened TLS could not pass."""
    config = tenant.config(cert=True, server=f"https://127.0.0.1:{port}")
    config["clusters"][0]["cluster"]["tls-server-name"] = host
    (folder / "kubeconfig").write_text(json.dumps(config))
    try:
        answer = tenant.kubectl(
            "--kubeconfig", folder / "kubeconfig", "--request-timeout=20s", "auth", "whoami", "-ojson"
        )
    except LabError:
        return False
    return json.loads(answer)["status"]["userInfo"]["extra"]["authentication.kubernetes.io/credential-id"][
        0
    ].startswith("X509")


def expose(cluster, namespace, tenant, host, **options):
    service = {"type": "ExternalName", "externalName": "localhost", "ports": [{"port": tenant.port}]}
    cluster.post(SERVICE.path(namespace), {"metadata": {"name": tenant.name}, "spec": service})
    backend = {"name": tenant.name, "port": tenant.port}
    result = ingress(cluster.config(), name=tenant.name, namespace=namespace, hostname=host, service=backend, **options)
    assert result["status"] == "ready", result


def test_nginx_routes_each_name_to_its_own_tenant(lab, management, namespace, tmp_path):
    hosts = {name: f"{namespace}-{name}.k8s.example.test" for name in lab.tenants}
    for name, tenant in lab.tenants.items():
        expose(management, namespace, tenant, hosts[name], passthrough="nginx", ingress_class_name="nginx")
    for name, tenant in lab.tenants.items():
        eventually(
            lambda name=name, tenant=tenant: logs_in(tenant, hosts[name], lab.traefik_port, tmp_path), interval=1
        )
    assert not logs_in(lab.tenants["a"], hosts["b"], lab.traefik_port, tmp_path)


def test_traefik_routes_its_own_class_until_the_item_is_absent(lab, upstream_crds, tmp_path):
    tenant, host = lab.tenants["a"], "acme.k8s.example.test"
    with lab.scratch_cluster(controllers=False) as cluster:
        cluster.install_crds(upstream_crds / "traefik")
        with lab.traefik(cluster, providers=["crd"]) as port:
            expose(cluster, "default", tenant, host, passthrough="traefik", entry_points=["websecure"], wait=True)
            eventually(lambda: logs_in(tenant, host, port, tmp_path), interval=1)
            item = {"name": tenant.name, "namespace": "default", "hostname": host, "passthrough": "traefik"}
            item["service"] = {"name": tenant.name, "port": tenant.port}
            for class_name, served in (("anothers", False), ("traefik", True)):
                assert ingress(cluster.config(), ingress_class_name=class_name, **item)["changed"]
                eventually(lambda served=served: logs_in(tenant, host, port, tmp_path) == served, interval=0.5)
            assert ingress(cluster.config(), name=tenant.name, namespace="default", state="absent")["changed"]
            eventually(lambda: not logs_in(tenant, host, port, tmp_path), interval=1)


@pytest.fixture
def gateway(upstream_crds, node, unique):
    """A Gateway whose Service ``api`` leads to the node's own API server: a TLSRoute needs real endpoints."""
    node.install_crds(upstream_crds / "gateway-api")
    node.post("/api/v1/namespaces", {"metadata": {"name": unique}})
    ports = [{"name": "https", "port": 6443}]
    listener = {"name": "tls", "port": 443, "protocol": "TLS", "tls": {"mode": "Passthrough"}}
    for api_version, kind, name, body in [
        (GATEWAY.api_version, "GatewayClass", unique, {"spec": {"controllerName": "traefik.io/gateway-controller"}}),
        (GATEWAY.api_version, "Gateway", "edge", {"spec": {"gatewayClassName": unique, "listeners": [listener]}}),
        ("v1", "Service", "api", {"spec": {"ports": ports}}),
        (
            "discovery.k8s.io/v1",
            "EndpointSlice",
            "api",
            {
                "addressType": "IPv4",
                "endpoints": [{"addresses": [node.address], "conditions": {"ready": True}}],
                "ports": [{"name": "https", "port": node.port}],
            },
        ),
    ]:
        metadata = {"name": name, "namespace": unique, "labels": {"kubernetes.io/service-name": "api"}}
        node.apply({"apiVersion": api_version, "kind": kind, "metadata": metadata, **body})
    with node.traefik(["gateway"]) as port:
        yield port
    node.remove_namespace(unique)


def test_a_gateway_accepts_the_route_and_passes_the_login(node, gateway, unique, tmp_path):
    host = "acme.k8s.example.test"
    item = {"name": "acme", "namespace": unique, "hostname": f"{host}:443", "service": {"name": "api"}, "wait": True}
    item |= {"passthrough": "gateway", "parent_refs": [{"name": "edge", "section_name": "tls"}], "wait_timeout": 120}
    result = ingress(node.config(), **item)
    assert (result["status"], result["kind"]) == ("ready", "TLSRoute"), result
    eventually(lambda: logs_in(node, host, gateway, tmp_path), interval=1)
    assert not ingress(node.config(), **item)["changed"]
    item |= {"service": {"name": "missing"}, "wait_timeout": 0}
    eventually(lambda: "BackendNotFound" in ingress(node.config(), **item)["msg"], interval=1)
