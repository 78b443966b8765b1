"""What a tenant holds and no longer lists is shown, and goes with tenant_prune under the rules of removal."""

from ansible_collections.berth.infra.plugins.modules import (
    argocd_cluster,
    control_plane_ingress,
    ip_pool,
    ip_pool_claim,
    memcached_set,
    netbox_ip_claim,
)
from tests.support import site
from tests.support.obstacles import add_machine_claim
from tests.support.proxy import Proxy
from tests.support.pruning import CACHE, MARK, drop_all, lines, removed, serve, task, unlisted
from tests.support.saved_plans import apply_plan, make_plan


def address(fleet, **options):
    return {"parent_prefix": fleet.parents["address"], **options}


def pool(fleet):
    return {"addresses": [fleet.lab.network(28)], "prefix": 28}


def add(fleet, short, **sections):
    """A tenant with only these sections."""
    fleet.hosts[name := f"{fleet.prefix}-{short}"] = {f"tenant_{key}": value for key, value in sections.items()}
    return name


def test_every_section_is_shown_then_previewed_and_pruned_in_order(fleet):
    name = fleet.add("acme", tenant_memcached=CACHE, tenant_outputs={"tier": "gold"})
    first = serve(fleet, name)[name]
    assert "unlisted" not in first
    before = fleet.state(name)
    drop_all(fleet, name)

    shown = serve(fleet, name)[name]

    assert (shown["status"], shown["changed"], shown.get("warnings")) == ("ready", False, None)
    values = unlisted(shown)
    assert values["netbox_addresses.api"] == first["netbox_addresses"]["api"]["address"]
    assert values["netbox_prefixes.pods"] == first["netbox_prefixes"]["pods"]["prefix"]
    assert values["pool_claims.node-1"] == first["pool_claims"]["node-1"]["address"]
    assert len(values) == 10 and all(unlisted(shown, "marked").values())
    assert [line[0] for line in lines(shown)] == ["?"] * 10 and "? memcached" in lines(shown)

    preview = serve(fleet, name, check=True, tenant_prune=True)[name]
    assert fleet.state(name) == before
    pruned = serve(fleet, name, tenant_prune=True)[name]

    assert pruned["entries"] == preview["entries"] and [line[0] for line in lines(pruned)] == ["-"] * 10
    assert (pruned["status"], set(removed(pruned).values()), unlisted(pruned)) == ("ready", {"Absent"}, {})
    order = [path.partition(".")[0] for path in removed(pruned)]
    assert order[0] == "argocd" and order[-1] == "netbox_prefixes"
    assert order.index("pool_claims") < order.index("pools") < order.index("netbox_addresses")
    assert fleet.objects(name) == {} and fleet.records(name) == {}
    assert fleet.lab.tenants["a"].get(f"/api/v1/namespaces/{name}/serviceaccounts/argocd-manager") is None
    assert serve(fleet, name, tenant_prune=True)[name]["entries"] == ()


def test_what_a_task_serves_is_never_pruned_and_nothing_flaps(fleet, management):
    name = fleet.add("acme", tenant_memcached=CACHE, tenant_netbox_prefixes={}, tenant_netbox_ranges={})
    listed = fleet.hosts[name]
    tasks = [
        (netbox_ip_claim, {"name": "api", **address(fleet)}),
        (ip_pool, {"name": "nodes", **listed["tenant_pools"]["nodes"]}),
        (ip_pool_claim, {"name": "node-0", "pool": "nodes"}),
        (control_plane_ingress, {"name": name, **listed["tenant_ingress"]}),
        (argocd_cluster, {"name": name, **listed["tenant_argocd"]}),
        (memcached_set, {"name": name, **CACHE}),
    ]
    serve(fleet, name)
    own = task(fleet, netbox_ip_claim, name, name="by-task", **address(fleet))
    task(fleet, ip_pool_claim, name, name="by-task", pool="nodes")
    machine = add_machine_claim(management, name, "machine")
    assert "served-by" not in fleet.lab.netbox.get(f"ipam/ip-addresses/{own['id']}/")["comments"]

    assert all(task(fleet, module, name, **args)["changed"] for module, args in tasks)
    assert not serve(fleet, name)[name]["changed"]
    assert not any(task(fleet, module, name, **args)["changed"] for module, args in tasks)
    cache = management.get(f"/apis/apps/v1/namespaces/{name}/statefulsets/sessions")
    assert (cache["metadata"]["labels"][MARK], cache["metadata"]["generation"]) == ("role-and-task", 1)

    drop_all(fleet, name)
    result = serve(fleet, name, tenant_prune=True)[name]

    assert (result["status"], removed(result)) == ("ready", {"pool_claims.node-1": "Absent"})
    assert len(unlisted(result)) == len(tasks) + 2 and not any(unlisted(result, "marked").values())
    assert len(fleet.records(name)) == 2 and management.get(machine)


