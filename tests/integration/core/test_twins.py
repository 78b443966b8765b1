"""Two tenants list one name in a shared namespace. The one that holds it is served, and only the other fails."""

import pytest

from ansible_collections.berth.infra.plugins.modules import (
    argocd_cluster,
    control_plane_ingress,
    ip_pool,
    ip_pool_claim,
    memcached_set,
    netbox_ip_claim,
)
from tests.support.argocd import Tenant
from tests.support.netbox import Claims

POOL = {"addresses": ["10.9.0.0/24"], "prefix": 24}


@pytest.fixture(params=["address", "pool", "pool claim", "ingress", "memcached", "argocd"])
def serve(request, lab, installed, namespace, network):
    """Serves items of one capability that all have the same name, and gives their results."""
    args = {"kubeconfig": installed.config(), "namespace": namespace, "name": "same"}
    match request.param:
        case "address":
            claims = Claims(lab.netbox, network, namespace)
            module, plural, args = netbox_ip_claim, "claims", claims.args("address", parent_prefix=claims.parent())
        case "pool":
            module, plural, args = ip_pool, "pools", args | POOL
        case "pool claim":
            assert not ip_pool.MODULE.execute(args | POOL).get("failed")
            module, plural, args = ip_pool_claim, "claims", args | {"pool": "same"}
        case "ingress":
            route = {"hostname": "a.example.test", "service": {"name": "api"}}
            module, plural, args = control_plane_ingress, "ingresses", args | route
        case "memcached":
            module, plural, args = memcached_set, "sets", args | {"instances": {"cache": {}}}
        case "argocd":
            target = Tenant.on(lab.tenants["a"]).item | {"argocd_namespace": namespace}
            module, plural, args = argocd_cluster, "clusters", args | target
    return lambda *items: module.MODULE.execute(args | {plural: list(items)})[plural]


def test_only_the_newcomer_fails(serve, unique):
    holder, newcomer = {"part_of": unique}, {"part_of": f"{unique}-new"}
    assert [item["reason"] for item in serve(newcomer, holder)] == ["Duplicate", "Duplicate"]
    (held,) = serve(holder)
    assert held["changed"] and held["status"] != "failed", held
    for twin in (newcomer | {"adopt": True}, newcomer | {"state": "absent"}, {"state": "absent"}):
        refused, served = serve(twin, holder)
        assert refused["reason"] == "Duplicate" and f"belongs to tenant {unique}." in refused["msg"]
        assert (served["status"], served["changed"]) == (held["status"], False)
    assert {item["reason"] for item in serve(holder, holder, newcomer)} == {"Duplicate"}
    serve(holder | {"state": "absent"})
