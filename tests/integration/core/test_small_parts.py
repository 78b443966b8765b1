"""A run for some of a large cluster's tenants reads their objects, and not everybody's."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube import client
from ansible_collections.berth.infra.plugins.module_utils._core.kube.marks import ownership
from ansible_collections.berth.infra.plugins.modules import memcached_set
from tests.support.fleet import serve
from tests.support.proxy import Proxy

INGRESS = {"hostname": "api.example.test:443", "service": {"name": "api"}, "ingress_class_name": "nginx"}
SECTIONS = {"tenant_ingress": INGRESS, "tenant_memcached": {"instances": {"sessions": {}}}}


@pytest.fixture(scope="module")
def crowded(lab):
    with lab.scratch_cluster(controllers=False) as cluster:
        serve({f"other-{number}": SECTIONS for number in range(45)}, {"kubeconfig": cluster.config()})
        yield cluster


@pytest.fixture(params=[8, 32], ids=["by-namespace", "by-label"])
def hosts(request, monkeypatch, unique):
    monkeypatch.setattr(client, "PAGE", 20)
    monkeypatch.setattr(client, "_SMALL_PART", request.param)
    monkeypatch.setattr(ownership, "_LONGEST_SELECTOR", 100)
    return {f"{unique}-{number}": SECTIONS for number in range(6)}


def test_a_part_reads_no_other_tenants_objects(crowded, hosts):
    serve(hosts, {"kubeconfig": crowded.config()})
    with Proxy(crowded) as proxy:
        assert not any(result["changed"] for result in serve(hosts, {"kubeconfig": proxy.kubeconfig}).values())
    read = str([request.response for request in proxy.requests if request.path != "/api/v1/namespaces"])
    assert all(name in read for name in hosts) and "other-" not in read
    assert len([request for request in proxy.requests if request.path.endswith("/tlsroutes")]) < len(hosts)


def test_a_part_sees_another_tenants_objects_in_its_way(crowded, hosts, unique):
    first, *rest = hosts
    in_the_way = {key: section | {"name": first} for key, section in SECTIONS.items()}
    serve({f"{unique}-intruder": in_the_way | {"tenant_namespace": first}}, {"kubeconfig": crowded.config()})
    results = serve(hosts, {"kubeconfig": crowded.config()})
    assert [results[first][key]["reason"] for key in ("ingress", "memcached")] == ["NotOwned"] * 2
    assert not any(results[name]["failed"] for name in rest)


def test_a_part_sees_what_a_task_made_without_a_tenant(crowded, hosts):
    first, connection = next(iter(hosts)), {"kubeconfig": crowded.config()}
    crowded.post("/api/v1/namespaces", {"metadata": {"name": first}})
    memcached_set.MODULE.execute(connection | {"name": first, "namespace": first, "instances": {"dropped": {}}})
    path = f"/apis/apps/v1/namespaces/{first}/statefulsets"
    assert [each["metadata"]["name"] for each in crowded.items(path)] == ["dropped"]
    serve(hosts, connection)
    assert [each["metadata"]["name"] for each in crowded.items(path)] == ["sessions"]
