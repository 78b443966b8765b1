"""What a saved plan lets a run do, once the inventory, the world or the plan itself has moved."""

from copy import deepcopy
from datetime import timedelta

from ansible_collections.berth.infra.plugins.module_utils._core import clock
from ansible_collections.berth.infra.plugins.module_utils._tenants.saved import document
from tests.support.fleet import IPAM, serve
from tests.support.proxy import Proxy
from tests.support.saved_plans import apply_plan, is_gone, make_plan, planned, troubles

API = "netbox_addresses.api"


def address(plan, tenant):
    return planned(plan, tenant)["values"][API]["address"]


def resealed(plan):
    return plan | {"checksum": document.checksum(plan)}


def test_a_tenant_that_has_moved_is_told_the_difference_and_the_others_get_their_plan(fleet, netbox):
    robbed, edited, grown, reset, spared = (fleet.add_small(short) for short in "abcde")
    connection = fleet.connection()
    plan = make_plan(fleet.hosts, connection)
    netbox.post("ipam/ip-addresses/", {"address": address(plan, robbed)})
    fleet.hosts[edited]["tenant_ingress"]["ingress_class_name"] = "other"
    fleet.hosts[grown]["tenant_netbox_addresses"]["web"] = {"parent_prefix": fleet.parents["address"]}
    fleet.hosts[reset]["tenant_prune"] = True
    late = fleet.add_small("f")

    checked = apply_plan(plan, fleet.hosts, connection, check=True)
    assert fleet.state(spared) == ({}, {})
    results = apply_plan(plan, fleet.hosts, connection)

    differences = {
        robbed: address(plan, robbed).partition("/")[0],
        edited: "tenant_ingress: The inventory has changed since the plan, in ingress_class_name.",
        grown: "tenant_netbox_addresses.web: The inventory has got this since the plan.",
        reset: "tenant_prune: It was not set for the plan, and is true now.",
        late: "The plan does not have this tenant.",
    }
    assert troubles(results) == troubles(checked) and troubles(results).keys() == differences.keys()
    for name, words in differences.items():
        assert results[name]["reason"] == "PlanChanged" and words in results[name]["msg"]
        assert "netbox_addresses" not in results[name]
        assert fleet.state(name) == ({}, {})
    assert list(fleet.records(spared).values()) == [address(plan, spared)]


def test_a_plan_for_other_servers_or_the_opposite_run_writes_nothing(fleet, lab, netbox):
    name = fleet.add_small("a")
    plan = make_plan(fleet.hosts, fleet.connection())

    def refusal(connection, **options):
        return troubles(apply_plan(plan, fleet.hosts, fleet.connection(**connection), **options))[name]

    with Proxy(netbox) as other_netbox, Proxy(lab.tenants["a"]) as other_cluster:
        for connection, words in [
            ({"netbox_url": other_netbox.url}, f"The plan is for the NetBox {netbox.url}"),
            ({"kubeconfig": other_cluster.kubeconfig}, f"this run has {other_cluster.url} (kube-system "),
            ({"installation": "other"}, "The plan is for the installation default, and this run is for other."),
        ]:
            reason, msg = refusal(connection)
            assert reason == "PlanRefused" and words in msg
    assert "The plan onboards this tenant" in refusal({}, tenant_state="absent")[1]
    assert "this run's select netbox." in refusal({}, stages=["netbox"])[1]
    assert other_netbox.writes == other_cluster.writes == [] and fleet.state(name) == ({}, {})


def test_a_plan_orders_no_write_of_its_own(fleet, netbox):
    kept, dropped, strayed = (fleet.add_small(short) for short in "abc")
    connection = fleet.connection()
    options = planned(make_plan({kept: fleet.hosts[kept]}, connection), kept)["options"]
    fleet.serve(kept)
    removal = make_plan({kept: fleet.hosts[kept]}, connection, tenant_state="absent")
    plan = make_plan(fleet.hosts, connection)
    outside = f"{fleet.lab.network(28).partition('/')[0]}/32"

    planned(plan, kept).update({key: planned(removal, kept)[key] for key in ("entries", "writes")}, options=options)
    plan["expired_holds"]["writes"] = planned(removal, kept)["writes"]
    planned(plan, strayed)["values"][API] |= {"address": outside, "ip": outside.partition("/")[0]}
    hosts = {name: fleet.hosts[name] for name in (kept, strayed)}
    before = fleet.state(kept)
    results = apply_plan(resealed(plan), hosts, connection)

    assert (results[kept]["status"], results[kept]["changed"]) == ("ready", False)
    assert fleet.state(kept) == before
    assert results[strayed]["reason"] == "PlanChanged"
    assert fleet.state(strayed) == fleet.state(dropped) == ({}, {})
    assert netbox.items("ipam/ip-addresses/", address=outside) == []