def test_only_what_the_rules_let_go_is_pruned(fleet):
    two = {"api": address(fleet), "old": address(fleet)}
    shared = f"{fleet.prefix}-red"
    names = {
        short: add(fleet, short, netbox_addresses=two)
        for short in ("unset", "blank", "bad", "failing", "absent", "held", "renamed", "giver", "prefixed")
    }
    fleet.hosts[names["giver"]]["tenant_pools"] = {"old": (given := pool(fleet))}
    names["kept"] = add(fleet, "kept", netbox_addresses=two | {"old": address(fleet, preserve_in_netbox=True)})
    for short in ("red", "blue"):
        pools = {"nodes": pool(fleet), "old": pool(fleet)}
        names[short] = add(fleet, short, namespace=shared, name_prefix=True, pools=pools)
    first = serve(fleet, *names.values())
    host = {short: fleet.hosts[name] for short, name in names.items()}
    one = {"api": address(fleet)}
    del host["unset"]["tenant_netbox_addresses"]
    host["blank"]["tenant_netbox_addresses"] = ""
    host["bad"]["tenant_netbox_addresses"] = {"api": address(fleet, dns_nmae="a.example.test")}
    host["failing"]["tenant_netbox_addresses"] = one | {"new": {"parent_prefix": fleet.lab.network(24)}}
    host["absent"]["tenant_netbox_addresses"] = one | {"old": address(fleet, state="absent")}
    host["held"] |= {"tenant_netbox_addresses": one, "tenant_release_after": "14d"}
    host["kept"]["tenant_netbox_addresses"] = one
    host["renamed"]["tenant_netbox_addresses"] = one | {"new": address(fleet, previous_name="old")}
    host["giver"] |= {"tenant_netbox_addresses": one, "tenant_pools": {}}
    inherited = {"netbox_addresses": {"old": address(fleet, adopt=True)}, "pools": {"old": given | {"adopt": True}}}
    names["heir"] = add(fleet, "heir", namespace=names["giver"], **inherited)
    host["prefixed"]["tenant_name_prefix"] = True
    del host["red"]["tenant_pools"]["old"]

    previews = serve(fleet, *names.values(), check=True, tenant_prune=True)
    results = serve(fleet, *names.values(), tenant_prune=True)

    assert [lines(results[name]) for name in names.values()] == [lines(previews[name]) for name in names.values()]
    result = {short: results[name] for short, name in names.items()}
    assert {short: list(removed(each)) for short, each in result.items() if removed(each)} == {
        "held": ["netbox_addresses.old"],
        "kept": ["netbox_addresses.old"],
        "red": ["pools.old"],
    }
    assert {short: set(unlisted(each, "msg").values()) for short, each in result.items() if unlisted(each)} == {
        "unset": {"set tenant_netbox_addresses: {} to prune it"},
        "blank": {"set tenant_netbox_addresses: {} to prune it"},
        "failing": {"not pruned while the tenant fails"},
        "prefixed": {"not pruned, as only tenant_name_prefix sets it apart from a listed item"},
    }
    assert [short for short, each in result.items() if each["failed"]] == ["bad", "failing"]
    counts = {short: len(fleet.records(name)) for short, name in names.items() if short not in ("red", "blue", "heir")}
    assert counts == dict.fromkeys(counts, 2) | {"absent": 1, "prefixed": 4}
    assert result["held"]["removed"][0]["held_until"]
    assert len([path for path in fleet.objects(names["blue"]) if "pools" in path]) == 2

    assert [each["entries"] for each in serve(fleet, names["held"], names["kept"], tenant_prune=True).values()] == [
        (),
        (),
    ]
    host["held"]["tenant_netbox_addresses"] = two
    back = serve(fleet, names["held"])[names["held"]]
    assert back["netbox_addresses"]["old"]["ip"] == first[names["held"]]["netbox_addresses"]["old"]["ip"]


