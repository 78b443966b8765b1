"""The short plan, against the real servers: a preview says what the run then does."""

import re

from tests.support.short_plan import plan_of_run, previewed_and_run

ROLL = "pods roll, the cache empties"


def test_a_tenants_life_in_lines(fleet):
    acme = fleet.add("acme", tenant_outputs={"zone": "north"})
    own, connection = fleet.hosts[acme], fleet.connection(installation=fleet.prefix)
    pool = own["tenant_pools"]["nodes"]
    pool |= {"gateway": "first", "reserve_first": 2}
    net, start = pool["addresses"][0].removesuffix("/28").rsplit(".", 1)
    api, pods, lb = (parent.rpartition(".")[0] for parent in fleet.parents.values())
    route = f"{acme}.k8s.example.test to service {acme}:{own['tenant_ingress']['service']['port']}"
    server = "https://127.0.0.1:PORT"

    def node(number):
        return f"{net}.{int(start) + number}"

    def lines():
        return [
            re.sub(r"(?<=127.0.0.1:)\d+", "PORT", line) for line in previewed_and_run(fleet.hosts, connection)[acme]
        ]

    assert lines() == [
        f"+ netbox_addresses.api {api}.1/32",
        f"+ netbox_prefixes.pods {pods}.0/28",
        f"+ netbox_ranges.lb {lb}.1/32 to {lb}.4/32",
        f"+ pools.nodes {node(0)}/28, gateway {node(1)}, reserve_first 2",
        f"+ pool_claims.node-0 {node(3)}/28",
        f"+ pool_claims.node-1 {node(4)}/28",
        f"+ ingress {route}",
        "+ outputs zone=north",
        f"+ argocd {server} (Argo CD gets all rights in {acme})",
        "+ memcached sessions: 1 replica of 64 MiB, TLS",
    ]

    api_claim = own["tenant_netbox_addresses"].pop("api")
    own["tenant_netbox_addresses"]["vip"] = api_claim | {"previous_name": "api", "description": "VIP", "mask": "parent"}
    own["tenant_netbox_prefixes"]["pods"] |= {"prefix_length": 27, "on_change": "replace"}
    own["tenant_netbox_ranges"]["lb"] |= {"state": "absent", "release_after": "14d"}
    pool |= {"gateway": "last", "reserve_first": 1}
    own["tenant_pool_claims"]["node-1"]["state"] = "absent"
    own["tenant_argocd"]["rotate_token"] = True
    own["tenant_memcached"]["instances"]["sessions"]["cache_size"] = 128
    own["tenant_memcached"]["tls"]["duration"] = "9000h"
    own |= {"tenant_outputs": {"zone": "south"}, "tenant_protected": True}
    assert lines() == [
        "~ protected tenant_protected: false -> true",
        f"~ netbox_addresses.vip description: (none) -> VIP, mask: /32 -> /24 (renamed from api, and keeps {api}.1/24)",
        f"~ netbox_prefixes.pods prefix: {pods}.0/28 -> {pods}.32/27 ({pods}.0/28 is released)",
        f"- netbox_ranges.lb {lb}.1/32 to {lb}.4/32 (the range is held for 14d)",
        f"~ pools.nodes gateway: {node(1)} -> {node(14)}, reserve_first: 2 -> 1 "
        "(addresses in use keep the old setting)",
        f"- pool_claims.node-1 {node(4)}/28 (the address is released)",
        "~ outputs zone: north -> south",
        "~ argocd annotations.zone: north -> south (the token is replaced)",
        f"~ memcached sessions: cache_size 64 -> 128; tls.duration: 8760h -> 9000h ({ROLL})",
    ]

    own |= {"tenant_state": "absent", "tenant_protected": False}
    assert lines() == [
        "~ protected tenant_protected: true -> false",
        f"- netbox_addresses.vip {api}.1/24 (the address is released)",
        f"- netbox_prefixes.pods {pods}.32/27 (the prefix is released)",
        f"- pools.nodes {node(0)}/28, gateway {node(14)}, reserve_first 1",
        f"- pool_claims.node-0 {node(3)}/28 (the address is released)",
        f"- ingress {route} (the host name is no longer routed)",
        f"- outputs ConfigMap {acme}/{acme}-outputs",
        f"- argocd {server} (Argo CD forgets the cluster, its token and rights there are withdrawn)",
        "- memcached sessions (the cache is lost)",
    ]


def test_a_shared_namespace_is_made_once_and_a_rerun_has_no_line(fleet):
    shared = f"{fleet.prefix}-a"
    first, second = (fleet.add_small(short, tenant_namespace=shared, tenant_name_prefix=True) for short in "ab")
    connection = fleet.connection(installation=fleet.prefix)

    made = previewed_and_run(fleet.hosts, connection)

    assert (made[first][0], len(made[first]), len(made[second])) == (f"+ namespace {shared}", 3, 2)
    assert plan_of_run(fleet.hosts, connection, check=True).verdict == "unchanged"


def test_ten_new_tenants_fit_on_two_screens_in_ansibles_colours(fleet):
    for number in range(10):
        fleet.hosts[f"{fleet.prefix}-{number}"] = {
            "tenant_netbox_addresses": {"api": {"parent_prefix": fleet.parents["address"]}},
            "tenant_memcached": {"tls": {"enabled": True}, "instances": {"sessions": {}}},
        }
    colours = {"ANSIBLE_NOCOLOR": None, "ANSIBLE_FORCE_COLOR": 1, "ANSIBLE_COLOR_DIFF_ADD": "blue"}

    preview = fleet.run("onboard", "--check", env=colours).output
    real = fleet.run("onboard").output

    assert max(len(preview.splitlines()), len(real.splitlines())) < 150
    added = re.findall(r"  (\+ .*)", real)
    assert len(added) == 30 and re.findall(r"\x1b\[0;34m(\+ .*)\x1b\[0m", preview) == added
    assert real.count(" memcached ") == 10
    assert "\x1b" not in real and "\nPlan: 30 to add, 0 to change, 0 to remove" in real
