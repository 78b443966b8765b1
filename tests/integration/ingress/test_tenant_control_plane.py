"""A TenantControlPlane's ingress and gateway, under a definition that keeps everything and under Kamaji's own."""

from functools import partial

import pytest

from ansible_collections.berth.infra.plugins.module_utils._ingress.kinds import GATEWAY, TENANT_CONTROL_PLANE, TLS_ROUTE
from ansible_collections.berth.infra.plugins.module_utils._reconcile import controllers as registry
from tests.support.ingress import (
    HOST,
    ITEM,
    control_plane,
    define,
    foreign_ingress,
    give_service,
    ingress,
    owner_reference,
    path,
    plane_path,
    set_load_balancer,
)
from tests.support.proxy import Proxy
from tests.support.reconcile import by_name, least_account, reconcile

KIND = TENANT_CONTROL_PLANE.name


@pytest.fixture(scope="module", params=["compact", "upstream"])
def cluster(request, lab):
    if request.param == "compact":
        define(lab.management, TENANT_CONTROL_PLANE)
        yield lab.management
        return
    folder = request.getfixturevalue("upstream_crds") / "kamaji"
    with lab.scratch_cluster(controllers=False) as scratch:
        scratch.install_crds(folder)
        yield scratch


@pytest.fixture(scope="module")
def account(cluster):
    return least_account(cluster, KIND)


@pytest.fixture
def namespace(cluster, unique):
    cluster.post("/api/v1/namespaces", {"metadata": {"name": unique}})
    yield unique
    cluster.delete(f"/api/v1/namespaces/{unique}")


@pytest.fixture
def run(account, namespace):
    return partial(reconcile, account, kinds=[KIND], namespaces=[namespace])


def statuses(cluster, namespace, name="acme"):
    return cluster.get(plane_path(namespace, name))["status"]["kubernetesResources"]


def set_section(cluster, namespace, section, name="acme"):
    cluster.patch(plane_path(namespace, name), {"spec": {"controlPlane": {"ingress": section}}})


def test_it_gets_an_owned_ingress_and_a_status_and_then_no_write(run, cluster, namespace):
    metadata = {"labels": {"tier": "gold", "kamaji.clastix.io/name": "other"}, "annotations": {"note": "x"}}
    section = {"hostname": "acme.k8s.example.test:443", "ingressClassName": "edge", "additionalMetadata": metadata}
    plane = control_plane(cluster, namespace, section=section)
    planned = run(check=True, diff=True)
    assert by_name(planned)["acme"]["writes"] == [f"create Ingress {namespace}/acme", f"update {KIND} {namespace}/acme"]
    assert len(planned["diff"]) == 2 and cluster.writes(namespace=namespace) == []

    assert run()["kinds"] == {KIND: {"ready": 1, "waiting": 0, "absent": 0, "failed": 0, "changed": 1}}
    live = cluster.get(path(namespace))
    assert live["metadata"]["ownerReferences"] == [owner_reference(plane) | {"blockOwnerDeletion": True}]
    identity = {"kamaji.clastix.io/project": "kamaji", "kamaji.clastix.io/name": "acme", "tier": "gold"}
    assert identity.items() <= live["metadata"]["labels"].items()
    assert (live["spec"]["ingressClassName"], live["spec"]["rules"][0]["host"]) == ("edge", "acme.k8s.example.test")
    ours = {"ingress": {"name": "acme", "namespace": namespace, "loadBalancer": {}}}
    assert statuses(cluster, namespace) == plane["status"]["kubernetesResources"] | ours

    assert not run()["changed"] and len(cluster.writes(namespace=namespace)) == 2

    set_section(cluster, namespace, {"ingressClassName": None, "additionalMetadata": None})
    give_service(cluster, namespace, port=7443)
    assert run()["changed"]
    live = cluster.get(path(namespace))
    assert "tier" not in live["metadata"]["labels"] and "ingressClassName" not in live["spec"]
    assert live["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"] == {"number": 7443}


