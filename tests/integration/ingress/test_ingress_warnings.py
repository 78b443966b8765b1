"""A route that is written but may serve nothing, or that replaces something, says so."""

from functools import partial

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import rule
from ansible_collections.berth.infra.plugins.module_utils._ingress import kinds
from tests.support.ingress import HOST, ITEM, define, foreign_ingress, ingress, path
from tests.support.odd_values import ODD, paths, replaced
from tests.support.proxy import Proxy


@pytest.fixture
def run(management, namespace):
    define(management, kinds.INGRESS_ROUTE_TCP, kinds.TLS_ROUTE, kinds.GATEWAY)
    return partial(ingress, management.config(), namespace=namespace, **ITEM | {"hostname": f"{HOST}:443"})


def test_a_missing_class_and_the_services_port_are_pointed_out_on_every_run(run):
    for check in (True, False, False):
        no_class, port = run(hostname=HOST, check=check)["warnings"]
        assert no_class.endswith("Set ingress_class_name.") and f"{HOST}:443" in port
    assert "warnings" not in run(hostname=f"{HOST}:6443", ingress_class_name="nginx")


def test_a_default_class_will_do(lab, unique):
    cluster = lab.tenants["b"]
    run = partial(ingress, namespace="default", **ITEM | {"name": unique, "hostname": f"{HOST}:443"})
    metadata = {"name": unique, "annotations": {"ingressclass.kubernetes.io/is-default-class": "true"}}
    cluster.post(kinds.INGRESS_CLASS.path(), {"metadata": metadata, "spec": {"controller": "example.test/proxy"}})
    try:
        narrow = cluster.account(unique, [rule(kinds.INGRESS, "get")])
        assert "setup" in run(narrow, check=True)["warnings"][0]
        assert "warnings" not in run(cluster.config(), check=True)
        assert "warnings" not in run(cluster.config())
    finally:
        cluster.delete(kinds.INGRESS_CLASS.ref(None, unique).path)
        run(cluster.config(), state="absent")


def test_traefiks_route_gets_the_class_also_under_a_definition_without_the_field(run, management, namespace):
    run, route = partial(run, passthrough="traefik"), path(namespace, kind=kinds.INGRESS_ROUTE_TCP)
    run()
    assert "only a Traefik with that ingressClass" in run(ingress_class_name="edge")["warnings"][0]
    assert management.get(route)["spec"]["ingressClassName"] == "edge"
    pruned = management.patch(route, {"spec": {"ingressClassName": None}})
    assert pruned["metadata"]["annotations"]["kubernetes.io/ingress.class"] == "edge"
    assert not run(ingress_class_name="edge")["changed"]
    assert run()["changed"] and "edge" not in str(management.get(route))


def test_adoption_names_what_it_drops_and_keeps_the_rest(run, management, namespace):
    foreign_ingress(management, namespace)
    kept = {"ingressClassName": "theirs", "tls": [{"hosts": ["one.example.test"]}]}
    management.patch(path(namespace), {"spec": kept})
    assert "spec.ingressClassName, spec.rules" in run(adopt=True, check=True, ingress_class_name="ours")["warnings"][0]
    fields, moved, dropped = run(adopt=True)["warnings"]
    assert fields.endswith("its spec.rules.") and "one.example.test" in moved and "two.example.test" in dropped
    assert "warnings" not in run()
    assert kept.items() <= management.get(path(namespace))["spec"].items()


def test_a_passing_refusal_does_not_hide_a_route_from_its_removal(run, management, namespace):
    run(passthrough="traefik")
    with Proxy(management) as proxy:
        proxy.fail(1, 403, lambda request: "ingressroutetcps" in request.path)
        assert ingress(proxy.kubeconfig, name="acme", namespace=namespace, state="absent")["reason"] == "Forbidden"


def test_an_odd_status_fails_only_its_item_and_hides_no_write(run, management, namespace):
    run = partial(run, passthrough="gateway", parent_refs=[{"name": "edge"}])
    status = {"parents": [{"parentRef": {"name": "edge"}, "conditions": [{"type": "Accepted", "status": "True"}]}]}
    odd = [replaced(status, field, value) for field in list(paths(status))[1:] for value in ODD[:6]]
    items = [{"name": f"r{n}", "hostname": f"r{n}.example.test:443"} for n in range(len(odd))]
    run(ingresses=items)
    for item, each in zip(items, odd, strict=True):
        management.patch(f"{path(namespace, item['name'], kinds.TLS_ROUTE)}/status", {"status": each})
    results = run(ingresses=items, labels={"new": "1"})["ingresses"]
    assert {(each["reason"], each["changed"]) for each in results} == {("Ready", True), ("Malformed", True)}
