"""Which items count as unlisted, which of those may be pruned, and what counts as a use of their addresses."""

from dataclasses import replace

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine.capability import Owned
from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Outcome
from ansible_collections.berth.infra.plugins.module_utils._core.kube.marks import served_by
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._tenants import fleet
from ansible_collections.berth.infra.plugins.module_utils._tenants.sections import SECTIONS
from ansible_collections.berth.infra.plugins.module_utils._tenants.tenant_run import NamedOutcome
from ansible_collections.berth.infra.plugins.module_utils._tenants.unlisted import listing, rules, uses
from ansible_collections.berth.infra.plugins.module_utils._tenants.unlisted.model import Unlisted

SECTION = {section.key: section for section in SECTIONS}
POOL = {"addresses": ["10.0.0.0/24"]}


def read(**sections):
    [run] = fleet.gather([("acme", {f"tenant_{key}": value for key, value in sections.items()})], Mode())
    assert not run.outcomes
    return run


def owned(name="old", namespace="acme", *, is_roles=True):
    return Owned("acme", namespace, name, None, is_roles=is_roles)


def item(key, **fields):
    return replace(Unlisted(SECTION[key], owned(), "old"), **fields)


@pytest.mark.parametrize(
    ("servers", "mark"),
    [
        (["task"], None),
        (["role", "role"], "role"),
        (["task", "role"], "role"),
        (["role", "task"], "role-and-task"),
        (["role", "task", "role"], "role-and-task"),
    ],
)
def test_the_mark_moves_one_way(servers, mark):
    stored = None
    for server in servers:
        stored = served_by.after_serving(stored, by_role=server == "role")
    assert stored == mark


@pytest.mark.parametrize(
    ("marks", "is_alone"),
    [(["role", None], True), ([None], False), (["role", "role-and-task"], False), (["of-a-later-release"], False)],
)
def test_an_item_of_several_objects_is_the_roles_only_if_none_says_otherwise(marks, is_alone):
    assert served_by.is_role_alone(marks) is is_alone


@pytest.mark.parametrize(
    ("sections", "found", "keys"),
    [
        ({"pools": {"old": POOL}}, owned(), []),
        ({"pools": {"old": {"state": "absent"}}}, owned(), []),
        ({"pools": {"old": POOL | {"scope": "cluster"}}}, owned(namespace=""), []),
        ({"pools": {"new": POOL}}, owned(), ["old"]),
        ({}, owned(), ["old"]),
        ({"pools": {"old": POOL}}, owned(namespace="other"), ["other/old"]),
        ({"pools": {"old": POOL}}, owned(namespace=""), ["cluster/old"]),
        ({"pools": {"old": POOL}, "name_prefix": True}, owned("acme-old"), []),
        ({"pools": {}, "name_prefix": True}, owned("acme-old"), ["old"]),
    ],
)
def test_an_object_is_unlisted_unless_an_item_has_its_name_and_place(sections, found, keys):
    tenant, pools = read(**sections).tenant, SECTION["pools"]
    others = listing.objects_without_item(pools, [found], tenant.items.get(pools, ()))
    assert [listing.Names(tenant, pools).unlisted(each).key for each in others] == keys


@pytest.mark.parametrize(
    ("sections", "unlisted", "left_out", "why"),
    [
        ({"pools": {}}, item("pools"), [], ""),
        ({"pools": {}}, item("pools", owned=owned(is_roles=False)), [], "not the role's alone, so never pruned"),
        ({}, item("pools"), [], "set tenant_pools: {} to prune it"),
        ({"pools": None}, item("pools"), [], "set tenant_pools: {} to prune it"),
        ({"pools": {}}, item("pool_claims"), [], "set tenant_pool_claims: {} to prune it"),
        ({"pools": {}}, item("pool_claims", is_restored=True), [], ""),
        ({"netbox_ranges": {}}, item("netbox_ranges"), ["pools"], ""),
        (
            {"netbox_ranges": {}, "pools": {}},
            item("netbox_ranges"),
            ["pools"],
            "not pruned, as the tags leave out pools",
        ),
    ],
)
def test_what_keeps_one_item(sections, unlisted, left_out, why):
    selected = [section for section in SECTIONS if section.key not in left_out]
    assert rules.why_kept(read(prune=True, **sections).tenant, unlisted, selected) == why


@pytest.mark.parametrize(
    ("field", "status", "reason", "why"),
    [
        ("tenant_pools.new", "ready", "Ready", ""),
        ("tenant_pools.new", "failed", "Unreachable", "not pruned while the tenant fails"),
        ("tenant_pools.new", "waiting", "InputNotReady", "not pruned while an item waits for its input"),
        ("tenant_pools.gone", "failed", "PoolInUse", ""),
        ("tenant_pools.gone", "failed", "InvalidInput", "not pruned while the tenant fails"),
    ],
)
def test_what_keeps_all_of_a_tenants_items(field, status, reason, why):
    run = read(pools={"new": POOL, "gone": {"state": "absent"}})
    run.add(NamedOutcome(field, Outcome(status, reason)))
    assert rules.why_none_goes(run) == why


@pytest.mark.parametrize(
    ("value", "text", "is_used"),
    [
        ("10.0.0.5/24", "https://10.0.0.5:6443", True),
        ("10.0.0.5/24", "10.0.0.5/24", True),
        ("10.0.0.5/24", "It is at 10.0.0.5.", True),
        ("10.0.0.5/24", "10.0.0.50", False),
        ("10.0.0.5/24", "110.0.0.5", False),
        ("10.0.0.5/24", "10.0.0.0/24", False),
        ("10.0.0.5/24", "999.0.0.5 at 12:30:00", False),
        ("fd00::5/64", "https://[FD00:0::5]:6443", True),
        ("fd00::5/64", "fd00::5:1", False),
    ],
)
def test_an_address_that_is_typed_into_a_listed_item_is_in_use(value, text, is_used):
    refusal = uses.refusal(item("pool_claims", value=value), uses.by_items(read(outputs={"url": text})))
    assert (refusal is not None) is is_used
