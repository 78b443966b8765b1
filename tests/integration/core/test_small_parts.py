"""A run for a few of a large cluster's tenants reads their namespaces, and not everybody's."""

import json

from ansible_collections.berth.infra.plugins.module_utils._core.kube import client
from tests.support.fleet import serve
from tests.support.proxy import Proxy


def test_a_small_part_reads_no_other_tenants_objects_and_still_sees_one_in_its_way(lab, monkeypatch):
    monkeypatch.setattr(client, "PAGE", 20)
    section = {"hostname": "api.example.test:443", "service": {"name": "api"}, "ingress_class_name": "nginx"}
    hosts = {f"own-{number}": {"tenant_ingress": section} for number in range(6)}
    others = {f"other-{number}": {"tenant_ingress": section} for number in range(45)}
    intruder = {"intruder": {"tenant_namespace": "own-0", "tenant_ingress": section | {"name": "own-0"}}}
    with lab.scratch_cluster(controllers=False) as cluster, Proxy(cluster) as proxy:
        direct = {"kubeconfig": cluster.config()}
        serve(others | intruder, direct)
        assert [result["reason"] for result in serve(hosts, direct).values()] == ["NotOwned", *["Ready"] * 5]
        del hosts["own-0"]
        assert not any(result["changed"] for result in serve(hosts, {"kubeconfig": proxy.kubeconfig}).values())
    read = json.dumps([request.response for request in proxy.requests if "ingresses" in request.path], default=str)
    assert "own-4" in read and "other-" not in read
    assert len([request for request in proxy.requests if request.path.endswith("/tlsroutes")]) == 5  # With one for all.
