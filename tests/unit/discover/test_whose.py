"""Who the tenants are, and whose each thing is."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._argocd.discover import unmarked_find
from ansible_collections.berth.infra.plugins.module_utils._argocd.entry import Entry
from ansible_collections.berth.infra.plugins.module_utils._argocd.spec import SecretKey
from ansible_collections.berth.infra.plugins.module_utils._core.engine.finds import Find, KnownTenant, Use
from ansible_collections.berth.infra.plugins.module_utils._core.home import Home, Identity
from ansible_collections.berth.infra.plugins.module_utils._core.kube.marks.ownership import Owner
from ansible_collections.berth.infra.plugins.module_utils._discover.roster import Roster
from ansible_collections.berth.infra.plugins.module_utils._discover.site import Site
from ansible_collections.berth.infra.plugins.module_utils._discover.variables import host_of
from ansible_collections.berth.infra.plugins.module_utils._netbox.discover.api import claimed_find
from ansible_collections.berth.infra.plugins.module_utils._netbox.discover.claims import Parents
from ansible_collections.berth.infra.plugins.module_utils._netbox.discover.hand_made import Evidence
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.kinds import ADDRESS, IP_KINDS, PREFIX, RANGE
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.records import Record
from ansible_collections.berth.infra.plugins.module_utils._netbox.spec import restoration_hash
from ansible_collections.berth.infra.plugins.module_utils._tenants.inventory.clusters import TenantCluster
from tests.support.discovery import offline

POOL = {"addresses": ["10.0.0.0/24"]}
INGRESS = {"hostname": "a.example.test", "service": {"name": "a"}}
ADDRESS_CLAIM = {"parent_prefix": "10.0.0.0/24", "address": "10.0.0.5"}


def cluster(place):
    namespace, name = place.split("/")
    return TenantCluster("Cluster", namespace, name, "", {}, {}, {"name": f"{name}-kubeconfig", "namespace": namespace})


def find(place, section="pools", options=POOL, of=None, installation="default", **more):
    owner = Owner(installation, section, "", of or None) if of is not None else None
    return Find(section, place, *place.split("/"), options, owner, **more)


def inventory(clusters, finds, namespaces=()):
    """Each tenant's variables, and all comments."""
    site = Site("default", [*map(cluster, clusters)], Identity("", {"kube-system": "here", "team": "team-uid"}))
    roster = Roster(site, finds, namespaces)
    hosts = [host_of(offline(), each, shares_namespace=roster.shares_namespace(each)) for each in roster.members]
    comments = [*roster.comments, *(comment for host in hosts for comment in host.comments)]
    return {host.name: host.variables for host in hosts}, " ".join(comments)


@pytest.mark.parametrize(
    ("clusters", "finds", "pools", "said"),
    [
        (["a/a"], [find("a/p")], {"a": ["p"]}, ""),
        (["a/a"], [find("b/p")], {"a": []}, "namespace b has none"),
        (["a/a"], [find("/p")], {"a": []}, "lies in no namespace"),
        (["n/a", "n/b"], [find("n/a-p")], {"a": [], "b": []}, "nothing says whose"),
        (["n/a", "n/b"], [find("n/p", cluster="b"), find("n/a")], {"a": ["a"], "b": ["p"]}, ""),
        (["n/a"], [find("n/p"), find("n/q", of="b")], {"a": [], "b": ["q"]}, "nothing says whose"),
        (["n/a", "n/b"], [find("n/p", cluster="gone")], {"a": [], "b": []}, "names the cluster gone"),
        (["m/a", "n/a"], [find("n/p")], {}, "2 clusters have this name"),
        (["m/a", "n/a", "n/b"], [find("n/p")], {"b": []}, "nothing says whose"),
        (["m/a"], [find("n/p", of="a")], {"a": ["p"]}, "Berth has a tenant of this name in namespace n"),
        (["a/a"], [find("a/p", of="")], {"a": []}, "for a task"),
        (["a/a"], [find("a/p", of="a", installation="other")], {}, "one of other"),
        (["a/localhost"], [], {}, "Ansible keeps the name"),
        ([], [find("a/p", of="a[1:9999]")], {}, "is not valid"),
        (["a/a"], [find("a/p", options={"addresses": ["junk"]})], {"a": []}, "would refuse it"),
        ([], [find("a/p", of="a"), find("b/p", of="a")], {"a": ["p"]}, "Left out: b/p"),
        (["a/prod"], [find("a/p", of="a", kubeconfig=("a", "prod-kubeconfig"))], {"a": ["p"]}, ""),
    ],
)
def test_whose_a_pool_is(clusters, finds, pools, said):
    hosts, comments = inventory(clusters, finds)
    assert {name: list(variables.get("tenant_pools", ())) for name, variables in hosts.items()} == pools
    assert said in comments if said else not comments


