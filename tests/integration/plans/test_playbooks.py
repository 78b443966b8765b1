"""Plans through `ansible-playbook`, at its most talkative."""

import base64
import json

from ansible_collections.berth.infra.plugins.module_utils._tenants.saved import reading, saving
from tests.integration.tenants.test_secrecy import credentials, leaks
from tests.support.proxy import Proxy
from tests.support.saved_plans import make_plan, planned

VERBOSE = ("-vvvvvv", "--diff")


def test_a_tenant_comes_and_goes_by_plans_that_hold_no_secret(fleet, lab, tmp_path):
    name, malformed = fleet.add("a", tenant_outputs={"api": "${netbox_addresses.api.ip}"}), fleet.add("b")
    own_config = lab.tenants["a"].config(server=fleet.doors.pop())
    for tenant, config in {name: own_config, malformed: "users:\n- user: {token: MARKER-malformed\n"}.items():
        fleet.hosts[tenant]["tenant_argocd"] |= {"kubeconfig_secret": None, "cluster_kubeconfig": config}
    connection = {"kubeconfig": lab.management.config(cert=True), "netbox_token": lab.netbox.token}
    files = [tmp_path / "plan.json", tmp_path / "plan.md"]
    seen = []

    def run(playbook, *args, rc=0, **variables):
        env = {"ANSIBLE_SHOW_CUSTOM_STATS": "1"}
        seen.append(fleet.run(playbook, *VERBOSE, *args, rc=rc, env=env, tenant_connection=connection, **variables))
        seen.extend(path.read_text() for path in files)

    run("onboard", "--check", rc=2, tenant_plan_out=",".join(map(str, files)))
    plan = json.loads(files[0].read_text())
    assert fleet.state(name) == ({}, {})
    assert (plan["result"], planned(plan, malformed)["status"]) == ("failed", "failed")

    run("onboard", rc=2, tenant_plan=str(files[0]))
    assert planned(plan, name)["values"]["netbox_addresses.api"]["address"] in fleet.records(name).values()
    token = fleet.registration(name)["config"]["bearerToken"]
    stored = lab.management.items(f"/api/v1/namespaces/{name}/secrets")
    keys = [base64.b64decode(data).decode() for s in stored for key, data in s["data"].items() if key.endswith(".key")]
    assert len(keys) >= 3

    run("offboard", "--check", offboard_tenants=name, tenant_plan_out=",".join(map(str, files)))
    artifact = saving.packed(reading.load(str(files[0])))
    run("offboard", offboard_tenants=name, tenant_plan=artifact)
    assert fleet.state(name) == ({}, {})

    everything = "\n".join(getattr(each, "output", each) for each in seen)
    assert "berth_plan" in everything and "/secrets: 201" in everything
    assert leaks(everything, [*credentials(lab), token, *keys, "MARKER-malformed"]) == []


def test_a_plan_that_is_cut_off_fails_every_tenant_before_any_request(fleet, netbox, tmp_path):
    names = [fleet.add_small(short) for short in "ab"]
    path = tmp_path / "plan.json"
    path.write_text('{"kind": "berth.infra/plan", "format": 1, "tenants": [')
    with Proxy(netbox) as to_netbox, Proxy(fleet.management) as to_cluster:
        connection = fleet.connection(netbox_url=to_netbox.url, kubeconfig=to_cluster.kubeconfig)
        run = fleet.run("onboard", rc=2, tenant_plan=str(path), tenant_connection=connection)
    assert f"{path} is cut off" in run.output
    assert [run.recap[name]["failed"] for name in names] == [1, 1]
    assert to_netbox.requests == to_cluster.requests == []


def test_a_planned_tenant_that_left_the_inventory_fails_the_run_after_the_others_are_served(fleet):
    stays, left = fleet.add_small("a"), fleet.add_small("b")
    plan = make_plan(fleet.hosts, fleet.connection())
    del fleet.hosts[left]
    run = fleet.run("onboard", rc=2, tenant_plan=plan)
    assert f"The plan changes tenants that the inventory no longer has: {left}." in run.output
    assert len(fleet.records(stays)) == 1 and fleet.state(left) == ({}, {})
