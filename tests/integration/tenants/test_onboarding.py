"""The whole job, through the playbooks."""

import base64
import json
import re

import pytest
import yaml

from tests.lab import LabError
from tests.lab.common import CHECKOUT
from tests.support import eventually
from tests.support.playbook import run_playbook
from tests.support.proxy import Proxy
from tests.support.site import add_example_site


def test_a_tenant_gets_everything_and_a_second_run_sends_no_write(fleet, lab):
    name = fleet.add("acme")
    first = fleet.onboard()[name]
    assert (first["changed"], first["status"]) == (True, "waiting")  # No node runs memcached's pods.
    assert first["memcached"]["status"] == "waiting"
    assert len(fleet.records(name)) == 3
    assert first["netbox_addresses"]["api"]["address"] in fleet.records(name).values()
    assert first["pool_claims"]["node-0"]["ip"] != first["pool_claims"]["node-1"]["ip"]

    mark = lab.tenants["a"].mark()
    with Proxy(lab.netbox) as netbox, Proxy(lab.management) as cluster:
        second = fleet.onboard(tenant_connection={"netbox_url": netbox.url, "kubeconfig": cluster.kubeconfig})[name]
        assert netbox.requests and cluster.requests
        assert netbox.writes == cluster.writes == lab.tenants["a"].writes(name, since=mark) == []
    assert not second["changed"]
    assert second["netbox_prefixes"]["pods"]["prefix"] == first["netbox_prefixes"]["pods"]["prefix"]
    assert fleet.run("onboard", rc=2, tenant_fail_on_waiting="true").recap[name]["failed"] == 1


def test_the_registered_token_and_the_ingress_both_lead_into_the_tenants_cluster(fleet, lab, tmp_path):
    name, tenant = fleet.add("acme"), lab.tenants["a"]
    fleet.run("onboard")

    def kubectl(config, *args):
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        return tenant.kubectl("--kubeconfig", tmp_path / "kubeconfig", *args)

    stored = fleet.registration(name)
    assert base64.b64decode(stored["config"]["tlsClientConfig"]["caData"]).decode() == tenant.ca_pem
    as_argocd = tenant.config(server=stored["server"], token=stored["config"]["bearerToken"])
    assert "created" in kubectl(as_argocd, "-n", name, "create", "configmap", "deployed")
    with pytest.raises(LabError, match="forbidden"):
        kubectl(as_argocd, "-n", "kube-system", "get", "secrets")

    def through_traefik():
        config = tenant.config(cert=True, server=f"https://127.0.0.1:{lab.traefik_port}")
        try:
            return kubectl(config, f"--tls-server-name={name}.k8s.example.test", "-n", name, "get", "cm", "deployed")
        except LabError:
            return None

    assert "deployed" in eventually(through_traefik)


def test_check_mode_on_an_empty_cluster_shows_the_plan_and_writes_nothing(prepared, unique):
    inventory = yaml.safe_load((CHECKOUT / "examples/inventory.yml").read_text())
    hosts = {f"{unique}-{name}": own for name, own in inventory["tenants"]["hosts"].items()}
    inventory["tenants"]["hosts"] = hosts  # The demo's own tenants have another cluster as their home.
    with prepared.scratch_cluster(controllers=False) as empty, Proxy(prepared.netbox) as netbox:
        add_example_site(prepared, empty)
        env = {"KUBECONFIG": empty.kubeconfig, "NETBOX_URL": netbox.url}
        marks = {name: cluster.mark() for name, cluster in prepared.tenants.items()}
        plays = [{"import_playbook": "berth.infra.setup"}, {"import_playbook": "berth.infra.onboard"}]
        fresh = {"tenant_namespace": "{{ inventory_hostname }}"}
        run = run_playbook(prepared, plays, inventory, fresh, ["--check", "--diff"], env)
        assert run.rc == 0, run.output
        assert empty.requests() and empty.writes() == netbox.writes == []
        assert [prepared.tenants[name].writes(unique, since=mark) for name, mark in marks.items()] == [[], []]
    for planned in ("Namespace", "Ingress", "StatefulSet", "InClusterIPPool", "CustomResourceDefinition"):
        assert f"+++ after: {planned} " in run.output
    assert re.search(r"pool_claims.node-0 +10\.100\.\d+\.10/24", run.output)
    assert [run.recap[tenant]["changed"] for tenant in hosts] == [1, 1, 1]


