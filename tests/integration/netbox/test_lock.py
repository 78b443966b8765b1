"""netbox-operator's Lease."""

from datetime import UTC, datetime

import pytest

from tests.support.proxy import Proxy


def leases(namespace):
    return f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"


@pytest.mark.netbox_from((4, 5, 1), "a picked address takes a second write, for its mask")
def test_the_lease_is_held_from_look_up_to_write_and_not_taken_by_a_rerun(claims, management, namespace):
    parent = claims.parent(64)
    path = f"{leases(namespace)}/{parent.replace(':', '-').replace('/', '-')}"
    rules = [{"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get", "create", "patch"]}]
    lock = {"namespace": namespace, "kubeconfig": management.account(claims.namespace, rules)}
    held = []

    def note(request):
        held.append((request.method, bool((management.get(path) or {}).get("spec", {}).get("holderIdentity"))))

    with Proxy(claims.netbox, before=note) as proxy:
        claims.ok("address", parent_prefix=parent.upper(), lock=lock, netbox_url=proxy.url)
    assert held[-5:] == [(method, True) for method in ("GET", "GET", "POST", "GET", "GET")]
    assert not management.get(path)["spec"].get("holderIdentity")
    mark = management.mark()
    assert not claims.ok("address", parent_prefix=parent, lock=lock)["changed"]
    claims.refused("address", "TenantNotFound", name="b", parent_prefix=parent, lock=lock, tenant=claims.namespace)
    assert management.requests(namespace=namespace, since=mark) == []


def test_nothing_is_allocated_while_another_holds_the_lease(claims, management, namespace):
    parent, other = claims.parent(), claims.parent()
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": f"{claims.namespace}/a", "leaseDurationSeconds": 600, "renewTime": now}
    management.post(leases(namespace), {"metadata": {"name": parent.replace("/", "-")}, "spec": spec})
    lock = {"namespace": namespace, "kubeconfig": management.config(), "timeout": 0}
    items = [{"name": "a", "parent_prefix": parent}, {"name": "b", "parent_prefix": other}]
    blocked, free = claims.run("range", lock=lock, claims=items)["claims"]
    assert blocked["reason"] == "LockTimeout" and f"{claims.namespace}/a" in blocked["msg"]
    assert free["status"] == "ready" and claims.records("range", parent) == []
