"""control_plane_ingress against a real API server, with exactly the rights that it asks for."""

from functools import partial

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET, rule
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._ingress import kinds
from ansible_collections.berth.infra.plugins.module_utils._ingress.api import INGRESSES
from ansible_collections.berth.infra.plugins.module_utils._ingress.definitions import RULES
from ansible_collections.berth.infra.plugins.modules.control_plane_ingress import MODULE
from tests.support.ingress import (
    HOST,
    ITEM,
    NGINX,
    define,
    foreign_ingress,
    ingress,
    owner_reference,
    path,
    set_load_balancer,
)
from tests.support.proxy import Proxy

EDGE = {"parent_refs": [{"name": "edge", "section_name": "tls"}]}
KINDS = {"nginx": "Ingress", "haproxy": "Ingress", "traefik": "IngressRouteTCP", "gateway": "TLSRoute"}


@pytest.fixture(scope="module")
def account(management):
    define(management, kinds.INGRESS_ROUTE_TCP, kinds.TLS_ROUTE, kinds.GATEWAY)
    return management.account("ingress", [*RULES, rule(SECRET, "get")])  # Secrets are the owners in these tests.


@pytest.fixture
def run(account, namespace):
    return partial(ingress, account, namespace=namespace, **ITEM)


@pytest.fixture
def proxy(management, account):
    with Proxy(management) as running:
        yield running


def present_kinds(cluster, namespace):
    return [kind.name for kind in kinds.ROUTE_KINDS if cluster.get(path(namespace, kind=kind))]


def secret(cluster, namespace, name):
    return cluster.post(SECRET.path(namespace), {"metadata": {"name": name}})


def test_the_port_of_the_hostname_reaches_only_the_endpoint(run, management, namespace):
    result = run(hostname=f"{HOST}:443", ingress_class_name="edge", passthrough="nginx")
    assert (result["status"], result["changed"], result["endpoint"]) == ("ready", True, f"https://{HOST}:443")
    assert result["addresses"] == []
    live = management.get(path(namespace))
    backend = {"service": {"name": "acme", "port": {"number": 6443}}}
    rules = [{"host": HOST, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}]
    assert live["spec"] == {"ingressClassName": "edge", "rules": rules}
    assert live["metadata"]["annotations"][NGINX] == "true"


@pytest.mark.parametrize("passthrough", KINDS)
def test_check_mode_and_reruns_send_no_write(run, management, namespace, passthrough):
    run = partial(run, passthrough=passthrough, entry_points=["tls"], **EDGE)
    planned = run(check=True, diff=True)
    assert planned["changed"] and planned["kind"] == KINDS[passthrough] and HOST in planned["diff"][0]["after"]
    assert management.writes(namespace=namespace) == []
    assert run()["changed"]
    assert not run()["changed"]
    assert run(check=True, diff=True)["diff"] == []
    assert len(management.writes(namespace=namespace)) == 1


def test_switching_passthrough_leaves_one_object(run, management, namespace):
    for passthrough in ("nginx", "traefik", "gateway", "nginx", "haproxy"):
        assert run(passthrough=passthrough, **EDGE)["changed"]
        assert present_kinds(management, namespace) == [KINDS[passthrough]]
    annotations = management.get(path(namespace))["metadata"]["annotations"]
    assert annotations["haproxy.org/ssl-passthrough"] == "true" and NGINX not in annotations


def test_a_refused_switch_keeps_the_old_route_and_a_half_done_one_is_finished(proxy, management, namespace):
    run = partial(ingress, proxy.kubeconfig, namespace=namespace, **ITEM)
    run()
    proxy.fail(1, 403, lambda request: request.method == "POST")
    assert run(passthrough="traefik")["failed"]
    assert present_kinds(management, namespace) == ["Ingress"]
    proxy.fail(1, 403, lambda request: request.method == "DELETE")
    assert run(passthrough="traefik")["failed"]
    assert run(passthrough="traefik")["changed"]
    assert present_kinds(management, namespace) == ["IngressRouteTCP"]