def test_every_form_of_address_reaches_the_status(run, cluster, namespace):
    control_plane(cluster, namespace)
    run()
    healthy, broken = {"port": 443, "protocol": "TCP"}, {"port": 80, "protocol": "TCP", "error": "example.test/Taken"}
    for entries, copied in [
        ([{"hostname": "a.example.test"}], [{"hostname": "a.example.test"}]),
        ([{"hostname": "b.example.test"}], [{"hostname": "b.example.test"}]),
        ([{"ip": "192.0.2.1", "ports": [healthy]}], [{"ip": "192.0.2.1"}]),
        ([{"ip": "192.0.2.1", "ports": [healthy, broken]}], [{"ip": "192.0.2.1", "ports": [broken]}]),
        (None, None),
    ]:
        set_load_balancer(cluster, namespace, entries)
        assert run()["changed"] and not run()["changed"]
        assert statuses(cluster, namespace)["ingress"]["loadBalancer"].get("ingress") == copied


def test_those_that_cannot_be_served_get_no_write_and_hold_up_no_other(run, cluster, namespace):
    control_plane(cluster, namespace, "early", service=False)
    control_plane(cluster, namespace, "paused", annotations={"kamaji.clastix.io/paused": ""})
    control_plane(cluster, namespace, "empty", section={})
    control_plane(cluster, namespace, "url", section={"hostname": "https://a.example.test"})
    control_plane(cluster, namespace, "without", section=False)
    control_plane(cluster, namespace, "taken")
    foreign_ingress(cluster, namespace, "taken")
    control_plane(cluster, namespace, "good")
    result = run()
    assert result["failed"] and {name: entry["reason"] for name, entry in by_name(result).items()} == {
        "early": "ServiceNotReady",
        "paused": "Paused",
        "empty": "InvalidInput",
        "url": "InvalidInput",
        "taken": "NotOwned",
        "good": "Ready",
    }
    assert "adopt: true" not in by_name(result)["taken"]["msg"]
    assert {write.name for write in cluster.writes(namespace=namespace)} == {"good"}


def test_clean_up_deletes_only_what_it_controls_and_always_clears_the_status(run, cluster, namespace):
    names = ("owned", "foreign", "missing")
    for name in names:
        control_plane(cluster, namespace, name)
    run()
    cluster.patch(path(namespace, "foreign"), {"metadata": {"ownerReferences": None}})
    cluster.delete(path(namespace, "missing"))
    for name in names:
        set_section(cluster, namespace, None, name)
    assert run()["kinds"][KIND]["absent"] == 3
    assert [name for name in names if cluster.get(path(namespace, name))] == ["foreign"]
    assert not any("ingress" in statuses(cluster, namespace, name) for name in names)
    assert not run()["changed"]


def test_clean_up_spares_the_ingress_of_a_task(run, cluster, namespace):
    plane = control_plane(cluster, namespace, section=False)
    assert ingress(cluster.config(), namespace=namespace, owner=owner_reference(plane), **ITEM)["changed"]
    assert not run()["changed"] and cluster.get(path(namespace))


def test_an_ingress_that_kamaji_made_is_taken_over_in_place(run, cluster, namespace):
    plane = control_plane(cluster, namespace)
    before = foreign_ingress(cluster, namespace, ownerReferences=[owner_reference(plane)])
    assert by_name(run())["acme"]["status"] == "ready"
    assert cluster.get(path(namespace))["metadata"]["uid"] == before["metadata"]["uid"]


def test_a_conflict_on_the_status_is_retried_from_a_fresh_read(cluster, namespace):
    control_plane(cluster, namespace)

    def race(request):
        if request.path.endswith("/status"):
            give_service(cluster, namespace, port=7443)

    with Proxy(cluster, before=race) as proxy:
        assert not reconcile(proxy.kubeconfig, kinds=[KIND], namespaces=[namespace]).get("failed")
        assert [request.status for request in proxy.writes] == [201, 409, 200, 200]
    assert statuses(cluster, namespace).keys() >= {"service", "ingress"}
    assert statuses(cluster, namespace)["service"]["port"] == 7443


