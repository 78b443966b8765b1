"""What a rename decides from what carries the two names, and what its variables mean."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine.explanation import Action, OptionChange
from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET
from ansible_collections.berth.infra.plugins.module_utils._core.reasons import Reason
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._tenants import fleet
from ansible_collections.berth.infra.plugins.module_utils._tenants.plan.model import Entry
from ansible_collections.berth.infra.plugins.module_utils._tenants.renaming.decision import decide
from ansible_collections.berth.infra.plugins.module_utils._tenants.renaming.look import Finding, Marked
from ansible_collections.berth.infra.plugins.module_utils._tenants.renaming.rehearsal import goes_too_far
from ansible_collections.berth.infra.plugins.module_utils._tenants.sections import STAGES
from ansible_collections.berth.infra.plugins.module_utils._tenants.tenant import parse
from ansible_collections.berth.infra.plugins.module_utils._tenants.tenant_run import TenantRun

DOWN = BerthError(Reason.UNREACHABLE, "No answer.")
NOTHING, OBJECT = None, {}


def marked(tenant, note):
    """One Secret. With a `note` it is the one that holds the tenant's names."""
    if note is None:
        return Marked()
    labels = {"installation": "default", "tenant": tenant, "component": "name" if note else "memcached"}
    parts = {"labels": labels, "annotations": note}
    metadata = {part: {f"berth.infra/{key}": value for key, value in marks.items()} for part, marks in parts.items()}
    return Marked({SECRET.ref("old", tenant): {"metadata": metadata | {"namespace": "old"}}})


@pytest.mark.parametrize(
    ("old", "new", "more", "expected"),
    [
        (OBJECT, NOTHING, {}, "START"),
        (OBJECT, {"item": "old", "renaming-from": "old"}, {}, "RESUME"),
        (NOTHING, {"item": "old", "renaming-from": "old"}, {}, "RESUME"),
        (NOTHING, {"item": "old"}, {}, "NONE"),
        (NOTHING, {"item": "old"}, {"unread": DOWN}, "NONE"),
        (OBJECT, {"item": "old"}, {}, "NONE"),
        (OBJECT, OBJECT, {}, "RenameRefused"),
        (NOTHING, OBJECT, {}, "RenameRefused"),
        (NOTHING, NOTHING, {}, "RenameRefused"),
        (NOTHING, NOTHING, {"tenant_move": True}, "NONE"),
        (NOTHING, NOTHING, {"unread": DOWN, "tenant_move": True}, "Unreachable"),
        (OBJECT, NOTHING, {"unread": DOWN}, "Unreachable"),
        (OBJECT, {"item": "old", "renaming-from": "other"}, {}, "RenameUnfinished"),
        ({"item": "first", "renaming-from": "first"}, NOTHING, {}, "RenameUnfinished"),
        ({"item": "first"}, NOTHING, {}, "NameChanged"),
        ({"item": "first"}, NOTHING, {"tenant_named_after": "first"}, "START"),
    ],
)
def test_the_step(old, new, more, expected):
    run = TenantRun(parse("new", {"tenant_previous_name": "old"} | more), None)
    try:
        found = decide(
            Finding(run, "old", marked("old", old), marked("new", new), unread=more.get("unread")), STAGES
        ).name
    except BerthError as error:
        found = error.reason
    assert found == expected


@pytest.mark.parametrize(
    ("action", "path", "option", "expected"),
    [
        (Action.ADD, "pool_claims.a", None, True),
        (Action.REMOVE, "pools.a", None, True),
        (Action.CHANGE, "netbox_addresses.a", "address", True),
        (Action.CHANGE, "argocd", "system_namespace", True),
        (Action.CHANGE, "memcached", "replicas", True),
        (Action.CHANGE, "memcached", None, False),
        (Action.CHANGE, "netbox_addresses.a", "tenant", False),
        (Action.CHANGE, "argocd", "labels.team", False),
        (Action.CHANGE, "outputs", "name", False),
    ],
)
def test_what_may_come_with_a_rename(action, path, option, expected):
    assert goes_too_far(Entry(action, path, changes=(OptionChange(option),) if option else ())) is expected


@pytest.mark.parametrize("variable", ["tenant_previous_name", "tenant_named_after"])
def test_every_default_name_is_the_old_one(variable):
    sections = {"tenant_pools": {"nodes": {}}, "tenant_memcached": {"image": "a"}, "tenant_outputs": {"a": "b"}}
    tenant = parse("new", sections | {variable: "old", "tenant_name_prefix": True})
    items = [item for items in tenant.items.values() for item in items]
    assert [item.name for item in items] == ["old-nodes", "old", "old"]
    assert {(item.options["namespace"], item.options["part_of"]) for item in items} == {("old", "new")}


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        ({"a": {"tenant_previous_name": "a"}}, ["own name"]),
        ({"a": {"tenant_previous_name": "no name!"}}, ["tenant_previous_name"]),
        ({"a": {"tenant_previous_name": "x"}, "b": {"tenant_previous_name": "x"}}, ["one host only"] * 2),
        ({"a": {"tenant_previous_name": "b"}, "b": {"tenant_previous_name": "a"}}, ["still lists"] * 2),
        ({"a": {"tenant_previous_name": "b", "groups": {"tenants": ["a", "b"]}}}, ["still lists"]),
        (
            {"a": {"tenant_previous_name": "b", "tenant_pool": {}}, "b": {"tenant_state": "absent"}},
            ["Did you mean", "is not offboarded"],
        ),
    ],
)
def test_the_inventory_alone_shows_some_mistakes(hosts, expected):
    for run, words in zip(fleet.gather(hosts.items(), Mode()), expected, strict=True):
        assert run.result()["failed"] and words in run.result()["msg"]