def test_what_others_add_stays_and_what_berth_dropped_goes(run, management, namespace):
    run(labels={"tier": "gold", "team": "a"}, annotations={"note": "x"}, ingress_class_name="edge")
    rules = management.get(path(namespace))["spec"]["rules"]
    extra = {"path": "/x", "pathType": "Exact", "backend": {"service": {"name": "x", "port": {"number": 80}}}}
    rules[0]["http"]["paths"].append(extra)
    theirs = {"labels": {"theirs": "1"}, "annotations": {"theirs": "2"}}
    management.patch(path(namespace), {"metadata": theirs, "spec": {"tls": [{"hosts": [HOST]}], "rules": rules}})
    assert not run(labels={"tier": "gold", "team": "a"}, annotations={"note": "x"}, ingress_class_name="edge")[
        "changed"
    ]
    assert run(labels={"team": "a"}, service={"name": "acme", "port": 8443})["changed"]
    live = management.get(path(namespace))
    labels, annotations = live["metadata"]["labels"], live["metadata"]["annotations"]
    assert (labels["theirs"], labels["team"], annotations["theirs"]) == ("1", "a", "2")
    assert "tier" not in labels and "note" not in annotations and "ingressClassName" not in live["spec"]
    first, second = live["spec"]["rules"][0]["http"]["paths"]
    assert (first["backend"]["service"]["port"], second) == ({"number": 8443}, extra)
    assert live["spec"]["tls"] == [{"hosts": [HOST]}]


@pytest.mark.parametrize("passthrough", ["nginx", "traefik", "gateway"])
def test_a_new_host_warns_about_the_certificate(run, passthrough):
    run = partial(run, passthrough=passthrough, ingress_class_name="edge", **EDGE)
    assert "warnings" not in run(hostname="a.k8s.example.test:443")
    result = run(hostname="b.k8s.example.test")
    assert result["endpoint"] == "https://b.k8s.example.test:6443"
    assert "from a.k8s.example.test to b.k8s.example.test" in result["warnings"][0]
    assert "certificate" in result["warnings"][0]


def test_a_foreign_ingress_is_left_alone_until_adopted(run, management, namespace):
    before = foreign_ingress(management, namespace)
    removal = run(state="absent")
    assert (removal["status"], removal["changed"]) == ("absent", False)
    refusal = run()
    assert refusal["reason"] == "NotOwned" and "adopt" in refusal["msg"]
    assert not run(passthrough="traefik").get("failed")
    assert management.get(path(namespace)) == before
    assert run(adopt=True)["changed"]
    (only,) = management.get(path(namespace))["spec"]["rules"]
    assert only["host"] == HOST and only["http"]["paths"][0]["backend"]["service"]["port"] == {"number": 6443}


def test_an_ingress_with_another_controller_is_never_adopted(run, management, namespace):
    foreign_ingress(management, namespace, ownerReferences=[owner_reference(secret(management, namespace, "boss"))])
    assert "controlled by Secret boss" in run(adopt=True)["msg"]
    assert management.writes(namespace=namespace) == []


def test_the_owner_is_looked_up_replaced_and_dropped(run, management, namespace):
    def owners():
        references = management.get(path(namespace))["metadata"].get("ownerReferences", ())
        return {entry["name"]: entry["controller"] for entry in references}

    first = {"api_version": "v1", "kind": "Secret", "name": "first"}
    assert (run(owner=first)["reason"], present_kinds(management, namespace)) == ("OwnerMissing", [])
    assert "owner.kind" in run(owner=first | {"kind": "Secrets"})["msg"]
    secret(management, namespace, "first")
    assert run(owner=first)["changed"] and owners() == {"first": True}
    assert not run(owner=first)["changed"]
    theirs = owner_reference(secret(management, namespace, "theirs")) | {"controller": False}
    references = management.get(path(namespace))["metadata"]["ownerReferences"]
    management.patch(path(namespace), {"metadata": {"ownerReferences": [*references, theirs]}})
    second = owner_reference(secret(management, namespace, "second"))
    assert run(owner=second)["changed"] and owners() == {"second": True, "theirs": False}
    assert run(owner=second | {"controller": False})["changed"] and owners() == {"second": False, "theirs": False}
    assert not run(owner=second | {"controller": False})["changed"]
    assert run()["changed"] and owners() == {"theirs": False}


def test_wait_returns_the_address_once_there_is_one(proxy, management, namespace):
    entries = [{"ip": "192.0.2.1", "ports": [{"port": 443, "protocol": "TCP"}]}, {"hostname": "lb.example.test"}]
    proxy.after = lambda request: request.method == "POST" and set_load_balancer(management, namespace, entries)
    result = ingress(proxy.kubeconfig, namespace=namespace, wait=True, **ITEM)
    assert (result["status"], result["changed"]) == ("ready", True)
    assert (result["addresses"], result["load_balancer"]) == (["192.0.2.1", "lb.example.test"], entries)


def test_wait_fails_without_an_address_or_with_a_port_error(run, management, namespace):
    result = run(wait=True, wait_timeout=0)
    assert result["reason"] == "WaitTimeout" and "no load-balancer address" in result["msg"]
    port = {"port": 443, "protocol": "TCP", "error": "example.test/PortTaken"}
    set_load_balancer(management, namespace, [{"ip": "192.0.2.1", "ports": [port]}])
    assert "PortTaken on port 443" in run(wait=True, wait_timeout=0)["msg"]
    unwaited = run()
    assert unwaited["status"] == "ready" and "PortTaken" in unwaited["warnings"][0]