def test_namespaces_narrow_the_tenants_and_not_what_they_have():
    finds = [find("a/p", of="a"), find("a/q", of="a"), find("x/r", of="a"), find("b/p", of="b"), find("c/p")]
    hosts, comments = inventory(["n/a"], finds, ["a"])
    assert hosts == {"a": {"tenant_pools": {"p": POOL, "q": POOL, "r": {"namespace": "x", **POOL}}}} and not comments


@pytest.mark.parametrize(
    ("home", "namespace", "said"),
    [
        (Home("here", "team-uid"), "team", ""),
        (Home("there", "other-uid"), None, "uid there"),
        (Home(), "n", ""),
        (None, "n", "does not say its cluster"),
    ],
)
def test_a_records_home(home, namespace, said):
    hosts, comments = inventory([], [find("n/api", "netbox_addresses", ADDRESS_CLAIM, of="a", home=home)])
    assert hosts.get("a", {}).get("tenant_namespace") == namespace
    assert said in comments if said else not comments


@pytest.mark.parametrize(("names", "chosen"), [(["a", "b"], INGRESS), (["b"], {"name": "b", **INGRESS}), ("bc", None)])
def test_of_several_ingresses_only_the_tenants_namesake_is_taken(names, chosen):
    hosts, _ = inventory(["a/a"], [find(f"a/{name}", "ingress", INGRESS) for name in names])
    assert hosts["a"].get("tenant_ingress") == chosen


@pytest.mark.parametrize(("pool", "has_prefix"), [("a-p", True), ("p", False)])
def test_the_name_prefix_is_used_only_where_it_changes_nothing(pool, has_prefix):
    hosts, _ = inventory([], [find("n/a-p", of="a"), find("n/a-c", "pool_claims", {"pool": pool}, of="a")])
    assert hosts["a"].get("tenant_name_prefix", False) == has_prefix
    assert hosts["a"]["tenant_pool_claims"] == {"c" if has_prefix else "a-c": {"pool": "p"}}


def known(name, *uses):
    return KnownTenant(name, name, False, {}, tuple(Use(value, "api") for value in uses))


@pytest.mark.parametrize(("leading", "tenant"), [("b", "b"), ("ab", "a"), ("bc", None), ("", None)])
def test_an_entry_goes_to_the_tenant_whose_kubeconfig_leads_to_it(leading, tenant):
    ways = {known(name): SecretKey(name, "config", "value") for name in leading}
    found = unmarked_find(Entry("a", "https://a.example.test"), ways, is_namesake=True, has_api=True)
    assert (found.tenant if found.options else None) == tenant


def record(value, number=1, *, tenant=None, vrf=None, key=None, **fields):
    kind = RANGE if "-" in value else PREFIX if "/" in value else ADDRESS
    ends = [value] if kind is PREFIX else [f"{end}/32" for end in value.split("-")]
    row = dict(zip(kind.value_fields, ends, strict=True)) | {"id": number, "custom_fields": {"hash": key}}
    row["tenant"] = tenant and {"id": tenant, "name": tenant.upper(), "slug": tenant}
    return Record.of(kind, row | {"vrf": vrf and {"id": vrf, "name": str(vrf)}} | fields, "hash")


