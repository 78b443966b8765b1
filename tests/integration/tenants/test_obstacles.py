"""An offboarding looks before its first write, and stored protection holds without the inventory."""

import re

import pytest

from tests.support import eventually, site
from tests.support.fleet import IPAM, serve
from tests.support.obstacles import CLUSTER, CONTROL_PLANE, Obstacles, add, management_fixture  # noqa: F401
from tests.support.playbook import run_playbook
from tests.support.proxy import Proxy


def test_every_obstacle_is_listed_before_any_write_and_force_overrides_only_some(fleet, management):
    acme = fleet.add("acme")
    obstacles = Obstacles(fleet, fleet.serve(acme))
    add(management, CLUSTER, acme, "another")
    names, before = [*obstacles.forceable, *obstacles.firm], fleet.state(acme)

    refused = fleet.remove(acme, listed=False)
    assert (refused["reason"], refused["changed"]) == ("ClusterExists", False)
    assert [name for name in (*names, f"{acme}/another") if name in refused["msg"]] == names
    forced = fleet.remove(acme, offboard_force="true")
    assert [name for name in names if name in forced["msg"]] == obstacles.firm
    assert fleet.state(acme) == before

    obstacles.remove_the_firm()
    assert fleet.remove(acme, offboard_force=True)["status"] == "absent"
    assert fleet.state(acme) == ({}, {})
    assert fleet.remove(acme)["status"] == "absent"


def test_only_the_selected_stages_have_obstacles(fleet, management):
    acme = fleet.add_small("acme")
    site.add_load_balancer(management, acme, "api", fleet.serve(acme)["netbox_addresses"]["api"]["ip"])
    assert fleet.remove(acme)["reason"] == "InUse"
    assert fleet.remove(acme, skip=["netbox"])["reason"] == "StageNotSelected"
    assert fleet.remove(acme)["reason"] == "InUse" and len(fleet.records(acme)) == 1


def test_a_running_protected_tenant_can_drop_a_claim_that_nothing_uses(fleet, management):
    acme = fleet.add_small("acme", tenant_protected=True)
    claims = fleet.hosts[acme]["tenant_netbox_addresses"]
    claims["spare"] = dict(claims["api"])
    site.add_load_balancer(management, acme, "api", fleet.serve(acme)["netbox_addresses"]["api"]["ip"])
    add(management, CLUSTER, acme, acme)
    claims["api"]["state"] = claims["spare"]["state"] = "absent"
    result = fleet.serve(acme)["netbox_addresses"]
    assert (result["api"]["reason"], result["spare"]["status"]) == ("InUse", "absent")


def test_a_check_that_the_account_may_not_make_is_a_warning_but_a_stray_403_is_not(fleet, management, unique):
    acme = fleet.add_small("acme")
    fleet.serve(acme)
    add(management, CONTROL_PLANE, acme, acme)
    with Proxy(management, before=lambda request: 403 if "tenantcontrolplanes" in request.path else None) as proxy:
        assert fleet.remove(acme, via={"kubeconfig": proxy.kubeconfig})["reason"] == "Forbidden"
    rules = management.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/berth")["rules"]
    assert fleet.remove(acme, via={"kubeconfig": management.account(unique, rules)})["reason"] == "ClusterExists"
    earlier = [rule for rule in rules if rule["resources"] != ["tenantcontrolplanes"]]
    result = fleet.remove(acme, via={"kubeconfig": management.account(f"{unique}-old", earlier)})
    assert result["status"] == "absent"
    assert any("TenantControlPlanes" in warning and "setup" in warning for warning in result["warnings"])


@pytest.mark.parametrize("only", ["tenant_ingress", "tenant_netbox_addresses"])
def test_stored_protection_decides_unless_the_inventory_lists_the_tenant(fleet, only):
    acme = fleet.add_small("acme")
    fleet.hosts[acme] = {only: fleet.hosts[acme][only]}
    fleet.serve(acme)
    assert fleet.serve(acme, tenant_protected=True)["changed"]
    assert not fleet.serve(acme, tenant_protected=True)["changed"]
    before = fleet.state(acme)
    result = fleet.remove(acme, listed=False, tenant_protected=False, offboard_force=True, tenant_move=True)
    assert result["reason"] == "Protected" and fleet.state(acme) == before
    assert fleet.remove(acme, check=True)["status"] == "absent"
    assert fleet.serve(acme)["changed"]
    assert fleet.remove(acme, listed=False)["status"] == "absent"