def test_what_is_in_use_stays_with_all_that_would_go_after_it(fleet, management):
    nodes = {"nodes": {"parent_prefix": fleet.parents["prefix"], "prefix_length": 28}}
    api = {"api": address(fleet)}
    balanced = add(fleet, "balanced", netbox_addresses=api, pools={"nodes": pool(fleet)})
    occupied = add(fleet, "occupied", netbox_addresses=api, pools={"nodes": pool(fleet)})
    drawn = add(fleet, "drawn", netbox_prefixes=nodes, pools={})
    typed = add(fleet, "typed", netbox_addresses=api, outputs={})
    tagged = add(fleet, "tagged", netbox_addresses=api, pools={"nodes": pool(fleet)})
    names = [balanced, occupied, drawn, typed]
    first = serve(fleet, *names, tagged)
    service = site.add_load_balancer(management, balanced, "api", first[balanced]["netbox_addresses"]["api"]["ip"])
    task(fleet, ip_pool_claim, occupied, name="machine", pool="nodes", part_of=None)
    for name in (*names, tagged):
        drop_all(fleet, name)
    fleet.hosts[drawn]["tenant_pools"] = {"nodes": {"addresses": [first[drawn]["netbox_prefixes"]["nodes"]["prefix"]]}}
    fleet.hosts[typed]["tenant_outputs"] = {"url": f"https://{first[typed]['netbox_addresses']['api']['ip']}:6443"}

    previews = serve(fleet, *names, check=True, tenant_prune=True)
    results = serve(fleet, *names, tenant_prune=True)

    assert [results[name]["entries"] for name in names] == [previews[name]["entries"] for name in names]
    assert [removed(results[name]) for name in names] == [
        {"pools.nodes": "Absent", "netbox_addresses.api": "InUse"},
        {"pools.nodes": "PoolInUse"},
        {"netbox_prefixes.nodes": "InUse"},
        {"netbox_addresses.api": "InUse"},
    ]
    assert all(results[name]["failed"] and len(fleet.records(name)) == 1 for name in names)
    assert f"InClusterIPPool {drawn}/nodes" in results[drawn]["msg"] and "tenant_outputs" in results[typed]["msg"]
    assert unlisted(results[occupied], "msg")["netbox_addresses.api"] == "not pruned until pools.nodes is gone"

    result = serve(fleet, tagged, skip=["pools"], tenant_prune=True)[tagged]
    assert unlisted(result, "msg") == {"netbox_addresses.api": "not pruned, as the tags leave out pools"}
    result = serve(fleet, tagged, skip=["netbox"], tenant_prune=True)[tagged]
    assert (removed(result), unlisted(result), len(fleet.records(tagged))) == ({"pools.nodes": "Absent"}, {}, 1)

    management.delete(service)
    assert removed(serve(fleet, balanced, tenant_prune=True)[balanced]) == {"netbox_addresses.api": "Absent"}