PARENTS = [record("10.0.0.0/16", 100), record("10.0.0.0/24", 101), record("10.0.0.4-10.0.0.9", 102)]


@pytest.mark.parametrize(
    ("hashed", "options"),
    [
        ({"parent": "10.0.0.0/16"}, {"parent_prefix": "10.0.0.0/16"}),
        ({"parent": "10.0.0.0/24", "tenant": "A"}, {"parent_prefix": "10.0.0.0/24", "tenant": "A"}),
        ({"parent": "10.0.0.4-10.0.0.9"}, {"parent_range": "10.0.0.4-10.0.0.9"}),
        ({"parent": "10.9.0.0/16"}, {"parent_prefix": "10.0.0.0/24", "tenant": "A"}),
    ],
)
def test_the_hash_tells_the_parent(hashed, options):
    key = restoration_hash(ADDRESS, "n", "api", **hashed)
    found = claimed_find("", record("10.0.0.5", tenant="a", key=key, description="n/api // x"), Parents(PARENTS))
    assert found.options == {"address": "10.0.0.5", **options}
    assert bool(found.doubts) == (hashed["parent"] == "10.9.0.0/16")


CLAIMED = record("10.0.0.99", 99, key="k", description="b/api // x")


@pytest.mark.parametrize(
    ("records", "uses", "taken", "said"),
    [
        ([record("10.0.0.20")], {"a": ["10.0.0.20", "api.example.test"]}, {"a/api"}, ""),
        ([record("10.0.0.20", tenant="a")], {}, {"a/address-10-0-0-20"}, ""),
        ([record("10.0.1.0/24")], {"a": ["10.0.1.0/24"]}, {"a/api"}, ""),
        ([record("10.0.0.20"), CLAIMED], {"b": ["10.0.0.20"]}, {"b/address-10-0-0-20"}, ""),
        ([record("10.0.0.20")], {}, set(), ""),
        ([record("10.0.0.20"), CLAIMED], {}, set(), "belongs to no tenant"),
        ([record("10.0.0.20")], {"a": ["10.0.0.20"], "b": ["10.0.0.20"]}, set(), "point to a, b"),
        ([record("10.0.0.20", tenant="b")], {"a": ["10.0.0.20"]}, set(), "point to a, b"),
        ([record("10.0.0.20", tenant="z")], {"a": ["10.0.0.20"]}, set(), "its tenant Z"),
        ([record("10.0.0.20", tenant="a"), record("10.0.0.20", 2)], {}, set(), "used twice"),
        ([record("10.0.0.20"), record("10.0.0.20", 2, vrf=7)], {"a": ["10.0.0.20"]}, set(), "Another VRF"),
        ([record("192.0.2.1", tenant="a")], {}, set(), "needs a parent"),
        ([record("10.0.1.0/24", tenant="a", status={"value": "container"})], {}, set(), "container"),
        ([record("10.0.0.5", tenant="a")], {"a": ["10.0.0.4-10.0.0.9"]}, set(), "lies in the range"),
        ([record("10.0.0.20", tenant="a", comments="berth.infra: pool=a/p")], {}, set(), ""),
        ([CLAIMED], {"a": ["10.0.0.99"]}, set(), "b/api has claimed it, and a uses it"),
    ],
)
def test_whose_a_hand_made_record_is(records, uses, taken, said):
    tenants = [known(name, *uses.get(name, ())) for name in "ab"]
    in_netbox = [{"id": name, "name": name.upper(), "slug": name} for name in "abz"]
    finds = list(Evidence(tenants, in_netbox, records, Parents(PARENTS)).finds(dict.fromkeys(IP_KINDS, ""), records))
    assert {f"{each.tenant}/{each.name}" for each in finds if each.options} == taken
    doubts = " ".join(doubt for each in finds for doubt in each.doubts)
    assert said in doubts if said else not doubts
