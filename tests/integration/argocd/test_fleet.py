"""Many clusters in one task, and what a run asks of each."""

import gc
import os
import socket
import threading

import pytest

from ansible_collections.berth.infra.plugins.module_utils._argocd.definitions import RULES
from ansible_collections.berth.infra.plugins.module_utils._core.http import retry
from tests.support.argocd import RBAC, Tenant, only_secrets, put_kubeconfig
from tests.support.argocd_stand_in import call
from tests.support.proxy import Proxy

pytestmark = only_secrets


@pytest.fixture
def fleet(lab, argo, tenant):
    with lab.doors(tenant.cluster, 6) as doors:
        tenants = [Tenant.on(tenant.cluster, door) for door in doors]
        secrets = [put_kubeconfig(argo.management, argo.namespace, each.name, each.config) for each in tenants]
        yield [
            each.item | {"cluster_kubeconfig": None, "kubeconfig_secret": secret, "part_of": argo.namespace}
            for each, secret in zip(tenants, secrets, strict=True)
        ]


def open_sockets():
    return len(os.listdir("/proc/self/fd"))


def test_a_rerun_reads_each_kubeconfig_and_asks_each_tenant_twice_over_one_connection(argo, fleet, tenant, monkeypatch):
    argo.ensure(clusters=fleet)
    mark, ports, connect = tenant.cluster.mark(), [], socket.socket.connect
    with Proxy(argo.management) as proxy:
        monkeypatch.setattr(socket.socket, "connect", lambda self, to: ports.append(to[1]) or connect(self, to))
        assert not argo.ensure(clusters=fleet, kubeconfig=proxy.kubeconfig)["changed"]
    assert [request.method for request in proxy.requests] == ["GET"] * (2 + len(fleet))
    tenant_ports = [port for port in ports if port not in (argo.management.port, int(proxy.url.rpartition(":")[2]))]
    assert len(tenant_ports) == len(set(tenant_ports)) == len(fleet)
    for item in fleet:
        asked = tenant.cluster.requests(since=mark, namespace=item["name"])
        assert [(each.verb, each.resource) for each in asked] == [("get", "roles"), ("get", "secrets")]


def test_connections_are_closed_without_waiting_for_the_garbage_collector(argo, fleet):
    gc.disable()
    try:
        before = open_sockets()
        argo.ensure(clusters=fleet, concurrency=2)
        argo.ensure(clusters=fleet, concurrency=2, state="absent")
        assert open_sockets() - before < len(fleet)
    finally:
        gc.enable()


def test_ten_slow_clusters_are_waited_for_at_the_same_time(argo, tenant):
    everyone = threading.Barrier(10, timeout=25)

    def refuse_once_all_have_asked(request):
        everyone.wait()
        return 401

    with Proxy(tenant.cluster, before=refuse_once_all_have_asked) as proxy:
        slow = [tenant.at(f"{proxy.url}/{n}").item | {"name": f"slow-{n}"} for n in range(10)]
        assert {each["reason"] for each in argo.run(clusters=slow)["clusters"]} == {"Unauthorized"}


def test_silent_clusters_are_tried_once_each_and_hold_up_no_other(argo, tenant):
    """The kernel accepts connections for a listener that never does, so they are all there to be counted."""
    with socket.create_server(("127.0.0.1", 0), backlog=64) as silent:
        port = silent.getsockname()[1]
        dead = [tenant.at(f"http://127.0.0.1:{port}/{n}").item | {"name": f"dead-{n}"} for n in range(10)]
        results = argo.run(clusters=[*dead, tenant.item], request_timeout=4)["clusters"]
        silent.setblocking(False)
        for _ in dead:
            silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    assert [each["reason"] for each in results] == ["TargetUnreachable"] * 10 + ["Ready"]
    assert {each["status"] for each in results} == {"waiting", "ready"}
    assert len(argo.management.items(argo.path)) == 1


def test_a_registered_cluster_that_is_down_keeps_its_entry_and_can_still_be_removed(argo, tenant, monkeypatch):
    monkeypatch.setattr(retry, "back_off", lambda attempt: 0)
    with Proxy(tenant.cluster) as proxy:
        behind = tenant.at(proxy.url)
        expiry = argo.ensure(behind, token_lifetime=3600)["token_expires_at"]
        before, proxy.before = argo.secrets(), lambda request: "cut"
        down = argo.run(behind, token_lifetime=3600)
        assert (down["status"], down["token_expires_at"], argo.secrets()) == ("waiting", expiry, before)
        removed = argo.ensure(behind, state="absent")
    assert "may remain" in removed["warnings"][0] and argo.secrets() == []


def test_tenants_of_one_api_server_share_the_cluster_wide_binding(argo, fleet, tenant):
    def bound():
        binding = tenant.cluster.get(f"{RBAC}/clusterrolebindings/argocd-manager-role-binding") or {}
        return {subject["namespace"] for subject in binding.get("subjects", ())} & {item["name"] for item in fleet}

    wide = [item | {"namespaces": []} for item in fleet]
    first, again = argo.ensure(clusters=wide), argo.ensure(clusters=wide)
    assert not again["changed"] and len(bound()) == 6, (first, again)
    assert {call(entry, "/api/v1/nodes")[0] for entry in argo.entries()} == {200}
    argo.ensure(clusters=fleet[:1])
    assert bound() == {item["name"] for item in wide[1:]}
    assert {outcome.status for outcome in argo.offboard(argo.namespace)} == {"absent"}
    assert (bound(), argo.secrets()) == (set(), [])


def test_tenants_that_share_many_bindings_all_get_through(argo, fleet, tenant):
    shared = [Tenant.on(tenant.cluster) for _ in range(15)]
    items = [item | {"namespaces": [each.name for each in shared]} for item in fleet]
    argo.ensure(clusters=items)
    for each in shared:
        assert len(tenant.cluster.get(each.path("rolebindings", "argocd-manager-role-binding"))["subjects"]) == 6
    assert not argo.ensure(clusters=items, state="absent").get("warnings")
    assert not any(each.leftovers() for each in shared)


def test_of_two_items_for_one_server_the_registered_one_is_served(argo, tenant):
    argo.ensure(tenant)
    results = argo.run(clusters=[tenant.item | {"name": "rival", "adopt": True}, tenant.item])["clusters"]
    assert [each["reason"] for each in results] == ["Duplicate", "Ready"]


def test_a_server_that_a_cluster_has_left_can_be_used_by_another(argo, tenant):
    argo.ensure(tenant)
    argo.ensure(tenant.at(tenant.server.replace("127.0.0.1", "localhost")))
    argo.ensure(Tenant.on(tenant.cluster))
    assert len({entry["server"] for entry in argo.entries()}) == 2


def test_the_published_rules_are_enough(argo, fleet, unique):
    limited = {"kubeconfig": argo.management.account(unique, list(RULES))}
    argo.ensure(clusters=fleet, **limited)
    assert len(argo.info(part_of=argo.namespace, **limited)["clusters"]) == 6
    assert {outcome.status for outcome in argo.offboard(argo.namespace, **limited)} == {"absent"}
    assert argo.secrets() == []