def expose_through(cluster, namespace, **sections):
    cluster.patch(plane_path(namespace), {"spec": {"controlPlane": {"ingress": None, "gateway": None} | sections}})


def test_the_gateway_section_gets_a_tls_route_and_its_access_points(run, cluster, namespace):
    define(cluster, TLS_ROUTE, GATEWAY)
    listeners = [{"name": "api", "port": 6443, "protocol": "TLS"}, {"name": "web", "port": 80, "protocol": "HTTP"}]
    edge = {"apiVersion": GATEWAY.api_version, "kind": GATEWAY.name, "metadata": {"name": "edge"}}
    cluster.post(GATEWAY.path(namespace), edge | {"spec": {"listeners": listeners}})
    plane = control_plane(cluster, namespace)
    run()
    expose_through(cluster, namespace, gateway={"hostname": HOST, "parentRefs": [{"name": "edge"}]})
    assert run()["changed"] and not run()["changed"]
    route_path = path(namespace, kind=TLS_ROUTE)
    route = cluster.get(route_path)
    assert route["spec"]["hostnames"] == [HOST] and "namespace" not in route["spec"]["parentRefs"][0]
    assert route["metadata"]["labels"]["kamaji.clastix.io/component"] == "gateway_routes"
    assert route["metadata"]["ownerReferences"][0]["uid"] == plane["metadata"]["uid"]
    assert cluster.get(path(namespace)) is None and "ingress" not in statuses(cluster, namespace)
    assert statuses(cluster, namespace)["gateway"] == {"parents": [], "routeRef": {"name": "acme"}}

    true = {"status": "True", "reason": "Fine", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"}
    parent = {"parentRef": {"name": "edge"}, "controllerName": "example.test/edge"}
    cluster.patch(
        f"{route_path}/status", {"status": {"parents": [parent | {"conditions": [true | {"type": "Accepted"}]}]}}
    )
    run()
    assert "accessPoints" not in statuses(cluster, namespace)["gateway"]
    cluster.patch(
        f"{path(namespace, 'edge', GATEWAY)}/status", {"status": {"conditions": [true | {"type": "Programmed"}]}}
    )
    assert run()["changed"] and not run()["changed"]
    point = {"type": "Hostname", "value": f"https://{HOST}:6443", "port": 6443}
    assert statuses(cluster, namespace)["gateway"]["accessPoints"] == [point]

    expose_through(cluster, namespace)
    assert run()["changed"] and not run()["changed"]
    assert cluster.get(route_path) is None and "gateway" not in statuses(cluster, namespace)


def test_a_gateway_section_without_a_parent_is_refused(run, cluster, namespace):
    control_plane(cluster, namespace, section=False)
    expose_through(cluster, namespace, gateway={"hostname": HOST})
    assert "gateway.parentRefs must list a Gateway" in by_name(run())["acme"]["msg"]
    assert cluster.get(path(namespace, kind=TLS_ROUTE)) is None


def test_a_role_without_rights_to_tls_routes_fails_only_those_that_need_one(cluster, namespace):
    older = [rule for rule in registry.rules([KIND]) if rule["apiGroups"] != [TLS_ROUTE.group]]
    control_plane(cluster, namespace, "plain")
    control_plane(cluster, namespace, section=False)
    expose_through(cluster, namespace, gateway={"hostname": HOST, "parentRefs": [{"name": "edge"}]})
    served = by_name(reconcile(cluster.account("before-gateways", older), kinds=[KIND], namespaces=[namespace]))
    assert (served["plain"]["status"], served["acme"]["reason"]) == ("ready", "Forbidden")
