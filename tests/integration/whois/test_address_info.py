"""`address_info` finds every kind of holder, with read rights."""

import secrets
from ipaddress import ip_network
from types import SimpleNamespace

import pytest

from ansible_collections.berth.infra.plugins.modules.address_info import MODULE
from tests.support import site
from tests.support.fleet import serve
from tests.support.netbox import HASH
from tests.support.proxy import Proxy
from tests.support.readers import FOR_WHOIS, cluster_reader, netbox_reader

IPAM = "ipam.cluster.x-k8s.io"


@pytest.fixture(scope="module")
def acme(prepared, management):
    """A tenant with claims of each kind, a recorded pool in its own prefix, an IPv6 prefix pool and a hold."""
    name, netbox = f"t{secrets.token_hex(5)}", prepared.netbox
    parent, nodes = prepared.network(24), prepared.network(24)
    six = f"fd{secrets.token_hex(1)}:1{secrets.token_hex(2)[1:]}:1{secrets.token_hex(2)[1:]}"
    for prefix in (parent, nodes, f"{six}::/64"):
        site.add_parent(netbox, prefix)
    pool = {"addresses": ["${netbox_prefixes.nodes.prefix}"], "gateway": "first", "reserve_first": 3}
    addresses = {"api": {"parent_prefix": parent}, "six": {"parent_prefix": f"{six}::/64"}}
    variables = {
        "tenant_release_after": "1d",
        "tenant_netbox_addresses": addresses | {"old": {"parent_prefix": parent}},
        "tenant_netbox_prefixes": {"nodes": {"parent_prefix": nodes, "prefix_length": 28}},
        "tenant_netbox_ranges": {"lb": {"parent_prefix": parent, "size": 4}},
        "tenant_pools": {
            "nodes": pool | {"record_in_netbox": True},
            "blocks": {"prefixes": [f"{six}:100::/56"]},
        },
        "tenant_pool_claims": {"a": {"pool": "nodes"}, "b": {"pool": "blocks", "pool_type": "prefix"}},
    }
    admin = {"netbox_url": netbox.url, "netbox_token": netbox.token, "kubeconfig": management.config()}
    admin |= {"installation": name, "request_timeout": 120}
    result = serve({name: variables}, admin)[name]
    assert result["status"] == "ready", result["msg"]
    variables["tenant_netbox_addresses"]["old"]["state"] = "absent"
    assert serve({name: variables}, admin, skip=["pools"])[name]["changed"]
    reader = admin | {"netbox_token": netbox_reader(prepared)}
    reader["kubeconfig"] = cluster_reader(management, "whois", FOR_WHOIS)

    def whois(address, **options):
        found = MODULE.execute(reader | {"address": str(address)} | options)
        assert not found.get("failed"), found["msg"]
        return found

    own = ip_network(result["netbox_prefixes"]["nodes"]["prefix"])
    yield SimpleNamespace(name=name, result=result, whois=whois, admin=admin, parent=ip_network(parent), nodes=own)
    management.remove_namespace(name)


def owners(found):
    return [(record["kind"], record["owner"], record["name"], record["holds"]) for record in found["netbox"]]


def test_claims_of_each_kind(acme):
    claims, container = acme.result["netbox_addresses"], ("prefix", "other", None, False)
    for key, spelling in (("api", claims["api"]["address"]), ("six", f" {claims['six']['ip'].upper()}/64 ")):
        found = acme.whois(spelling)
        assert (found["address"], found["tenants"]) == (claims[key]["ip"], [acme.name])
        assert owners(found) == [("address", "claim", key, True), container]
        assert found["lines"][0] == f"{claims[key]['ip']} is held by tenant {acme.name}."
        assert found["lines"][1].endswith(f"(id {claims[key]['id']}): claim {acme.name}/{key} of tenant {acme.name}.")
    in_range = acme.whois(acme.result["netbox_ranges"]["lb"]["end_ip"], installation="another")
    assert owners(in_range) == [("range", "claim", "lb", True), container]
    assert f"in installation {acme.name}" in in_range["lines"][1]


def test_a_hold(acme):
    found = acme.whois(acme.result["netbox_addresses"]["old"]["ip"])

    assert found["held"] and found["netbox"][0]["state"] == "held" and "was released by tenant" in found["lines"][0]
    assert f"on hold until {found['netbox'][0]['held_until']}" in found["lines"][1]


def test_a_pools_addresses(acme):
    gateway, kept, given, free = (acme.whois(acme.nodes[number]) for number in (1, 2, 4, 9))

    states = [pool["state"] for found in (gateway, kept, given, free) for pool in found["pools"]]
    assert states == ["gateway", "kept_back", "given", "free"]
    assert owners(given)[:2] == [("address", "pool", "a", True), ("prefix", "claim", "nodes", True)]
    assert (
        given["lines"][1] == f"Pool {acme.name}/nodes gave {acme.nodes[4]}/28 to {acme.name}/a of tenant {acme.name}."
    )
    assert f"the gateway of pool {acme.name}/nodes" in gateway["lines"][2]
    inside = ip_network(acme.result["pool_claims"]["b"]["address"])[77]
    assert [holder["name"] for holder in acme.whois(inside, sources="cluster")["holders"]] == ["b"]


