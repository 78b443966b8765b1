"""The lookup `tenant` reads what a run has reported, with read rights and no inventory."""

import json
import secrets

import pytest
from ansible.errors import AnsibleLookupError
from ansible.template import Templar

from ansible_collections.berth.infra.plugins.lookup.tenant import LookupModule
from tests.integration.tenants.test_secrecy import credentials, leaks
from tests.support.fleet import Fleet, serve
from tests.support.proxy import Proxy
from tests.support.readers import cluster_reader, netbox_reader


def lookup(*terms, variables=None, **options):
    return LookupModule(templar=Templar(None)).run(list(terms), variables or {}, **options)


@pytest.fixture(scope="module")
def site(prepared, management, tmp_path_factory):
    """A tenant with every section and five small ones, in an installation of their own."""
    prefix = f"t{secrets.token_hex(5)}"
    with prepared.doors(prepared.tenants["a"], 1) as doors:
        fleet = Fleet(prepared, management, tmp_path_factory.mktemp("lookup"), prefix, list(doors))
        fleet.whole = fleet.add("whole", tenant_outputs={"api_ip": "${netbox_addresses.api.ip}"})
        pools = {"tenant_pools": {"nodes": {"addresses": [prepared.network(28)]}}, "tenant_name_prefix": True}
        fleet.small = [fleet.add_small("prefixed", **pools, tenant_pool_claims={"a": {"pool": "nodes"}})]
        fleet.small += [fleet.add_small(f"small{number}") for number in range(4)]
        fleet.admin = fleet.connection(installation=prefix)
        fleet.results = serve(fleet.hosts, fleet.admin)
        assert [result["msg"] for result in fleet.results.values() if result["failed"]] == []
        fleet.reader = fleet.admin | {"kubeconfig": cluster_reader(management), "netbox_token": netbox_reader(prepared)}
        yield fleet
    for name in (*fleet.hosts, fleet.argocd):
        management.remove_namespace(name)


def as_stored(value):
    """A result without what only a run or the inventory knows."""
    if not isinstance(value, dict):
        return value
    unknown = ("changed", "diff", "warnings", "endpoint", "image_match", "image", "servers_with_inet", "msg")
    return {key: as_stored(entry) for key, entry in value.items() if key not in unknown}


def test_it_reads_what_the_run_reported_and_no_secret(site, lab):
    again = serve({site.whole: site.hosts[site.whole]}, site.admin)[site.whole]
    site.management.patch(f"/api/v1/namespaces/{site.whole}/configmaps/{site.whole}-outputs", {"data": {"x": "y"}})

    [found] = lookup(site.whole, **site.reader)

    assert as_stored(found) == as_stored(again)
    assert found["netbox_addresses"]["api"]["prefix_length"] == 24 and found["argocd"]["secret"]
    assert found["ingress"].keys() == again["ingress"].keys() and found["ingress"]["endpoint"] is None
    token = site.registration(site.whole)["config"]["bearerToken"]
    assert leaks(json.dumps(found), [*credentials(lab), token, "PRIVATE KEY"]) == []


def test_the_inventory_gives_the_connection_and_the_name_prefix(site):
    name = site.small[0]
    hostvars = {name: {"tenant_connection": site.reader, "tenant_name_prefix": True}}

    listed, unlisted = lookup(name, site.small[1], variables={"groups": {"tenants": [name]}, "hostvars": hostvars})

    assert listed["pool_claims"]["a"]["ip"] == site.results[name]["pool_claims"]["a"]["ip"]
    assert as_stored(unlisted) == as_stored(site.results[site.small[1]])
    assert list(lookup(name, sections="pools", **site.reader)[0]["pools"]) == [f"{name}-nodes"]


def test_many_names_cost_the_reads_of_one_and_no_write(site, lab):
    with Proxy(site.management) as cluster, Proxy(lab.netbox) as netbox:
        via = site.admin | {"kubeconfig": cluster.kubeconfig, "netbox_url": netbox.url}

        def requests(*terms):
            cluster.clear(), netbox.clear()
            assert len(lookup(*terms, allow_missing=True, **via)) >= len(terms)
            return sorted((each.method, each.path) for each in (*cluster.requests, *netbox.requests))

        one = requests(site.whole)
        assert requests(list(site.hosts)) == requests(*site.hosts, *(f"nobody{n}" for n in range(30))) == one
        assert {method for method, _ in one} == {"GET"}


