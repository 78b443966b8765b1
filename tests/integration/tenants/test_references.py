"""Tenants whose sections feed each other, against the real servers."""

import json
from ipaddress import ip_address, ip_network

import pytest

from tests.support import site
from tests.support.fleet import IPAM, serve
from tests.support.playbook import run_playbook
from tests.support.proxy import Proxy

NODES = "${netbox_prefixes.nodes.prefix}"
POOL = {"addresses": [NODES], "gateway": "first", "reserve_first": 9}
OUTPUTS = {
    "api_ip": "${netbox_addresses.api.ip}",
    "pod_cidr": "${netbox_prefixes.pods.prefix}",
    "lb_range": "${netbox_ranges.lb.start_ip}-${netbox_ranges.lb.end_ip}",
}
UNUSED = {"tenant_memcached": None, "tenant_ingress": None, "tenant_pool_claims": None}


def parent(lab, length):
    prefix = lab.network(length)
    site.add_parent(lab.netbox, prefix)
    return prefix


def networks(lab, version, suffix=""):
    """The sections of the one-line tenant that depend on the address family."""
    small, large, nodes, pods = (24, 21, 24, 26) if version == 4 else (112, 56, 64, 64)
    inside = parent(lab, large)
    return {
        "tenant_netbox_addresses": {f"api{suffix}": {"parent_prefix": parent(lab, small)}},
        "tenant_netbox_prefixes": {
            f"nodes{suffix}": {"parent_prefix": inside, "prefix_length": nodes},
            f"pods{suffix}": {"parent_prefix": inside, "prefix_length": pods},
        },
        "tenant_netbox_ranges": {f"lb{suffix}": {"parent_prefix": parent(lab, small), "size": 8}},
        "tenant_pools": {
            f"nodes{suffix}": POOL | {"addresses": [NODES.replace("nodes", f"nodes{suffix}")], "record_in_netbox": True}
        },
        "tenant_pool_claims": {f"node{suffix}": {"pool": f"nodes{suffix}"}},
        "tenant_outputs": {
            f"{name}{suffix}": text.replace("api.", f"api{suffix}.")
            .replace("pods.", f"pods{suffix}.")
            .replace("lb.", f"lb{suffix}.")
            for name, text in OUTPUTS.items()
        },
    }


def serve_all(fleet, *, via=None, **options):
    return serve(fleet.hosts, fleet.connection(**via or {}), **options)


def ready(results):
    assert {name: result["msg"] for name, result in results.items() if result["status"] != "ready"} == {}
    return results


def published(fleet, tenant):
    """The tenant's outputs in its ConfigMap, and all but the marks among its Argo CD entry's annotations."""
    config_maps = fleet.management.items(f"/api/v1/namespaces/{tenant}/configmaps", labelSelector="berth.infra/tenant")
    path = f"/api/v1/namespaces/{fleet.argocd}/secrets"
    [entry] = fleet.management.items(path, labelSelector=f"berth.infra/tenant={tenant}")
    annotations = entry["metadata"]["annotations"]
    own = {key: text for key, text in annotations.items() if "/" not in key and key != "managed-by"}
    return (config_maps[0].get("data", {}) if config_maps else None), own


def addresses_in(result):
    """All that a preview must predict exactly."""
    keys = ("address", "prefix", "start_address", "end_address", "gateway")
    sections = ("netbox_addresses", "netbox_prefixes", "netbox_ranges", "pool_claims")
    items = {f"{key}.{name}": item for key in sections for name, item in result.get(key, {}).items()}
    return {path: [item.get(key) for key in keys] for path, item in items.items()}