def test_a_machines_address_and_another_providers_beside_a_broken_pool(acme, management):
    ip = str(acme.nodes[12])

    def add(version, kind, name, spec, **metadata):
        metadata |= {"name": name, "namespace": acme.name}
        management.apply({"apiVersion": f"{IPAM}/{version}", "kind": kind, "metadata": metadata, "spec": spec})

    for name, kind, group in (("machine", "InClusterIPPool", IPAM), ("theirs", "InfobloxIPPool", "example.test")):
        pool = {"apiGroup": group, "kind": kind, "name": "nodes"}
        spec = {"address": ip, "prefix": 28, "poolRef": pool, "claimRef": {"name": name}}
        add("v1beta2", "IPAddress", name, spec, labels={"cluster.x-k8s.io/cluster-name": "prod"})
    add("v1alpha2", "InClusterIPPool", "broken", {"addresses": ["nonsense", ip], "prefix": 28})

    found = acme.whois(ip, sources=["cluster"])

    holders = [(holder["name"], holder["part_of"], holder["cluster"]) for holder in found["holders"]]
    assert holders == [("machine", acme.name, "prod"), ("theirs", None, "prod")]
    assert {pool["name"]: pool["state"] for pool in found["pools"]} == {"broken": "invalid", "nodes": "given"}
    assert found["lines"][-1].startswith("Note: 2 IPAddresses have it.")

    spec["poolRef"] = {"apiGroup": IPAM, "kind": "InClusterIPPool", "name": "nodes"}
    add("v1beta2", "IPAddress", "renamed", spec, annotations={"berth.infra/predecessor": "machine"})
    lines = acme.whois(ip, sources=["cluster"])["lines"]
    assert lines[-1].startswith("Note: 2 ") and any(line.endswith("the new name of machine.") for line in lines)


def test_others_records_in_two_vrfs(acme, netbox):
    ip, ends = acme.parent[200], {"start_address": f"{acme.parent[199]}/24", "end_address": f"{acme.parent[201]}/24"}
    assert acme.whois(ip)["lines"][0] == f"Nobody holds {ip} in NetBox or in the pools."
    vrf = netbox.post("ipam/vrfs/", {"name": acme.name})["id"]
    netbox.post("ipam/ip-addresses/", {"address": f"{ip}/24", "description": "Printer\x1b[2J", "dns_name": "p.test"})
    netbox.post("ipam/ip-ranges/", ends)
    operators = {"description": "team/dns // managed by netbox-operator", "custom_fields": {HASH: acme.name}}
    netbox.post("ipam/prefixes/", {"prefix": f"{ip}/32", "vrf": vrf, **operators})

    found = acme.whois(ip)

    in_vrf = ("prefix", "netbox-operator", "dns", True)
    in_global = [("address", "other", None, True), ("range", "other", None, False), ("prefix", "other", None, False)]
    assert owners(found) == [*in_global, in_vrf] and found["lines"][0] == f"{ip} is held, but by no tenant of Berth's."
    assert found["lines"][1].endswith(r"not made by Berth; DNS name p.test; status active; description Printer\x1b[2J.")
    assert f"in VRF {acme.name}" in found["lines"][-1]
    assert (owners(acme.whois(ip, vrf=acme.name)), owners(acme.whois(ip, vrf="global"))) == ([in_vrf], in_global)
    assert "NetBox has no VRF" in MODULE.execute(acme.admin | {"address": str(ip), "vrf": f"{acme.name}x"})["msg"]


def test_it_only_reads_and_no_failed_read_means_nobody(acme, management, netbox):
    with Proxy(management) as cluster, Proxy(netbox) as front:
        args = acme.admin | {"kubeconfig": cluster.kubeconfig, "netbox_url": front.url, "address": "192.0.2.1"}
        for proxy, source, lists in ((cluster, "cluster", 5), (front, "netbox", 3)):
            assert MODULE.execute(args | {"sources": source})["held"] is False
            assert {request.method for request in proxy.requests} == {"GET"}
            assert sum("limit" in request.query for request in proxy.requests) == lists
            for nth in range(1, lists + 1):
                proxy.clear()
                proxy.fail(nth, 403, when=lambda request: "limit" in request.query)
                assert MODULE.execute(args | {"sources": source})["reason"] == "Forbidden"


def test_a_server_that_is_not_given_is_named(acme):
    args = {"kubeconfig": acme.admin["kubeconfig"], "address": "192.0.2.1"}

    found = MODULE.execute(args)

    assert found["lines"] == ["Nobody holds 192.0.2.1 in the pools.", "NetBox was not asked, as none is given."]
    assert found["warnings"] and "warnings" not in MODULE.execute(args | {"sources": "cluster"})
    assert MODULE.execute(args | {"sources": "netbox,cluster"})["reason"] == "NotConfigured"
    assert MODULE.execute({"address": "192.0.2.1"})["reason"] == "NotConfigured"


@pytest.mark.parametrize(
    "address", ["", "acme", "10.0.0", "10.0.0.1/33", "10.0.0.1/", "10.0.0.1-10.0.0.2", "fe80::1%a"]
)
def test_a_bad_address_is_refused(address):
    result = MODULE.execute({"address": address})

    assert result["reason"] == "InvalidInput" and result["msg"].startswith("address is ")
