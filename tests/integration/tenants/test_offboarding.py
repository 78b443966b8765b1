import re

import pytest

from tests.support import eventually
from tests.support.proxy import Proxy


def test_nothing_stays_but_preserved_addresses_which_come_back(fleet, lab):
    acme, globex = fleet.add("acme"), fleet.add("globex")
    fleet.hosts[acme]["tenant_netbox_addresses"]["kept"] = {
        "parent_prefix": fleet.parents["address"],
        "preserve_in_netbox": True,
    }
    kept = fleet.onboard()[acme]["netbox_addresses"]["kept"]["address"]
    others = fleet.objects(globex), fleet.records(globex)

    variables = fleet.hosts.pop(acme)  # Only the marks can say what it had.
    before = fleet.objects(acme)
    assert fleet.run("offboard", "--check", offboard_tenants=acme).recap[acme]["changed"] == 1
    assert fleet.objects(acme) == before
    fleet.run("offboard", "--skip-tags", "netbox", offboard_tenants=[acme])
    assert fleet.objects(acme) == {} and len(fleet.records(acme)) == 4
    fleet.run("offboard", "--tags", "offboard", offboard_tenants=[acme])
    assert list(fleet.records(acme).values()) == [kept]
    assert lab.tenants["a"].get(f"/api/v1/namespaces/{acme}/serviceaccounts/argocd-manager") is None
    assert lab.management.get(f"/api/v1/namespaces/{acme}/secrets/{acme}-kubeconfig")
    assert (fleet.objects(globex), fleet.records(globex)) == others
    assert fleet.run("offboard", offboard_tenants=acme).recap[acme]["changed"] == 0

    fleet.hosts[acme] = variables
    assert fleet.onboard()[acme]["netbox_addresses"]["kept"]["address"] == kept


def test_the_table_says_what_is_held_and_which_holds_were_freed(fleet, unique):
    connection = {"tenant_connection": {"installation": unique}}
    acme = fleet.add_small("acme", tenant_ingress={}, tenant_release_after="14d")
    claim = fleet.serve(acme, via=connection["tenant_connection"])["netbox_addresses"]["api"]
    assert "(the address is held for " in fleet.run("offboard", offboard_tenants=acme, **connection).output
    [row] = fleet.rows(acme)
    expired = re.sub(r"until=\S+", "until=2020-01-01T00:00:00Z", row["comments"])
    fleet.lab.netbox.patch(f"ipam/ip-addresses/{row['id']}/", {"comments": expired})
    fleet.hosts = {f"{unique}-bystander": {}}
    assert f"- expired hold  {claim['ip']} of claim" in fleet.run("onboard", **connection).output
    assert fleet.records(acme) == {}


def test_a_namespace_that_berth_made_goes_unless_it_holds_something_foreign(fleet, management):
    empty, used = (f"{fleet.prefix}-{short}" for short in ("empty", "used"))
    sections = {
        "tenant_memcached": {"tls": {"enabled": True}, "instances": {"sessions": {}}},
        "tenant_pools": {"nodes": {"addresses": [fleet.lab.network(28)], "prefix": 28}},
        "tenant_pool_claims": {"node-0": {"pool": "nodes"}},
    }
    fleet.hosts |= {empty: sections, used: sections}
    fleet.run("onboard")
    management.post(f"/api/v1/namespaces/{used}/configmaps", {"metadata": {"name": "precious"}})
    run = fleet.run("onboard", tenant_state="absent")
    assert f"holds ConfigMap {used}/precious" in " ".join(run.output.split())
    assert eventually(lambda: management.get(f"/api/v1/namespaces/{empty}") is None)
    assert management.get(f"/api/v1/namespaces/{used}/configmaps/precious")


def test_a_tenant_keeps_everything_while_a_guard_objects_or_the_cluster_cannot_be_asked(fleet):
    protected, misspelt, plain = (fleet.add(short) for short in "abc")
    fleet.run("onboard", "--tags", "addresses")
    before = {name: (fleet.objects(name), fleet.records(name)) for name in fleet.hosts}
    fleet.hosts[protected]["tenant_protected"] = "yes"
    fleet.hosts[misspelt]["tenant_protectd"] = True
    run = fleet.run("offboard", rc=2, offboard_tenants=f"{protected}, {misspelt}")
    assert "This tenant is protected" in run.output and "Did you mean tenant_protected?" in run.output
    with Proxy(fleet.management) as cluster:
        cluster.before = lambda request: 503
        fleet.run("offboard", rc=2, offboard_tenants=plain, tenant_connection={"kubeconfig": cluster.kubeconfig})
    assert {name: (fleet.objects(name), fleet.records(name)) for name in fleet.hosts} == before


@pytest.mark.parametrize(("names", "message"), [("", "is empty"), ("all", "is a group"), ("t*", "is not valid")])
def test_offboard_takes_names_only(fleet, names, message):
    fleet.hosts[fleet.prefix] = {}
    run = fleet.run("offboard", rc=2, offboard_tenants=names)
    assert message in run.output and "Serve all tenants" not in run.output