def test_the_one_line_tenant_in_ipv4_ipv6_and_dual_stack_from_preview_to_offboarding(fleet, lab):
    ipv4, ipv6, second = networks(lab, 4), networks(lab, 6), networks(lab, 6, "6")
    stacks = {"four": ipv4, "six": ipv6, "dual": {key: ipv4[key] | second[key] for key in ipv4}}
    names = {}
    for short, sections in stacks.items():
        defaults = {"tenant": f"{fleet.prefix}-{short}", "create_tenant": True}
        names[short] = fleet.add(short, **UNUSED | sections, tenant_netbox_defaults=defaults)

    preview = ready(serve_all(fleet, check=True))
    assert not fleet.objects(*names.values())
    results = ready(serve_all(fleet))
    for name, result in results.items():
        assert addresses_in(result) == addresses_in(preview[name])
        assert result["outputs"] == preview[name]["outputs"]
        assert published(fleet, name) == (result["outputs"], result["outputs"])
        lb = result["netbox_ranges"]["lb"]
        assert result["outputs"]["lb_range"] == f"{lb['start_ip']}-{lb['end_ip']}"
        for claim, node in result["pool_claims"].items():
            nodes = ip_network(result["netbox_prefixes"][claim.replace("node", "nodes")]["prefix"])
            assert (node["address"], node["gateway"]) == (f"{nodes[10]}/{nodes.prefixlen}", str(nodes[1]))
            assert len(lab.netbox.items("ipam/ip-addresses/", parent=str(nodes))) == 2
    assert {ip_address(node["ip"]).version for node in results[names["dual"]]["pool_claims"].values()} == {4, 6}
    assert not any(result["changed"] for result in ready(serve_all(fleet)).values())

    leaving = fleet.hosts | {names["dual"]: {"_berth_unlisted": True}}
    for name, result in serve(leaving, fleet.connection(), tenant_state="absent").items():
        assert result["status"] == "absent", result["msg"]
        order = list(dict.fromkeys(item["section"] for item in result["removed"]))
        assert order[:4] == ["argocd", "outputs", "pool_claims", "pools"]
        assert order[-1] == "netbox_prefixes"
        assert not fleet.rows(name)


def test_claims_in_the_tenants_own_prefix_get_what_its_pool_keeps_back(fleet, lab):
    sections = {
        "tenant_netbox_prefixes": {
            "nodes": {"parent_prefix": "${netbox_prefixes.site.prefix}", "prefix_length": 26},
            "site": {"parent_prefix": parent(lab, 22), "prefix_length": 24},
            "small": {"parent_prefix": NODES, "prefix_length": 30},
        },
        "tenant_netbox_addresses": {"vip": {"parent_prefix": NODES}, "aside": {"parent_prefix": "${outputs.site}"}},
        "tenant_netbox_ranges": {"lb": {"parent_prefix": NODES, "size": 4}},
        "tenant_pools": {"nodes": POOL | {"reserve_first": 15}},
        "tenant_pool_claims": {"node": {"pool": "nodes"}},
        "tenant_outputs": {"site": "${netbox_prefixes.site.prefix}", "size": "${netbox_ranges.lb.size}"},
    }
    hosts = {f"{fleet.prefix}-{short}": sections for short in ("listed", "unlisted")}
    fleet.hosts |= hosts
    preview = ready(serve_all(fleet, check=True))
    for name, result in ready(serve_all(fleet)).items():
        assert addresses_in(result) == addresses_in(preview[name])
        assert result["outputs"]["size"] == 4
        nodes, lb = ip_network(result["netbox_prefixes"]["nodes"]["prefix"]), result["netbox_ranges"]["lb"]
        taken = [claim["ip"] for claim in result["netbox_addresses"].values()] + [lb["start_ip"], lb["end_ip"]]
        taken += map(str, ip_network(result["netbox_prefixes"]["small"]["prefix"]))
        assert all(nodes[2] <= ip_address(address) <= nodes[15] for address in taken), taken
        assert result["pool_claims"]["node"]["ip"] == str(nodes[16])
    assert not any(result["changed"] for result in ready(serve_all(fleet)).values())

    listed, unlisted = hosts
    elsewhere = fleet.serve(listed, via={"kubeconfig": lab.tenants["a"].config()}, skip=["netbox"])
    assert (elsewhere["reason"], elsewhere["changed"]) == ("WrongCluster", False)

    leaving = {listed: sections, unlisted: {"_berth_unlisted": True}}
    for name, result in serve(leaving, fleet.connection(), tenant_state="absent").items():
        assert result["status"] == "absent", result["msg"]
        assert not fleet.rows(name)


def test_a_claim_in_a_typed_in_pool_gets_what_it_keeps_back_too(fleet):
    nodes = ip_network(fleet.parents["address"])
    name = fleet.add_small("acme", tenant_ingress=None, tenant_pools={"nodes": POOL | {"addresses": [str(nodes)]}})
    assert ready(serve_all(fleet))[name]["netbox_addresses"]["api"]["ip"] == str(nodes[2])


