"""The settings that shape a tenant's items, and which variables are taken for Berth's."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Outcome
from ansible_collections.berth.infra.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._tenants.tenant import parse


def options_of(**variables):
    tenant = parse("acme", variables)
    return {item.field.removeprefix("tenant_"): item.options for items in tenant.items.values() for item in items}


@pytest.mark.parametrize(
    "name", ["tenant_id", "tenant_name", "tenant_owner", "tenant_status", "tenant_mode", "tenant_netbox_id"]
)
def test_an_own_variable_is_noted_unless_it_is_declared(name):
    assert parse("acme", {name: 1}).unknown_variables == (name,)
    assert parse("acme", {name: 1, "tenant_own_variables": [name]}).unknown_variables == ()
    assert parse("acme", {name: 1, "tenant_own_variables": f"tenant_x, {name}"}).unknown_variables == ()


@pytest.mark.parametrize("name", ["tenants", "my_tenant_outputs", "ansible_host"])
def test_other_variables_are_not_looked_at(name):
    assert parse("acme", {name: 1}).unknown_variables == ()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("tenant_pool", "tenant_pools"),
        ("tennant_pools", "tenant_pools"),
        ("tenantpools", "tenant_pools"),
        ("Tenant_Pools", "tenant_pools"),
        ("tenant_argo", "tenant_argocd"),
        ("tenant_mvoe", "tenant_move"),
        ("tenant_protect", "tenant_protected"),
        ("tenant_netbox_address", "tenant_netbox_addresses"),
        ("tenant_netbox_default", "tenant_netbox_defaults"),
        ("tenant_plan_output", "tenant_plan_out"),
    ],
)
def test_a_near_miss_fails_unless_it_is_declared(typed, meant):
    with pytest.raises(InvalidInput, match=rf"{typed} is not a tenant variable. Did you mean {meant}\?"):
        parse("acme", {typed: {}})
    assert parse("acme", {typed: {}, "tenant_own_variables": [typed]}).unknown_variables == ()


def test_each_kind_takes_the_defaults_that_it_has_and_its_own_options_win():
    found = options_of(
        tenant_release_after="14d",
        tenant_netbox_defaults={"tenant": "Acme", "site": "ams", "parent_prefix": "10.0.0.0/8", "release_after": "1d"},
        tenant_netbox_addresses={"api": None, "vip": {"parent_range": "10.0.0.1-10.0.0.9", "tenant": "Other"}},
        tenant_netbox_prefixes={"pods": {"prefix_length": 24}},
        tenant_pools={"nodes": {"addresses": ["10.0.0.0/24"]}},
    )
    filled = {"namespace": "acme", "part_of": "acme"}
    common = filled | {"tenant": "Acme", "release_after": "1d"}
    assert found == {
        "netbox_addresses.api": common | {"name": "api", "parent_prefix": "10.0.0.0/8"},
        "netbox_addresses.vip": common | {"name": "vip", "parent_range": "10.0.0.1-10.0.0.9", "tenant": "Other"},
        "netbox_prefixes.pods": common
        | {"name": "pods", "parent_prefix": "10.0.0.0/8", "prefix_length": 24, "site": "ams"},
        "pools.nodes": filled | {"name": "nodes", "addresses": ["10.0.0.0/24"]},
    }


@pytest.mark.parametrize(
    ("defaults", "message"),
    [
        ({"tennant": "x"}, "tenant_netbox_defaults.tennant is not an option. Did you mean tenant?"),
        ({"adopt": "maybe"}, "tenant_netbox_defaults.adopt must be true or false"),
        ({"address": "10.0.0.1"}, "tenant_netbox_defaults.address would be the same for all claims"),
        (["tenant"], "tenant_netbox_defaults must be a mapping"),
    ],
)
def test_a_wrong_default_is_named_where_it_stands(defaults, message):
    with pytest.raises(InvalidInput, match=message):
        parse("acme", {"tenant_netbox_defaults": defaults})


def test_the_name_prefix_goes_on_objects_and_on_the_tenants_own_pools():
    found = options_of(
        tenant_name_prefix="yes",
        tenant_netbox_addresses={"api": {}},
        tenant_pools={"nodes": {}},
        tenant_pool_claims={"own": {"pool": "nodes"}, "common": {"pool": "everyones"}},
        tenant_memcached={"instances": "{sessions: {replicas: 2}}"},
    )
    assert [options["name"] for options in found.values()] == [
        "acme-api",
        "acme-nodes",
        "acme-own",
        "acme-common",
        "acme",
    ]
    assert (found["pool_claims.own"]["pool"], found["pool_claims.common"]["pool"]) == ("acme-nodes", "everyones")
    assert found["memcached"]["instances"] == {"acme-sessions": {"replicas": 2}}


def test_results_keep_the_inventorys_names_for_instances():
    prefix = parse("acme", {"tenant_name_prefix": True}).name_prefix
    outcome = Outcome.ready(instances={"acme-sessions": 1, "acme-acme-x": 2})
    assert prefix.removed(outcome).values == {"instances": {"sessions": 1, "acme-x": 2}}


@pytest.mark.parametrize(("value", "is_section"), [({}, True), ("{}", True), ("", False), (None, False)])
def test_an_empty_mapping_is_a_section_without_items(value, is_section):
    tenant = parse("acme", {"tenant_pools": value})
    assert (bool(tenant.sections), tenant.items) == (is_section, {})