def test_limit_and_tags_select_tenants_and_stages(fleet):
    acme, globex = fleet.add("acme"), fleet.add("globex")
    fleet.run("onboard", "--tags", "addresses")
    before = fleet.objects(globex)
    assert fleet.records(globex) and before and all("ipam" in path for path in before)
    fleet.hosts[globex]["tenant_pool_claims"]["node-2"] = {"pool": "nodes"}
    fleet.run("onboard", "--limit", acme)
    assert fleet.objects(globex) == before
    assert fleet.registration(acme)["name"] == acme


def test_broken_tenants_fail_by_name_while_the_others_finish(fleet):
    misspelt = fleet.add("a", tenant_ingres={})
    bad_key = fleet.add("b", tenant_pools={"nodes": {"adresses": ["10.0.0.0/24"]}})
    undefined = fleet.add("c", tenant_namespace="{{ nowhere }}")
    no_parent = fleet.add("d", tenant_netbox_addresses={"api": {"parent_prefix": (missing := fleet.lab.network(24))}})
    good = fleet.add("e")
    run = fleet.run("onboard", rc=2)
    assert [host for host, counts in run.recap.items() if not counts["failed"]] == [good]
    table = " ".join(run.output.rpartition("This run made these changes:")[2].split())
    assert "Did you mean tenant_ingress?" in table
    assert "! pools.nodes failed (InvalidInput): adresses is not an option. Did you mean addresses?" in table
    assert "'nowhere' is undefined" in table
    assert missing in table
    assert not any(fleet.objects(name) or fleet.records(name) for name in (misspelt, bad_key, undefined))
    assert fleet.registration(good) and fleet.registration(no_parent)


def test_two_overlapping_runs_double_nothing(fleet):
    names = [fleet.add(short) for short in "abc"]
    with fleet.start("onboard") as one, fleet.start("onboard") as other:
        for run in (one.wait(), other.wait()):
            assert run.rc == 0, run.output
    assert [len(fleet.records(name)) for name in names] == [3, 3, 3]
    assert len({value for name in names for value in fleet.records(name).values()}) == 9
    assert [fleet.registration(name)["name"] for name in names] == names
    assert not any(result["changed"] for result in fleet.onboard().values())


def test_the_role_sees_play_variables_and_honours_when_for_each_host(fleet):
    wanted, skipped = (f"{fleet.prefix}-{short}" for short in "ab")
    fleet.hosts |= {wanted: {"chosen": True}, skipped: {"chosen": False}}
    ingress = {"hostname": "{{ inventory_hostname }}.example.test", "service": {"name": "api"}, "labels": "{{ omit }}"}
    role = {"role": "berth.infra.tenant", "when": "chosen"}
    play = {"hosts": "tenants", "gather_facts": False, "connection": "local", "roles": [role]}
    fleet.run([play | {"vars": {"tenant_ingress": ingress}}])
    assert len(fleet.objects(wanted)) == 2
    assert fleet.objects(skipped) == {}


def test_the_account_that_setup_makes_has_all_the_rights_that_the_job_needs(fleet, management):
    name, account = fleet.add("acme"), f"/api/v1/namespaces/{fleet.argocd}/serviceaccounts/berth"
    env = {"BERTH_INSTALLATION": fleet.prefix}
    setup = {"setup_service_account": f"{fleet.argocd}/berth", "setup_parts": "rbac"}
    assert [fleet.run("setup", env=env, **setup).recap["localhost"]["changed"] for _ in range(2)] == [1, 0]
    management.delete(f"/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/berth-reconcile-{fleet.prefix}")
    token = management.post(f"{account}/token", {"spec": {}})["status"]["token"]
    connection = {"kubeconfig": management.config(token=token)}
    fleet.run("onboard", env=env, tenant_connection=connection)
    assert fleet.objects(name)
    fleet.run("offboard", env=env, tenant_connection=connection, offboard_tenants=name)
    assert fleet.objects(name) == {}