def test_two_one_line_tenants_share_a_namespace(fleet, lab, management):
    shared = f"{fleet.prefix}-acme"
    sections = networks(lab, 4) | {
        "tenant_namespace": shared,
        "tenant_name_prefix": True,
        "tenant_memcached": {"instances": {"sessions": {}}},
    }
    sections["tenant_outputs"] |= {"pool": "${pools.nodes.name}", "node": "${pool_claims.node.ip}"}
    acme, globex = names = shared, f"{fleet.prefix}-globex"
    fleet.hosts |= dict.fromkeys(names, sections)

    def objects(collection):
        return {obj["metadata"]["name"] for obj in management.items(collection.format(f"namespaces/{shared}"))}

    preview, results = serve_all(fleet, check=True), serve_all(fleet)
    for name, result in results.items():
        assert not result["failed"], result["msg"]
        assert (addresses_in(result), result["outputs"]) == (addresses_in(preview[name]), preview[name]["outputs"])
        assert result["outputs"]["pool"] == f"{name}-nodes"
        assert result["outputs"]["node"] == str(ip_network(result["netbox_prefixes"]["nodes"]["prefix"])[10])
        assert list(result["memcached"]["instances"]) == ["sessions"]
    assert set(results[acme]["outputs"].values()).isdisjoint(results[globex]["outputs"].values())
    assert objects(IPAM + "/v1alpha2/{}/inclusterippools") == {f"{name}-nodes" for name in names}
    assert objects("/api/v1/{}/configmaps") >= {f"{name}-outputs" for name in names}

    before = fleet.objects(globex)
    assert fleet.remove(acme)["status"] == "absent"
    assert objects(IPAM + "/v1beta2/{}/ipaddresses") == {f"{globex}-node"}
    again = fleet.serve(globex)
    assert (again["changed"], again["outputs"], fleet.objects(globex)) == (False, results[globex]["outputs"], before)


def test_an_inventory_that_serves_other_playbooks_too_gets_one_warning(fleet):
    acme, globex = (fleet.add_small(short, tenant_ingress=None) for short in ("acme", "globex"))
    typo = fleet.add_small("typo", tenant_pool={})
    fleet.hosts[acme]["tenant_outputs"] = {"azure": "{{ tenant_id }}", "api_ip": OUTPUTS["api_ip"]}
    inventory = {"all": {"vars": {"tenant_id": "72f988bf"}, "children": {"tenants": {"hosts": fleet.hosts}}}}

    run = run_playbook(fleet.lab, "berth.infra.onboard", inventory, env={"KUBECONFIG": fleet.management.kubeconfig})

    assert {name: counts["failed"] for name, counts in run.recap.items()} == {acme: 0, globex: 0, typo: 1}, run.output
    assert " ".join(run.output.split()).count("set tenant_own_variables: [tenant_id]") == 1
    assert "Did you mean tenant_pools?" in run.output
    assert fleet.management.get(f"/api/v1/namespaces/{acme}/configmaps/{acme}-outputs")["data"]["azure"] == "72f988bf"
    assert (len(fleet.records(globex)), fleet.records(typo)) == (1, {})


def test_a_claim_waits_if_the_pool_cannot_keep_back_what_it_has_given(fleet):
    name = fleet.add_small(
        "acme",
        tenant_ingress=None,
        tenant_netbox_prefixes={"nodes": {"parent_prefix": fleet.parents["prefix"], "prefix_length": 28}},
        tenant_pools={"nodes": POOL | {"reserve_first": 1}},
        tenant_pool_claims={"node": {"pool": "nodes"}},
    )
    first = ready(serve_all(fleet))[name]
    edit = {"tenant_pools": {"nodes": POOL}, "tenant_netbox_addresses": {"vip": {"parent_prefix": NODES}}}
    result = fleet.serve(name, **edit)
    assert result["pools"]["nodes"]["status"] == "failed"
    assert (result["netbox_addresses"]["vip"]["reason"], result["changed"]) == ("InputNotReady", False)

    gone = {"state": "absent"}
    edit = {
        "tenant_netbox_prefixes": {"nodes": gone},
        "tenant_pools": {"nodes": POOL | gone},
        "tenant_pool_claims": {"node": {"pool": "nodes"}},
    }
    result = fleet.serve(name, **edit)
    assert result["netbox_prefixes"]["nodes"]["reason"] == "InputNotReady"
    assert first["netbox_prefixes"]["nodes"]["prefix"] in fleet.records(name).values()
    result = fleet.serve(name, **edit | {"tenant_pool_claims": {"node": {"pool": "nodes"} | gone}})
    assert [result[key]["nodes"]["status"] for key in ("pools", "netbox_prefixes")] == ["absent", "absent"]


