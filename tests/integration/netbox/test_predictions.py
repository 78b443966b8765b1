"""The tenant role's preview of NetBox, over all its batches, waves and connections, is what the real run gives."""

from ipaddress import ip_network

from tests.support.fleet import serve
from tests.support.netbox_gateway import Gateway
from tests.support.saved_plans import apply_plan, make_plan, planned, told, troubles

SECTIONS = {"netbox_addresses": "address", "netbox_prefixes": "prefix", "netbox_ranges": "start_address"}
NODES, SMALL = "${netbox_prefixes.nodes.prefix}", "${netbox_prefixes.small.prefix}"


def values(results):
    assert troubles(results) == {}
    return {
        (tenant, name): claim[key]
        for tenant, result in results.items()
        for section, key in SECTIONS.items()
        for name, claim in result.get(section, {}).items()
    }


def nested_tenants(claims, names):
    """Each draws from parents that all share, and from prefixes of its own that are not in NetBox yet."""
    shared, networks, v6 = claims.parent(), claims.parent(22), claims.parent(48)
    return {
        f"{claims.namespace}-{name}": {
            "tenant_netbox_defaults": {"tenant": f"{claims.namespace}-{name}", "create_tenant": True},
            "tenant_netbox_prefixes": {
                "nodes": {"parent_prefix": networks, "prefix_length": 26},
                "small": {"parent_prefix": NODES, "prefix_length": 29},
                "v6": {"parent_prefix": v6, "prefix_length": 64},
            },
            "tenant_netbox_addresses": {
                "api": {"parent_prefix": shared},
                "inner": {"parent_prefix": SMALL},
                "high": {"parent_prefix": NODES, "reserve_first": 20},
                "api6": {"parent_prefix": "${netbox_prefixes.v6.prefix}", "reserve_first": 9},
            },
            "tenant_netbox_ranges": {"lb": {"parent_prefix": shared, "size": 4}},
        }
        for name in names
    }


def admin(claims):
    return claims.connection | {"netbox_token": claims.netbox.token}


def test_a_preview_through_predicted_parents_comes_true(claims):
    hosts = nested_tenants(claims, "ab")
    predicted = values(serve(hosts, admin(claims), check=True))
    assert len(set(predicted.values())) == 16 and claims.tenants() == {}
    assert values(serve(hosts, admin(claims))) == predicted
    assert list(claims.tenants()) == list(hosts)


def test_a_plan_holds_for_the_second_tenant_when_the_first_is_left_out(claims):
    hosts = nested_tenants(claims, "ab")
    plan, second = make_plan(hosts, admin(claims)), list(hosts)[1]
    results = apply_plan(plan, {second: hosts[second]}, admin(claims))
    reviewed = planned(plan, second)["values"]
    assert len(values(results)) == len(reviewed) == 8
    assert told(results[second], reviewed) == reviewed
    assert list(claims.tenants()) == [second]


def test_tenants_of_two_connections_are_not_predicted_one_address(claims):
    parent = claims.parent()
    section = {"tenant_netbox_addresses": {"api": {"parent_prefix": parent}}}
    other = claims.connection | {"netbox_url": f"{claims.netbox.url}/api/", "concurrency": 2}
    hosts = {f"{claims.namespace}-a": section, f"{claims.namespace}-b": section | {"tenant_connection": other}}
    predicted = values(serve(hosts, claims.connection, check=True))
    assert list(predicted.values()) == [f"{ip_network(parent)[number]}/32" for number in (1, 2)]


def test_a_plan_is_refused_before_any_write_on_an_old_netbox(claims):
    hosts = {claims.namespace: {"tenant_netbox_addresses": {"api": {"parent_prefix": claims.parent()}}}}
    with Gateway(claims.netbox, version="4.5") as old:
        connection = claims.connection | {"netbox_url": old.url}
        [(_, msg)] = troubles(apply_plan(make_plan(hosts, connection), hosts, connection)).values()
    assert "Upgrade, or set lock" in msg and old.writes == []