def test_an_offboarding_removes_only_what_its_plan_shows(fleet):
    grown, leaving = fleet.add_small("a"), fleet.add_small("b")
    connection = fleet.connection()
    serve(fleet.hosts, connection)
    plan = make_plan(fleet.hosts, connection, tenant_state="absent")
    later = deepcopy(fleet.hosts[grown])
    later["tenant_netbox_addresses"]["web"] = {"parent_prefix": fleet.parents["address"]}
    got = serve({grown: later}, connection)[grown]["netbox_addresses"]["web"]["ip"]
    before = fleet.state(grown)

    results = apply_plan(plan, fleet.hosts, connection, tenant_state="absent")

    assert results[grown]["reason"] == "PlanChanged" and got in results[grown]["msg"]
    assert fleet.state(grown) == before
    assert results[leaving]["status"] == "absent" and is_gone(fleet, leaving)
    again = apply_plan(plan, {leaving: fleet.hosts[leaving]}, connection, tenant_state="absent")[leaving]
    assert (again["status"], again["changed"]) == ("absent", False)


def test_a_renewal_that_fell_due_after_the_plan_is_left_to_the_next_run(fleet, monkeypatch):
    name = fleet.add("a")
    host = fleet.hosts[name] = {key: fleet.hosts[name][key] for key in ("tenant_argocd", "tenant_memcached")}
    host["tenant_argocd"]["token_lifetime"] = 86400
    connection = fleet.connection()
    fleet.serve(name)
    token = fleet.registration(name)["config"]["bearerToken"]
    host["tenant_argocd"]["labels"] = {"tier": "gold"}
    plan = make_plan(fleet.hosts, connection)
    later = clock.now() + timedelta(days=300)
    monkeypatch.setattr(clock, "now", lambda: later)

    result = apply_plan(plan, fleet.hosts, connection)[name]

    assert not result["failed"], result["msg"]
    assert [entry["path"] for entry in result["plan"]["entries"]] == ["argocd"]
    assert fleet.registration(name)["config"]["bearerToken"] == token
    following = planned(make_plan(fleet.hosts, connection), name)
    assert {entry["path"] for entry in following["entries"]} == {"argocd", "memcached"}


def test_a_claim_that_was_deleted_and_is_still_listed_is_made_anew_as_planned(fleet, management):
    pool = {"addresses": [fleet.lab.network(28)], "prefix": 28}
    name = f"{fleet.prefix}-a"
    fleet.hosts[name] = {"tenant_pools": {"nodes": pool}, "tenant_pool_claims": {"n0": {"pool": "nodes"}}}
    fleet.serve(name)
    management.delete(f"{IPAM}/v1beta2/namespaces/{name}/ipaddressclaims/n0")
    plan = make_plan(fleet.hosts, fleet.connection())

    result = apply_plan(plan, fleet.hosts, fleet.connection())[name]

    assert (result["status"], result["changed"]) == ("ready", True), result["msg"]
    assert result["plan"]["entries"] == planned(plan, name)["entries"]
    assert make_plan(fleet.hosts, fleet.connection())["result"] == "unchanged"


def test_an_outage_is_not_called_a_changed_plan(fleet, netbox):
    name = fleet.add_small("a", tenant_outputs={"api": "${netbox_addresses.api.ip}"})
    refusals = []
    with Proxy(netbox, before=lambda request: refusals and refusals[0]) as proxy:
        connection = fleet.connection(netbox_url=proxy.url)
        plan = make_plan(fleet.hosts, connection)
        refusals.append(403)
        result = apply_plan(plan, fleet.hosts, connection)[name]
    assert result["reason"] == "Forbidden" and "new plan" not in result["msg"]
    assert fleet.state(name) == ({}, {})