def test_a_replaced_prefix_stays_until_its_pool_has_moved(fleet):
    nodes = {"parent_prefix": fleet.parents["prefix"], "prefix_length": 28, "on_change": "replace"}
    name = f"{fleet.prefix}-acme"
    fleet.hosts[name] = {
        "tenant_netbox_prefixes": {"nodes": nodes},
        "tenant_pools": {"nodes": POOL},
        "tenant_pool_claims": {"node": {"pool": "nodes"}},
    }
    old = fleet.serve(name)["netbox_prefixes"]["nodes"]["prefix"]

    nodes["prefix_length"] = 27
    result = fleet.serve(name)
    new = result["netbox_prefixes"]["nodes"]
    assert (new["status"], new["reason"], result["pools"]["nodes"]["status"]) == ("waiting", "InUse", "failed")
    assert set(fleet.records(name).values()) == {old, new["prefix"]}

    fleet.hosts[name]["tenant_pool_claims"]["node"]["state"] = "absent"
    fleet.serve(name)
    assert fleet.serve(name)["pools"]["nodes"]["status"] == "ready"
    assert fleet.serve(name)["status"] == "ready"
    assert list(fleet.records(name).values()) == [new["prefix"]]


@pytest.fixture
def acme(fleet):
    outputs = OUTPUTS | {"size": "${netbox_ranges.lb.size}", "shell": "${HOME} $${argocd.server}"}
    pools = {"nodes": POOL | {"addresses": ["${netbox_prefixes.pods.prefix}"]}}
    return fleet.add("acme", **UNUSED, tenant_pools=pools, tenant_outputs=outputs)


def make_token_due(fleet, tenant):
    path, key = f"/api/v1/namespaces/{fleet.argocd}/secrets", "berth.infra/registration"
    [entry] = fleet.management.items(path, labelSelector=f"berth.infra/tenant={tenant}")
    note = json.loads(entry["metadata"]["annotations"][key]) | {"renew_at": "2020-01-01T00:00:00Z"}
    fleet.management.patch(
        f"{path}/{entry['metadata']['name']}", {"metadata": {"annotations": {key: json.dumps(note)}}}
    )


def test_an_outage_blanks_no_output_and_holds_up_no_renewal(fleet, lab, acme):
    fleet.hosts[acme]["tenant_argocd"]["token_lifetime"] = 3600
    outputs = ready(serve_all(fleet))[acme]["outputs"]
    assert outputs["shell"] == "${HOME} ${argocd.server}"
    before, texts = fleet.state(acme), published(fleet, acme)

    with Proxy(lab.netbox) as netbox:
        for nth in range(1, 200):
            netbox.fail(nth, 401)
        down = {"netbox_url": netbox.url}
        result = fleet.serve(acme, via=down)
        assert (result["pools"]["nodes"]["reason"], result["argocd"]["status"]) == ("InputNotReady", "ready")
        assert (result["outputs"], fleet.state(acme)) == (outputs, before)

        fleet.management.delete(f"/api/v1/namespaces/{acme}/configmaps/{acme}-outputs")
        assert fleet.serve(acme, via=down)["outputs"] == {"shell": outputs["shell"]}
        assert published(fleet, acme) == ({"shell": outputs["shell"]}, texts[1])

        # The entry itself waits, and its token is due.
        token = fleet.registration(acme)["config"]["bearerToken"]
        make_token_due(fleet, acme)
        entry = fleet.hosts[acme]["tenant_argocd"] | {"labels": {"api": "${netbox_addresses.api.ip}"}}
        waiting = fleet.serve(acme, via=down, tenant_argocd=entry)["argocd"]
        assert (waiting["reason"], waiting["changed"]) == ("InputNotReady", True)
        assert fleet.registration(acme)["config"]["bearerToken"] != token
        assert published(fleet, acme)[1] == texts[1]

    with Proxy(fleet.management) as cluster:
        cluster.fail(1, 403, when=lambda request: "configmaps" in request.path)
        result = fleet.serve(acme, via={"kubeconfig": cluster.kubeconfig})
    assert (result["status"], result["outputs"], published(fleet, acme)[1]) == ("failed", outputs, texts[1])


