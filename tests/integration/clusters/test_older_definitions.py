"""Definitions from earlier releases of Gateway API and the IPAM provider."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import CRD
from ansible_collections.berth.infra.plugins.module_utils._ingress.api import INGRESSES
from ansible_collections.berth.infra.plugins.module_utils._ingress.kinds import GATEWAY, TLS_ROUTE
from ansible_collections.berth.infra.plugins.module_utils._pools.definitions import DEFINITIONS, RULES
from tests.support import eventually
from tests.support.ingress import HOST, ITEM, define, ingress
from tests.support.installed import install_definitions
from tests.support.memcached import context_for
from tests.support.pools import Yard, ok


@pytest.fixture(scope="module")
def cluster(lab):
    with lab.scratch_cluster(controllers=False) as scratch:
        yield scratch


def test_a_tls_route_in_v1alpha2_is_made_found_and_removed(cluster):
    route, gateway = TLS_ROUTE._replace(version="v1alpha2"), GATEWAY._replace(version="v1beta1")
    define(cluster, route, gateway)
    cluster.post(
        gateway.path("default"), {"apiVersion": gateway.api_version, "kind": "Gateway", "metadata": {"name": "edge"}}
    )
    cluster.patch(f"{gateway.ref('default', 'edge').path}/status", {"status": {"addresses": [{"value": "192.0.2.7"}]}})
    item = ITEM | {
        "namespace": "default",
        "part_of": "acme",
        "passthrough": "gateway",
        "parent_refs": [{"name": "edge"}],
    }
    path = route.ref("default", "acme").path

    assert ingress(cluster.config(), check=True, exact=True, **item)["status"] == "ready"
    assert ingress(cluster.config(), **item)["addresses"] == ["192.0.2.7"]
    assert cluster.get(path)["spec"]["hostnames"] == [HOST] and not ingress(cluster.config(), **item)["changed"]
    assert ingress(cluster.config(), **item | {"hostname": "b.example.test"})["changed"]
    assert [owned.name for owned in INGRESSES.owned(context_for(cluster.config()))] == ["acme"]
    assert ingress(cluster.config(), **item, state="absent")["changed"] and cluster.get(path) is None


def test_a_grace_period_that_the_definition_would_drop_is_refused_before_any_write(cluster):
    install_definitions(cluster, DEFINITIONS)
    path = CRD.ref(None, "inclusterippools.ipam.cluster.x-k8s.io").path
    (version,) = cluster.get(path)["spec"]["versions"]
    anything = {"x-kubernetes-preserve-unknown-fields": True}
    spec = {"type": "object", "properties": dict.fromkeys(("addresses", "prefix", "gateway"), anything)}
    schema = {"type": "object", "properties": {"spec": spec, "status": {"type": "object"} | anything}}
    cluster.patch(path, {"spec": {"versions": [version | {"schema": {"openAPIV3Schema": schema}}]}})
    yard = Yard(cluster, cluster.account("pools", list(RULES)))
    eventually(lambda: yard.pool(check=True, reuse_grace_period=60)["status"] == "failed")

    mark = cluster.mark()
    refused = yard.pool(reuse_grace_period=60)
    assert refused["reason"] == "FieldNotKept" and "after v1.1.0-rc.2" in refused["msg"] and yard.writes(mark) == []
    assert ok(yard.pool())["changed"] and not ok(yard.pool())["changed"]
    assert yard.pool(reuse_grace_period=60)["reason"] == "FieldNotKept"