def test_another_cluster_prunes_neither_the_records_nor_its_namesakes_objects(fleet):
    name = fleet.add_small("acme")
    other = fleet.lab.tenants["b"]
    elsewhere = {"kubeconfig": other.config()}
    serve(fleet, name)
    serve(fleet, name, via=elsewhere, skip=["netbox"])
    before = fleet.state(name)
    drop_all(fleet, name)

    result = serve(fleet, name, via=elsewhere, tenant_prune=True)[name]

    assert (result["reason"], result["changed"], list(unlisted(result))) == ("WrongCluster", False, [f"ingress.{name}"])
    assert fleet.state(name) == before and other.get(f"/apis/networking.k8s.io/v1/namespaces/{name}/ingresses/{name}")
    other.remove_namespace(name)


def test_the_look_reuses_the_runs_lists_and_its_failure_fails_only_those_that_prune(fleet, management):
    names = [add(fleet, f"t{n}", pools={"nodes": pool(fleet)}, memcached=CACHE) for n in range(6)]
    alone = add(fleet, "netbox-only", netbox_addresses={"api": address(fleet)})
    serve(fleet, *names, alone)
    fleet.hosts[names[0]] |= {"tenant_ingress": {}, "tenant_prune": True}
    fleet.hosts[names[1]] |= {"tenant_ingress": {}}

    with Proxy(management) as proxy:
        via = {"kubeconfig": proxy.kubeconfig}
        serve(fleet, alone, via=via)
        assert proxy.requests == []
        serve(fleet, *names, via=via)
        paths = [request.path for request in proxy.requests]
        assert [paths.count(path) for path in ("/apis/apps/v1/statefulsets", "/api/v1/services")] == [1, 1]
        assert len([path for path in paths if path.endswith("/inclusterippools")]) == 1
        assert not any(name in path for name in names for path in paths)

        for fault, warnings in ((403, 0), ("gateway-404", 1)):
            proxy.before = lambda request, fault=fault: fault if request.path.endswith("/ingresses") else None
            pruning, showing, without = serve(fleet, *names[:3], via=via).values()
            assert pruning["failed"] and "tenant_ingress" in pruning["msg"]
            assert not showing["failed"] and len(showing.get("warnings", ())) == warnings
            assert not without["failed"] and "warnings" not in without


def test_a_saved_plan_prunes_what_it_shows_and_nothing_else(fleet):
    two = {"api": address(fleet), "old": address(fleet)}
    reviewed, grown, tasked, unasked = names = [
        add(fleet, short, netbox_addresses=two, prune=True) for short in ("reviewed", "grown", "tasked", "unasked")
    ]
    serve(fleet, *names)
    for name in names:
        fleet.hosts[name]["tenant_netbox_addresses"] = {"api": address(fleet)}
    plan = make_plan(fleet.hosts | {unasked: fleet.hosts[unasked] | {"tenant_prune": False}}, fleet.connection())
    serve(fleet, grown, tenant_netbox_addresses=two | {"late": address(fleet)})
    task(fleet, netbox_ip_claim, tasked, name="old", **address(fleet))

    results = apply_plan(plan, fleet.hosts, fleet.connection())

    assert [len(fleet.records(name)) for name in names] == [1, 3, 2, 2]
    assert [results[name]["reason"] for name in names] == ["Ready", "PlanChanged", "PlanChanged", "PlanChanged"]
    assert removed(results[reviewed]) == {"netbox_addresses.old": "Absent"}
    assert "netbox_addresses.late" in results[grown]["msg"] and "tenant_prune" in results[unasked]["msg"]
    again = apply_plan(plan, fleet.hosts, fleet.connection())[reviewed]
    assert (again["status"], again["changed"]) == ("ready", False)


def test_a_run_that_only_maintains_prunes_nothing(fleet):
    name = add(fleet, "acme", netbox_addresses={"api": address(fleet)})
    serve(fleet, name)
    drop_all(fleet, name)

    result = serve(fleet, name, tenant_prune=True, tenant_maintain_only=True)[name]

    assert (result["reason"], result["changed"], len(fleet.records(name))) == ("ChangesPending", False, 1)
    assert lines(result) == ["- netbox_addresses.api"]
