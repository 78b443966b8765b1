"""Values that Berth chooses itself, on a real NetBox: beyond reserve_first, or from a saved plan."""

from ipaddress import ip_network

import pytest

from tests.support.netbox import KINDS, VALUE
from tests.support.netbox_gateway import Gateway

OLD = "4.5"


@pytest.mark.parametrize("length", [24, 64], ids=["IPv4", "IPv6"])
def test_reserve_first_is_previewed_and_pins_nothing(claims, length):
    parent = claims.parent(length)
    hosts = ip_network(parent)
    items = [{"name": "a"}, {"name": "low", "reserve_first": 0}, {"name": "b"}]
    args = {"parent_prefix": parent, "claims": items}
    for check in (True, False):
        told = claims.ok("address", check=check, reserve_first=9, **args)["claims"]
        assert [claim["ip"] for claim in told] == [str(hosts[10]), str(hosts[1]), str(hosts[11])]
    assert {record["status"]["value"] for record in claims.records("address", parent)} == {"active"}
    for edited in (None, 50):
        assert not claims.ok("address", reserve_first=edited, **args)["changed"]


def test_a_parent_that_reserve_first_leaves_no_room_in_says_so(claims):
    args = {"parent_prefix": claims.parent(29), "reserve_first": 5}
    claims.ok("address", **args)
    for check in (True, False):
        assert "reserve_first keeps back the first 5" in claims.refused(
            "address", "Exhausted", check=check, name="b", **args
        )


@pytest.mark.parametrize("kind", KINDS)
def test_a_planned_value_is_given_though_a_lower_one_is_free_and_pins_nothing(claims, kind):
    args = {"parent_prefix": claims.parent()}
    plan = claims.plan(kind, claims=[{"name": "first"}, {"name": "a"}], **args)
    result = claims.ok(kind, planned=plan, **args)
    assert result[VALUE[kind]] == plan["a"][VALUE[kind]]
    assert not claims.ok(kind, planned=plan, **args)["changed"]
    assert not claims.ok(kind, **args)["changed"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.netbox_from((4, 6), "planned values need If-Match")
def test_a_planned_value_that_was_taken_gives_no_other(claims, kind):
    parent = claims.parent()
    args = {"parent_prefix": parent, "claims": [{"name": "a"}, {"name": "b"}]}
    plan = claims.plan(kind, **args)
    claims.ok(kind, name="quicker", parent_prefix=parent)
    late, other = claims.run(kind, planned=plan, **args)["claims"]
    assert (late["reason"], late[VALUE[kind]], late["changed"]) == ("PlanChanged", None, False)
    assert f"{claims.namespace}/quicker" in late["msg"]
    assert other[VALUE[kind]] == plan["b"][VALUE[kind]] and len(claims.records(kind, parent)) == 2


def test_an_old_netbox_gets_no_write_for_a_chosen_value_without_lock(claims, management, namespace):
    args = {"parent_prefix": claims.parent(), "tenant": claims.namespace, "create_tenant": True}
    args["netbox_token"] = claims.netbox.token
    plan = claims.plan("address", **args)
    ways = [{"planned": plan}, {"name": "b", "reserve_first": 9}]
    with Gateway(claims.netbox, version=OLD) as old:
        args["netbox_url"] = old.url
        for way in ways:
            assert "set lock" in claims.refused("address", "NetBoxTooOld", **args, **way)
        assert old.writes == []
        lock = {"namespace": namespace, "kubeconfig": management.config()}
        told = [claims.ok("address", lock=lock, **args, **way)["ip"] for way in ways]
    assert told == [plan["a"]["ip"], str(ip_network(args["parent_prefix"])[10])]
