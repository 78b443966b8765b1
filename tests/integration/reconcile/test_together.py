"""The real controllers side by side, with the rights that Berth ships."""

import json
from functools import partial

import pytest

from ansible_collections.berth.infra.plugins.module_utils._argocd.definitions import REGISTRATION
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import LEASE, dig
from ansible_collections.berth.infra.plugins.module_utils._netbox.operator.kinds import FAMILIES
from tests.support import eventually
from tests.support.argocd import put_kubeconfig
from tests.support.ingress import control_plane, path
from tests.support.netbox import least_token
from tests.support.playbook import start_playbook
from tests.support.reconcile import by_name, reconcile, samples, silent_cluster, watching

CLAIM = "IPAddressClaim"
TWO = {"addresses": ["10.30.0.10-10.30.0.11"], "prefix": 24}


def address_of(yard, name):
    return (yard.get(CLAIM, name).get("status") or {}).get("addressRef", {}).get("name")


def register(yard, name, config):
    put_kubeconfig(yard.cluster, yard.namespace, name, config)
    spec = {"kubeconfigSecretName": name, "kubeconfigSecretKeyName": "value"}
    body = {"apiVersion": REGISTRATION.api_version, "kind": REGISTRATION.name, "metadata": {"name": name}, "spec": spec}
    yard.cluster.post(REGISTRATION.path(yard.namespace), body)


def netbox_claim(yard, name, parent):
    kind = FAMILIES[0].claim
    body = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name}}
    yard.cluster.post(kind.path(yard.namespace), body | {"spec": {"parentPrefix": parent}})
    return kind.ref(yard.namespace, name).path


def ready_address(yard, claim):
    status = yard.cluster.get(claim).get("status")
    assert dig(status, "ipAddress"), status
    return status["ipAddress"]


def test_one_run_reaches_the_fixed_point_and_the_next_sends_no_write(everything, yard, tmp_path):
    yard.make("InClusterIPPool", "nodes", TWO)
    yard.make_claim("a")
    control_plane(yard.cluster, yard.namespace)
    args = {"kinds": "default,TenantControlPlane", "namespaces": yard.namespace, "metrics_file": str(tmp_path / "m")}
    assert reconcile(everything, **args, check=True)["changed"] and yard.writes(0) == []
    result = reconcile(everything, **args)
    assert not result.get("failed") and by_name(result).keys() == {"a", "nodes", "acme"}
    assert {entry["kind"]: entry["reason"] for entry in result["skipped_kinds"]}[
        "GlobalInClusterIPPool"
    ] == "ClusterScoped"
    assert address_of(yard, "a") and yard.counts()["used"] == 1 and yard.cluster.get(path(yard.namespace))
    usage = samples((tmp_path / "m").read_text(), "pool_addresses", "state")
    assert usage == {"total": 2, "used": 1, "free": 1, "out_of_range": 0}
    mark = yard.cluster.mark()
    assert not reconcile(everything, **args)["changed"] and yard.writes(mark) == []


def test_a_release_serves_a_waiting_claim_in_the_same_run(everything, yard):
    yard.make("InClusterIPPool", "nodes", TWO)
    for name in "abc":
        yard.make_claim(name)
    reconcile(everything, namespaces=[yard.namespace])
    assert yard.held().keys() == {"a", "b"}
    yard.delete(CLAIM, "a")
    result = reconcile(everything, namespaces=[yard.namespace])
    assert not result.get("failed") and yard.held().keys() == {"b", "c"} and by_name(result)["a"]["status"] == "absent"


def test_claims_are_served_while_a_cluster_is_timing_out(everything, yard):
    yard.make("InClusterIPPool", "nodes", TWO)
    args = {"namespaces": [yard.namespace], "argocd_namespace": yard.namespace, "request_timeout": 200}
    with watching(everything, **args) as result, silent_cluster(yard.cluster) as (config, listener):
        register(yard, "down", config)
        with listener.accept()[0]:
            for name in "abc":
                yard.make_claim(name)
                eventually(lambda name=name: yard.get(CLAIM, name).get("status"))
            eventually(lambda: yard.counts()["used"] == 2)
            yard.delete(CLAIM, "a")
            eventually(lambda: address_of(yard, "c"))
    assert (by_name(result)["down"]["reason"], by_name(result)["a"]["status"]) == ("TargetUnreachable", "absent")


@pytest.mark.parametrize("duration", [0, 1])
def test_a_missing_connection_fails_only_the_resources_that_need_it(everything, yard, duration):
    yard.make("InClusterIPPool", "nodes", TWO)
    yard.make_claim("a")
    assert not reconcile(everything, namespaces=[yard.namespace]).get("failed")
    netbox_claim(yard, "api", "10.20.0.0/24")
    yard.make_claim("b")
    result = reconcile(everything, namespaces=[yard.namespace], duration=duration)
    assert address_of(yard, "b") and by_name(result)["api"]["reason"] == "NotConfigured"
    assert "netbox_url" in result["msg"]


def test_a_watch_takes_netbox_claims_from_creation_to_release(everything, yard, netbox, network):
    parent = netbox.post("ipam/prefixes/", {"prefix": network(24)})["prefix"]
    connection = {"netbox_url": netbox.url, "netbox_token": least_token(netbox), "request_timeout": 120}
    with watching(everything, namespaces=[yard.namespace], **connection) as result:
        claims = [netbox_claim(yard, f"c{n}", parent) for n in range(4)]
        given = {eventually(partial(ready_address, yard, claim)) for claim in claims}
        assert len(given) == 4 and {r["address"] for r in netbox.items("ipam/ip-addresses/", parent=parent)} == given
        for claim in claims:
            yard.cluster.delete(claim)
        eventually(lambda: not netbox.items("ipam/ip-addresses/", parent=parent), interval=1)
    assert not result.get("failed") and result["kinds"]["IpAddressClaim"]["absent"] == 4


def test_two_watches_of_which_one_is_killed_give_each_claim_one_address(lab, everything, yard, tmp_path):
    yard.make("InClusterIPPool", "nodes", {"addresses": ["10.30.0.0/24"], "prefix": 24})
    (tmp_path / "kubeconfig").write_text(json.dumps(everything))
    variables = {"reconcile_namespaces": yard.namespace, "reconcile_duration": 300}
    env = {"KUBECONFIG": tmp_path / "kubeconfig"}
    with start_playbook(lab, "berth.infra.reconcile", extra_vars=variables, env=env) as job:
        yard.make_claim("first")
        eventually(lambda: address_of(yard, "first"))
        first = yard.held()["first"]
        with watching(everything, namespaces=[yard.namespace]) as result:
            for n in range(30):
                yard.make_claim(f"c{n}")
            job.kill()
            yard.cluster.delete(LEASE.path(yard.namespace))  # As if any Lease of the killed job had run out.
            eventually(lambda: all(claim.get("status", {}).get("addressRef") for claim in yard.all(CLAIM).values()))
            eventually(lambda: yard.counts()["used"] == 31)
    assert not result.get("failed") and len(set(yard.held().values())) == 31 and yard.held()["first"] == first