def test_absent_waits_for_a_finalizer(run, management, namespace):
    run()
    management.patch(path(namespace), {"metadata": {"finalizers": ["example.test/balancer"]}})
    result = run(state="absent")
    assert (result["status"], result["changed"]) == ("waiting", True) and "example.test/balancer" in result["msg"]
    management.patch(path(namespace), {"metadata": {"finalizers": None}})
    assert run(state="absent")["status"] == "absent"


def test_a_conflict_is_retried_from_a_fresh_read(proxy, management, namespace):
    run = partial(ingress, proxy.kubeconfig, namespace=namespace, **ITEM)
    run()

    def race(request):
        if request.method == "PATCH":
            management.patch(path(namespace), {"metadata": {"labels": {"raced": "yes"}}})

    proxy.before = race
    assert run(labels={"tier": "gold"})["changed"]
    assert [request.status for request in proxy.writes] == [201, 409, 200]
    assert {"raced", "tier"} <= management.get(path(namespace))["metadata"]["labels"].keys()


@pytest.mark.parametrize("fault", ["lose", "cut", 500])
def test_a_broken_create_ends_in_one_ingress(proxy, management, namespace, fault):
    proxy.fail(1, fault, lambda request: request.is_write)
    result = ingress(proxy.kubeconfig, namespace=namespace, **ITEM)
    assert (result["status"], result["changed"]) == ("ready", True)
    assert [request.status for request in proxy.writes].count(201) == 1


def test_reads_do_not_grow_with_the_items(proxy, namespace):
    run = partial(ingress, proxy.kubeconfig, namespace=namespace, service={"name": "api"})
    run(name="one", hostname=HOST)
    assert [request.method for request in proxy.requests] == ["GET", "GET", "GET", "POST"]
    items = [{"name": f"t{n}", "hostname": f"t{n}.example.test"} for n in range(40)]
    for writes in (40, 0):
        proxy.clear()
        assert [item["name"] for item in run(ingresses=items)["ingresses"]] == [item["name"] for item in items]
        assert (len(proxy.writes), len(proxy.requests)) == (writes, writes + 3)


def test_one_bad_item_stops_no_other_and_a_shared_hostname_is_pointed_out(run):
    result = run(ingresses=[{"name": "a"}, {"name": "b", "hostname": "https://b.example.test"}, {"name": "c"}])
    assert result["failed"] and [item["status"] for item in result["ingresses"]] == ["ready", "failed", "ready"]
    assert "same hostname" in result["warnings"][-1]


def test_rights_to_ingresses_alone_are_enough_for_an_ingress(management, account, namespace):
    narrow = management.account("ingress-only", [rule(kinds.INGRESS, "get", "list", "create", "patch", "delete")])
    run = partial(ingress, narrow, namespace=namespace, **ITEM)
    assert run()["status"] == "ready"
    assert run(passthrough="traefik", state="absent")["reason"] == "Forbidden"
    removal = run(state="absent")
    assert removal["changed"] and "may not read IngressRouteTCP" in removal["warnings"][0]


def test_offboarding_finds_every_kind_by_its_marks(run, account, management, namespace, unique):
    items = [{"name": name, "passthrough": name, **EDGE} for name in KINDS]
    run(ingresses=[*items, {"name": "untenanted", "part_of": None}], installation=unique)
    run(ingresses=items, installation=unique, part_of="acme")
    context = Context(validate(MODULE.options, {"kubeconfig": account, "installation": unique}), Mode())
    found = INGRESSES.owned(context)
    assert {(entry.tenant, entry.name) for entry in found} == {("acme", name) for name in KINDS}
    assert {outcome.status for outcome in INGRESSES.serve(context, [entry.removal for entry in found])} == {"absent"}
    left = [obj["metadata"]["name"] for kind in kinds.ROUTE_KINDS for obj in management.items(kind.path(namespace))]
    assert left == ["untenanted"]


def test_a_cluster_without_the_optional_kinds(lab, unique):
    run = partial(ingress, lab.tenants["b"].config(), namespace="default", **ITEM | {"name": unique})
    assert run()["changed"]
    assert "no IngressRouteTCP yet" in run(passthrough="traefik", check=True)["warnings"][0]
    assert run(passthrough="traefik", check=True, exact=True)["reason"] == "KindNotInstalled"
    assert run(passthrough="traefik")["reason"] == "KindNotInstalled"
    assert run(state="absent")["changed"]