def test_a_mistyped_or_unreadable_inventory_does_not_lift_protection(fleet, lab, management, tmp_path):
    acme = fleet.add_small("acme", tenant_protected=True)
    fleet.serve(acme)
    before = fleet.state(acme)
    (tmp_path / "tab.yml").write_text(f"tenants:\n  hosts:\n\t{acme}: {{tenant_protected: true}}\n")
    for path in ("mistyped.yml", "tab.yml"):
        env = {"KUBECONFIG": management.kubeconfig}
        run = run_playbook(lab, "berth.infra.offboard", tmp_path / path, {"offboard_tenants": acme}, env=env)
        assert run.rc == 2 and "protects it" in run.output, run.output
    assert fleet.state(acme) == before
    assert fleet.remove(acme, tenant_protected=False)["status"] == "absent"
    assert management.items(f"/api/v1/namespaces/{acme}/secrets") == []


def test_a_record_that_lost_its_mark_is_reported_and_repaired(fleet, lab):
    acme = fleet.add_small("acme")
    claim = fleet.serve(acme)["netbox_addresses"]["api"]
    lab.netbox.patch(f"ipam/ip-addresses/{claim['id']}/", {"comments": "Tidied up"})
    by_hash = fleet.remove(acme)
    assert (by_hash["reason"], by_hash["changed"]) == ("MarkMissing", False) and claim["ip"] in by_hash["msg"]
    by_name = fleet.remove(acme, listed=False, check=True)
    assert any(claim["ip"] in warning for warning in by_name["warnings"])
    assert fleet.serve(acme)["netbox_addresses"]["api"]["address"] == claim["address"]
    assert re.fullmatch(r"Tidied up\s+berth.infra: .* home=.*", fleet.rows(acme)[0]["comments"])
    assert fleet.remove(acme)["status"] == "absent" and fleet.records(acme) == {}


def test_a_namespace_stays_for_what_a_cluster_wide_owner_controls_but_not_for_what_every_one_gets(fleet, management):
    kept, meshed = (fleet.add_small(short, tenant_netbox_addresses={}) for short in ("kept", "meshed"))
    serve(fleet.hosts, fleet.connection())
    role = management.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/berth")["metadata"]
    owner = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "controller": True}
    owner |= {"name": role["name"], "uid": role["uid"]}
    management.post(f"/api/v1/namespaces/{kept}/secrets", {"metadata": {"name": "db", "ownerReferences": [owner]}})
    management.post(f"/api/v1/namespaces/{meshed}/configmaps", {"metadata": {"name": "istio-ca-root-cert"}})
    management.post(f"/api/v1/namespaces/{meshed}/serviceaccounts", {"metadata": {"name": "builder"}})
    results = serve(fleet.hosts, fleet.connection(), tenant_state="absent")
    assert f"holds Secret {kept}/db" in results[kept]["warnings"][0]
    assert "deletionTimestamp" not in management.get(f"/api/v1/namespaces/{kept}")["metadata"]
    assert eventually(lambda: management.get(f"/api/v1/namespaces/{meshed}") is None)


@pytest.mark.parametrize("next_run", ["serve", "remove"])
def test_an_onboarding_in_the_middle_of_an_offboarding_is_finished_by_the_next_run(fleet, management, next_run):
    pools = {"nodes": {"addresses": [fleet.lab.network(28)], "prefix": 28}}
    acme = fleet.add_small("acme", tenant_pools=pools, tenant_pool_claims={"node-0": {"pool": "nodes"}})
    fleet.serve(acme)

    def onboard_first(request):
        if (request.method, request.path) == ("DELETE", f"/api/v1/namespaces/{acme}"):
            assert fleet.serve(acme)["status"] == "ready"

    with Proxy(management, before=onboard_first) as proxy:
        assert fleet.remove(acme, via={"kubeconfig": proxy.kubeconfig})["reason"] == "ObjectsRemain"
    assert len(fleet.records(acme)) == 1
    assert management.items(f"{IPAM}/v1beta2/namespaces/{acme}/ipaddressclaims")
    assert not getattr(fleet, next_run)(acme)["failed"]
    assert eventually(lambda: management.get(f"/api/v1/namespaces/{acme}") is None)
    assert getattr(fleet, next_run)(acme)["status"] == {"serve": "ready", "remove": "absent"}[next_run]
