"""The rarer turns in a recorded pool's life: another cluster, a VRF, left-out tags. `make soak` runs them."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._pools.definitions import DEFINITIONS
from tests.support import site
from tests.support.fleet import serve
from tests.support.installed import install_definitions
from tests.support.playbook import run_playbook
from tests.support.pool_records import ADDRESSES, Recorded, ready, recorded, tenant_fixture  # noqa: F401
from tests.support.pools import Yard, ok, provider_lease
from tests.support.proxy import Proxy
from tests.support.saved_plans import apply_plan, make_plan

BOTH = {1: "gateway", 2: "a", 3: "b"}
pytestmark = pytest.mark.soak


@pytest.mark.parametrize("listed", [True, False])
def test_only_the_pools_own_cluster_removes_its_records(tenant, lab, listed):
    ready(tenant.onboard())
    elsewhere = {"kubeconfig": lab.tenants["b"].config()}
    assert tenant.offboard(via=elsewhere, listed=listed)["reason"] == "WrongCluster"
    tenant.lose()
    assert tenant.records == BOTH
    ready(tenant.offboard(listed=listed))
    assert tenant.records == {}


def test_protection_outlasts_the_cluster(tenant):
    ready(tenant.onboard(tenant_protected=True))
    tenant.lose()
    for name in [s["metadata"]["name"] for s in tenant.yard.cluster.items(f"/api/v1/namespaces/{tenant.name}/secrets")]:
        tenant.yard.cluster.delete(f"/api/v1/namespaces/{tenant.name}/secrets/{name}")
    assert tenant.offboard(listed=False)["reason"] == "Protected"
    assert tenant.records == BOTH


def test_a_new_cluster_needs_tenant_move_and_a_running_provider_finds_the_addresses(tenant, lab):
    ready(tenant.onboard())
    with lab.scratch_cluster() as cluster:
        assert run_playbook(lab, "berth.infra.setup", env={"KUBECONFIG": cluster.kubeconfig}).rc == 0
        site.add_namespace(cluster, tenant.name)
        via = {"kubeconfig": cluster.config()}
        assert tenant.onboard("", via=via)["reason"] == "WrongCluster"
        with provider_lease(cluster):
            ready(tenant.onboard("", via=via, tenant_move=True))
        made = [write.resource for write in cluster.writes(namespace=tenant.name) if write.verb == "create"]
        assert made[-3:] == ["ipaddresses", "ipaddresses", "inclusterippools"]
        claims = ready(tenant.onboard("ba", via=via))["pool_claims"]
        assert (claims["a"]["ip"], claims["b"]["ip"]) == (tenant.ip(2), tenant.ip(3))
        tenant.offboard()
        assert tenant.records == BOTH, "the old cluster removed the new one's records"


def test_the_option_is_turned_on_and_off_for_a_pool_in_use(tenant):
    tenant.pool["record_in_netbox"] = False
    with Proxy(tenant.netbox) as proxy:
        ok(tenant.pool_task(netbox_url=proxy.url))
        ok(tenant.claim_task("a", netbox_url=proxy.url))
        assert proxy.requests == []
    assert ok(tenant.pool_task(record_in_netbox=True, check=True))["changed"] and tenant.records == {}
    ok(tenant.pool_task(record_in_netbox=True))
    assert tenant.records == {1: "gateway", 2: "a"}
    ok(tenant.pool_task(record_in_netbox=True, gateway="last"))
    assert tenant.records == {14: "gateway", 2: "a"}
    ok(tenant.pool_task())
    assert tenant.records == {} and tenant.given == {2: "a"}


def test_tags_that_leave_out_netbox_leave_the_records_for_later(tenant):
    ready(tenant.onboard(skip=["netbox"]))
    assert tenant.records == {}
    ready(tenant.onboard())
    tenant.offboard(skip=["netbox"])
    assert tenant.records == BOTH and tenant.given == {}
    ready(tenant.offboard())
    assert tenant.records == {}


@pytest.mark.parametrize("version", [4, 6])
def test_a_pool_on_the_tenants_own_prefix_is_recorded_in_its_vrf_for_its_netbox_tenant(tenant, lab, version):
    vrf = tenant.netbox.post("ipam/vrfs/", {"name": tenant.name})
    parent, length = ("10.0.0.0/16", 24) if version == 4 else ("2001:db8::/48", 64)
    tenant.netbox.post("ipam/prefixes/", {"prefix": parent, "vrf": vrf["id"]})
    tenant.pool |= {"addresses": ["${netbox_prefixes.nodes.prefix}"], "reserve_first": 9}
    hosts = tenant.hosts("a")
    hosts[tenant.name] |= {
        "tenant_netbox_defaults": {"tenant": tenant.name, "create_tenant": True},
        "tenant_netbox_prefixes": {"nodes": {"parent_prefix": parent, "prefix_length": length, "vrf": tenant.name}},
        "tenant_netbox_addresses": {"api": {"parent_prefix": "${netbox_prefixes.nodes.prefix}", "vrf": tenant.name}},
    }
    connection = tenant.connection | {"netbox_token": lab.netbox.token}
    ready(apply_plan(make_plan(hosts, connection), hosts, connection)[tenant.name])
    expected = ("10.0.0.1", "10.0.0.10") if version == 4 else ("2001:db8::1", "2001:db8::a")
    assert recorded(tenant.netbox, tenant.name) == dict(zip(expected, ("gateway", "a"), strict=True))
    assert [row["tenant"]["name"] for row in tenant.netbox.items(ADDRESSES, vrf_id=vrf["id"])] == [tenant.name] * 3
    assert not ready(serve(hosts, connection)[tenant.name])["changed"]

    plan = make_plan(hosts, connection, tenant_state="absent")
    ready(apply_plan(plan, hosts, connection, tenant_state="absent")[tenant.name])
    assert tenant.netbox.items(ADDRESSES, vrf_id=vrf["id"]) == []


def test_reads_do_not_grow_with_the_tenants(tenant, lab):
    def reads(count):
        hosts = {}
        for _ in range(count):
            hosts |= Recorded(Yard(tenant.yard.cluster), tenant.netbox, lab.network(28)).hosts("ab")
        figures = []
        for variables in ({}, {}, {"tenant_state": "absent"}):
            with Proxy(tenant.netbox) as proxy:
                for result in serve(hosts, tenant.connection | {"netbox_url": proxy.url}, **variables).values():
                    ready(result)
                figures.append(len(proxy.requests) - len(proxy.writes))
        for name in hosts:
            tenant.yard.cluster.remove_namespace(name)
        return figures

    few, many = reads(2), reads(12)
    print(f"\nNetBox reads of a first run, a rerun and an offboarding: {few} for 2 tenants, {many} for 12")
    assert all(more <= fewer + 2 for fewer, more in zip(few, many, strict=True))


def test_a_running_provider_is_handed_the_address_of_a_claim_that_lost_its_objects(lab):
    with lab.scratch_cluster() as cluster:
        install_definitions(cluster, DEFINITIONS)
        tenant = Recorded(Yard(cluster), lab.netbox, lab.network(28))
        ready(tenant.onboard())
        tenant.lose("b")
        with provider_lease(cluster):
            tenant.onboard()
        assert tenant.records == BOTH == tenant.given | {1: "gateway"}
        assert "b" in tenant.yard.all("IPAddressClaim")


def test_a_guest_in_a_global_pool_takes_its_record_along_even_if_it_is_killed(tenant):
    ok(tenant.pool_task(name=tenant.name, scope="cluster", namespace=None, gateway=None))
    hosts = {tenant.name: {"tenant_pool_claims": {"a": {"pool": tenant.name, "pool_scope": "cluster"}}}}
    ready(serve(hosts, tenant.connection)[tenant.name])
    assert [row["description"] for row in tenant.rows()] == [f"Berth pool {tenant.name}: {tenant.name}/a"]
    with Proxy(tenant.netbox, lambda request: 401 if request.is_write else None) as proxy:
        killed = serve(hosts, tenant.connection | {"netbox_url": proxy.url}, tenant_state="absent")[tenant.name]
    assert killed["failed"] and tenant.given == {} and len(tenant.rows()) == 1
    ready(serve(hosts, tenant.connection, tenant_state="absent")[tenant.name])
    assert tenant.rows() == []


def test_deleting_the_pool_and_its_claims_loses_no_listed_address(tenant):
    """As the deletion of their namespace does."""
    ready(tenant.onboard())
    for kind, name in (("IPAddressClaim", "a"), ("IPAddressClaim", "b"), ("InClusterIPPool", "nodes")):
        tenant.yard.delete(kind, name)
    ok(tenant.reconcile())
    assert tenant.yard.all("InClusterIPPool") == {}
    ready(tenant.onboard("cba"))
    assert tenant.records == BOTH | {4: "c"} == tenant.given | {1: "gateway"}