def test_no_failed_read_passes_for_holding_nothing(site, lab):
    with Proxy(site.management) as cluster, Proxy(lab.netbox) as netbox:
        via = site.admin | {"kubeconfig": cluster.kubeconfig, "netbox_url": netbox.url}
        in_cluster = ["pools", "pool_claims", "ingress", "outputs", "argocd", "memcached"]
        for proxy, sections in ((cluster, in_cluster), (netbox, ["netbox_addresses"])):
            proxy.clear()
            lookup(site.whole, sections=sections, **via)
            lists = [each.path for each in proxy.requests if "limit" in each.query]
            assert lists
            for nth in range(1, len(lists) + 1):
                proxy.clear()
                proxy.fail(nth, 403, when=lambda request: "limit" in request.query)
                with pytest.raises(AnsibleLookupError, match="Forbidden"):
                    lookup(site.whole, sections=sections, allow_missing=True, **via)


def test_a_tenant_that_holds_nothing_is_explained(site):
    options = site.reader | {"sections": "netbox_addresses,outputs"}
    with pytest.raises(AnsibleLookupError, match=rf"UnknownTenant: .* holds nothing .* Did you mean {site.whole}\?"):
        lookup(f"{site.whole}e", **options)
    with pytest.raises(AnsibleLookupError, match=f"Installation {site.prefix} has a tenant of that name"):
        lookup(site.whole, **options | {"installation": "another"})

    name = f"{site.prefix}-gone"
    gone = {"tenant_netbox_addresses": {"api": {"parent_prefix": site.parents["address"]}}}
    for state in ("present", "absent"):
        serve({name: gone}, site.admin, tenant_state=state, tenant_release_after="1d")
    [found] = lookup(name, allow_missing=True, **options)
    assert found["status"] == "absent" and "on hold until" in found["msg"] and "netbox_addresses" not in found


def test_another_cluster_or_none_is_an_error_unless_only_netbox_is_asked(site, lab):
    in_netbox = site.netbox_connection | {"installation": site.prefix}
    with pytest.raises(AnsibleLookupError, match=r"WrongCluster: .* is another"):
        lookup(site.whole, kubeconfig=lab.tenants["b"].config(), **in_netbox)
    with pytest.raises(AnsibleLookupError, match=r"WrongCluster: .* no cluster is given"):
        lookup(site.whole, **in_netbox)

    [found] = lookup(site.whole, sections=["netbox_prefixes"], **in_netbox)

    assert found["netbox_prefixes"]["pods"]["parent_prefix"] == site.parents["prefix"]


def test_a_renamed_tenant_is_found_by_its_new_name(site):
    old, new = site.small[0], f"{site.prefix}-renamed"
    renamed = serve({new: site.hosts[old]}, site.admin, tenant_previous_name=old)[new]
    options = site.reader | {"sections": "netbox_addresses,pool_claims", "name_prefix": True, "allow_missing": True}

    found, former = lookup(new, old, **options)

    assert as_stored(found["pool_claims"]) == as_stored(renamed["pool_claims"])
    assert as_stored(found["netbox_addresses"]) == as_stored(renamed["netbox_addresses"])
    assert found["namespace"] == old and former["msg"].endswith(f"It was renamed to {new}.")


def test_an_unconfirmed_value_is_not_reported(site, lab):
    name = site.small[-1]
    [row] = site.rows(name)
    lab.netbox.patch(f"ipam/ip-addresses/{row['id']}/", {"comments": f"{row['comments']} state=unconfirmed"})

    [found] = lookup(name, sections="netbox_addresses", **site.reader)

    assert (found["status"], found["reason"], found["netbox_addresses"]["api"]["ip"]) == ("waiting", "Unfinished", None)


@pytest.mark.parametrize(
    ("terms", "options", "said"),
    [
        ((), {}, "Name a tenant"),
        (("",), {}, "name is empty"),
        (("a,b) x",), {}, "A tenant's name"),
        (("acme",), {"section": "pools"}, "Did you mean sections?"),
        (("acme",), {"sections": "pool"}, "Did you mean pools?"),
        (("acme",), {}, "NotConfigured: No NetBox is given"),
        (("acme",), {"sections": "pools"}, "NotConfigured: No Kubernetes cluster is given"),
    ],
)
def test_bad_input_is_named(terms, options, said):
    with pytest.raises(AnsibleLookupError, match=said):
        lookup(*terms, **options)
