"""A pool claim's ``previous_name`` in the role, with a recorded pool. tests/faults has the races and the sweep."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._audit import api as audit
from ansible_collections.berth.infra.plugins.module_utils._audit.model import Settings
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from tests.support.fleet import serve
from tests.support.pool_records import ready, tenant_fixture  # noqa: F401
from tests.support.pools import ok, on
from tests.support.proxy import Proxy
from tests.support.saved_plans import apply_plan, make_plan
from tests.support.short_plan import previewed_and_run

RENAMED = {1: "gateway", 2: "a", 3: "new"}


@pytest.fixture
def hosts(tenant):
    """The tenant has the claims a and b, and these variables rename b."""
    ready(tenant.onboard())
    hosts = tenant.hosts("a")
    hosts[tenant.name]["tenant_pool_claims"]["new"] = {"pool": "nodes", "previous_name": "b"}
    hosts[tenant.name]["tenant_prune"] = True
    return hosts


def onboard(tenant, hosts, **options):
    return serve(hosts, tenant.connection, **options)[tenant.name]


def is_renamed(tenant, result):
    assert ready(result)["pool_claims"]["new"]["ip"] == tenant.ip(3) and not result.get("unlisted")
    return (tenant.records, tenant.given) == (RENAMED, {2: "a", 3: "new"})


def killed_at(tenant, request, run):
    with Proxy(tenant.yard.cluster) as proxy:
        proxy.before = lambda _: 401 if any(map(request, proxy.requests)) else None
        assert run(tenant.connection | {"kubeconfig": proxy.kubeconfig})[tenant.name]["failed"]


def test_the_plan_has_one_line_and_the_same_record_follows(tenant, hosts):
    ids = {row["address"]: row["id"] for row in tenant.rows()}
    [line] = previewed_and_run(hosts, tenant.connection)[tenant.name]
    assert line.startswith("~ pool_claims.new") and "name: b -> new" in line and f"keeps {tenant.ip(3)}/28" in line
    again = onboard(tenant, hosts)
    assert is_renamed(tenant, again) and not again["changed"]
    assert {row["address"]: row["id"] for row in tenant.rows()} == ids


def test_a_half_done_rename_is_no_duplicate_and_its_saved_plan_can_be_finished(tenant, hosts):
    with Proxy(tenant.yard.cluster) as proxy:  # A plan names its server, so all runs go this way.
        connection = tenant.connection | {"kubeconfig": proxy.kubeconfig}
        plan = make_plan(hosts, connection)
        for request in (on("PATCH", "ipaddresses/new"), on("DELETE", "claims/b"), on("PATCH", "claims/b")):
            proxy.clear()
            proxy.before = lambda _, request=request: 401 if any(map(request, proxy.requests)) else None
            result = apply_plan(plan, hosts, connection)[tenant.name]
            assert result["reason"] == "Unauthorized" and result["pool_claims"]["new"]["ip"] is None
            given = [(tenant.name, hosts[tenant.name] | {"tenant_connection": tenant.connection})]
            findings = audit.inspect(Settings.parse({}), given, [tenant.name], Mode(), lambda: None).findings
            assert {finding.kind for finding in findings if tenant.name in finding.tenants} == {"drift"}
        proxy.before = lambda _: None
        assert is_renamed(tenant, apply_plan(plan, hosts, connection)[tenant.name])
        assert not ready(apply_plan(plan, hosts, connection)[tenant.name])["changed"]


def test_the_old_claim_is_not_pruned_while_the_rename_waits(tenant, hosts):
    hosts[tenant.name]["tenant_pool_claims"]["new"]["cluster_name"] = "not-yet"
    result = onboard(tenant, hosts)
    assert result["status"] == "waiting" and tenant.given == {2: "a", 3: "b"}
    assert [item["msg"] for item in result["unlisted"]] == ["not pruned, as new has it as previous_name"]


@pytest.mark.parametrize("lost", [["b"], []], ids=["the claim", "the pool"])
def test_a_claim_that_is_lost_before_its_rename_gets_its_recorded_address(tenant, hosts, lost):
    tenant.lose(*lost)
    assert is_renamed(tenant, onboard(tenant, hosts))


def test_a_record_that_a_killed_run_left_behind_follows_in_the_next(tenant, hosts):
    ok(tenant.yard.claim("new", previous_name="b", installation=tenant.connection["installation"]))  # Without NetBox.
    assert tenant.records[3] == "b"
    assert is_renamed(tenant, onboard(tenant, hosts))


def test_an_offboarding_removes_both_halves(tenant, hosts):
    killed_at(tenant, on("DELETE", "claims/b"), lambda connection: serve(hosts, connection))
    assert tenant.yard.held().keys() == {"a", "b", "new"}
    ready(onboard(tenant, hosts, tenant_state="absent"))
    assert (tenant.records, tenant.yard.held(), tenant.yard.all("IPAddressClaim")) == ({}, {}, {})
