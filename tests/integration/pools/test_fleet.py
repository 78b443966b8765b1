"""Pools and claims as the tenant role uses them, and what that costs in requests."""

from contextlib import ExitStack

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube import client
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import rule
from ansible_collections.berth.infra.plugins.module_utils._pools.api import CLAIMS, POOLS
from ansible_collections.berth.infra.plugins.module_utils._pools.definitions import RULES
from ansible_collections.berth.infra.plugins.module_utils._pools.kinds import ADDRESS_VERSIONS
from tests.support import eventually
from tests.support.playbook import run_playbook
from tests.support.pools import NODES, ips, named, offboard, ok
from tests.support.proxy import Proxy


def onboard(context, namespaces):
    places = [{"namespace": namespace, "part_of": namespace} for namespace in namespaces]
    pools = POOLS.run(context, [{"name": "nodes", **NODES, **place} for place in places])
    claims = CLAIMS.run(context, [{**claim, "pool": "nodes", **place} for place in places for claim in named(3)])
    assert {outcome.status for outcome in (*pools, *claims)} == {"ready"}
    return [outcome.values["ip"] for outcome in claims]


def test_in_check_mode_claims_are_predicted_from_a_pool_that_is_only_planned(yard):
    assert onboard(yard.context(check=True), ["not-there-yet"]) == ["10.30.0.2", "10.30.0.3", "10.30.0.4"]


def test_an_exact_preview_says_what_the_real_run_says(yard):
    def run(context):
        place = {"namespace": yard.namespace}
        POOLS.run(context, [{"name": "one", **NODES, "addresses": ["10.30.0.7"]}], place)
        claims = [{"name": "a"}, {"name": "b"}, {"name": "c", "pool": "noe"}, {"name": "d", "cluster_name": "none"}]
        return [
            (each.reason, each.msg, each.values["ip"]) for each in CLAIMS.run(context, claims, place | {"pool": "one"})
        ]

    preview = run(yard.context(check=True, exact=True))
    assert [reason for reason, *_ in preview] == ["Ready", "PoolExhausted", "PoolNotFound", "ClusterNotFound"]
    assert preview == run(yard.context())


def test_a_fleet_costs_few_writes_and_reads_that_do_not_grow_with_it(yard, unique):
    with ExitStack() as stack, Proxy(yard.cluster) as proxy:
        namespaces = [stack.enter_context(yard.neighbour()).namespace for _ in range(10)]

        def cost():
            proxy.clear()
            onboard(yard.context(kubeconfig=proxy.kubeconfig, installation=unique), namespaces)
            reads = [request for request in proxy.requests if not request.is_write and "continue" not in request.query]
            return len(reads), len(proxy.writes)

        first, again = cost(), cost()
        assert first[0] <= 16 and first[1] == 10 * (2 + 3 * 4 + 1)
        assert again[0] <= 11 and again[1] == 0


def test_offboarding_finds_everything_by_its_marks_and_can_be_previewed(yard, unique):
    onboard(yard.context(installation=unique), [yard.namespace])
    ok(yard.pool(yard.namespace, scope="cluster", part_of="acme", installation=unique))
    ok(yard.pool("untied", installation=unique))
    yard.force_out("IPAddressClaim", "c1")
    assert offboard(yard.context(check=True, installation=unique)) == ["absent"] * 5
    assert len(yard.held()) == 3
    assert offboard(yard.context(installation=unique)) == ["absent"] * 5
    assert (yard.held(), yard.all("IPAddressClaim"), list(yard.all("InClusterIPPool"))) == ({}, {}, ["untied"])
    assert offboard(yard.context(installation=unique)) == []


def test_a_holder_on_a_later_page_counts(yard, monkeypatch):
    ok(yard.pool())
    ok(yard.claim(claims=named(7)))
    monkeypatch.setattr(client, "PAGE", 2)
    assert yard.claim("a")["ip"] == "10.30.0.9"


def test_rights_in_one_namespace_are_enough_for_its_pools(yard, unique):
    yard.kubeconfig = yard.cluster.account(unique, [rule(ADDRESS_VERSIONS[0], "watch")])
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "pools", "namespace": yard.namespace}}
    yard.cluster.apply({**rbac, "kind": "Role", "rules": list(RULES)})
    subject = {"kind": "ServiceAccount", "name": unique, "namespace": "lab-accounts"}
    yard.cluster.apply(
        {**rbac, "kind": "RoleBinding", "roleRef": {"kind": "Role", "name": "pools"}, "subjects": [subject]}
    )
    eventually(lambda: yard.pool(check=True)["reason"] != "Forbidden", timeout=30)  # A binding takes a moment.
    ok(yard.pool(wait=True))
    assert len(set(ips(ok(yard.claim(claims=named(6)))))) == 6
    refused = yard.claim("far", pool_scope="cluster")
    assert refused["reason"] == "Forbidden" and "globalinclusterippools" in refused["msg"]
    assert "far" not in yard.all("IPAddressClaim")


@pytest.mark.parametrize("check", [True, False])
def test_the_role_keeps_a_pool_with_its_claims(lab, yard, check):
    variables = {
        "ip_pool_namespace": yard.namespace,
        "ip_pool_pools": [{"name": "nodes", **NODES}],
        "ip_pool_claims": [{"name": "a", "pool": "nodes"}],
    }
    role = {"name": "berth.infra.ip_pool"}
    expected = "none" if check else "== '10.30.0.2'"
    tasks = [
        {"ansible.builtin.include_role": role, "vars": variables},
        {"ansible.builtin.assert": {"that": f"ip_pool_claim_result.claims[0].ip {'is ' * check}{expected}"}},
        {"ansible.builtin.include_role": role, "vars": variables | {"ip_pool_state": "absent"}},
    ]
    run = run_playbook(lab, tasks, args=["--check"] * check)
    assert run.rc == 0, run.output
    assert (yard.held(), yard.all("InClusterIPPool")) == ({}, {})