def test_a_stage_that_the_tags_leave_out_is_read_and_not_written(fleet, lab, acme):
    with Proxy(lab.netbox) as netbox:
        through = {"netbox_url": netbox.url}
        early = fleet.serve(acme, via=through, skip=["netbox"])
        assert (early["status"], early["pools"]["nodes"]["reason"]) == ("waiting", "InputNotReady")
        assert "this run's tags leave out netbox" in early["msg"]
        assert set(early["outputs"]) == {"shell"}

        claimed = fleet.serve(acme, skip=["pools", "outputs", "argocd"])
        assert (claimed["status"], "outputs" in claimed) == ("ready", False)
        fleet.hosts[acme]["tenant_netbox_addresses"]["api"]["description"] = "an edit that is not applied"
        result = fleet.serve(acme, via=through, skip=["netbox", "outputs"])
        assert result["status"] == "ready", result["msg"]
        config_map, annotations = published(fleet, acme)
        assert (set(config_map), annotations["api_ip"]) == ({"shell"}, claimed["netbox_addresses"]["api"]["ip"])
        assert not netbox.writes


def test_an_output_may_refer_to_the_entry_that_carries_it(fleet, acme):
    fleet.hosts[acme]["tenant_outputs"] = {"server": "${argocd.server}", "id": "${netbox_addresses.api.id}"}
    preview = ready(serve_all(fleet, check=True))[acme]
    result = ready(serve_all(fleet))[acme]
    outputs = {"server": result["argocd"]["server"], "id": result["netbox_addresses"]["api"]["id"]}
    assert (preview["outputs"], result["outputs"]) == (outputs | {"id": "(known after apply)"}, outputs)
    assert published(fleet, acme) == (outputs | {"id": str(outputs["id"])},) * 2
    assert not fleet.serve(acme)["changed"]

    del fleet.hosts[acme]["tenant_outputs"]["server"]
    fleet.hosts[acme]["tenant_outputs"]["leak"] = f"with {fleet.lab.netbox.token}"
    result = fleet.serve(acme)
    assert "holds a credential" in result["msg"]
    assert fleet.lab.netbox.token not in str(result)
    assert published(fleet, acme) == ({"id": str(outputs["id"])},) * 2


def test_a_pool_that_is_built_on_a_pool_claim_is_offboarded_before_it(fleet, lab, management):
    name = fleet.add_small(
        "acme",
        tenant_ingress=None,
        tenant_netbox_addresses=None,
        tenant_name_prefix=True,
        tenant_pools={
            "nodes": {"addresses": ["${pool_claims.block.address}"]},
            "blocks": {"prefixes": [lab.network(56)]},
        },
        tenant_pool_claims={"node": {"pool": "nodes"}, "block": {"pool": "${pools.blocks.name}"}},
    )
    preview, result = ready(serve_all(fleet, check=True))[name], ready(serve_all(fleet))[name]
    assert addresses_in(result) == addresses_in(preview)
    assert ip_address(result["pool_claims"]["node"]["ip"]) in ip_network(result["pool_claims"]["block"]["address"])
    assert result["pools"]["nodes"]["name"] == f"{name}-nodes"
    removed = [item["name"].removeprefix(f"{name}-") for item in fleet.remove(name)["removed"]]
    assert removed == ["node", "nodes", "block", "blocks"]
    assert not management.items(f"{IPAM}/v1beta2/namespaces/{name}/ipaddresses")


def test_reads_grow_with_waves_and_a_tenant_with_a_bad_reference_gets_no_write(fleet, lab):
    sections = {
        "tenant_netbox_prefixes": {"nodes": {"parent_prefix": fleet.parents["prefix"], "prefix_length": 28}},
        "tenant_netbox_addresses": {"vip": {"parent_prefix": NODES}},
        "tenant_pools": {"nodes": POOL},
        "tenant_outputs": {"vip": "${netbox_addresses.vip.ip}"},
    }
    fleet.hosts |= {f"{fleet.prefix}-{n}": sections for n in range(8)}
    bad = {f"{fleet.prefix}-bad": sections | {"tenant_outputs": {"vip": "${netbox_addresses.vip.id4}"}}}
    results = serve(fleet.hosts | bad, fleet.connection())
    assert [result["status"] for result in results.values()] == ["ready"] * 8 + ["failed"]
    assert not (fleet.objects(*bad) or fleet.rows(*bad))

    counts = []
    for size in (4, 8):
        with Proxy(lab.netbox) as netbox, Proxy(fleet.management) as cluster:
            connection = fleet.connection(netbox_url=netbox.url, kubeconfig=cluster.kubeconfig)
            ready(serve(dict(list(fleet.hosts.items())[:size]), connection))
            counts.append(len(netbox.requests) + len(cluster.requests))
    assert counts[1] <= counts[0]
