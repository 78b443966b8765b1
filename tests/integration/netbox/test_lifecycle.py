"""A claim from its first run to its release."""

from ipaddress import ip_network

import pytest

from tests.support.netbox import HASH, KINDS, VALUE
from tests.support.proxy import Proxy


def host(parent, number):
    return str(ip_network(parent)[number])


@pytest.mark.parametrize("kind", KINDS)
def test_a_claim_is_previewed_made_kept_changed_and_released(claims, kind):
    parent = claims.parent()
    with Proxy(claims.netbox) as proxy:
        args = {"parent_prefix": parent, "netbox_url": proxy.url, "description": "old"}
        preview = claims.ok(kind, check=True, diff=True, **args)
        assert preview["changed"] and preview["id"] is None and not proxy.writes
        assert preview[VALUE[kind]] in preview["diff"][0]["after"]

        first = claims.ok(kind, **args)
        assert first["changed"] and first["claims"][0] == preview["claims"][0] | {"id": first["id"]}
        proxy.clear()
        assert claims.ok(kind, **args)["claims"] == [first["claims"][0] | {"changed": False}]
        assert [request.method for request in proxy.requests] == ["GET"]

        args |= {"description": "new", "comments": "Two\r\nlines"}
        assert claims.ok(kind, check=True, **args)["changed"] and not proxy.writes
        assert claims.ok(kind, **args)["claims"] == first["claims"]
        record = claims.get(kind, first)
        assert record["description"] == f"{claims.namespace}/a // new // managed by Berth"
        assert record["comments"].startswith("Two\nlines\n\nberth.infra: ") and record["status"]["value"] == "active"
        assert not claims.ok(kind, **args)["changed"]

        assert claims.ok(kind, check=True, state="absent", **args)["changed"] and claims.get(kind, first)
        assert claims.ok(kind, state="absent", **args)["changed"] and claims.records(kind, parent) == []
        again = claims.ok(kind, state="absent", **args)
        assert (again["status"], again["changed"]) == ("absent", False)


def test_ipv6_claims_give_the_lowest_values(claims):
    parent = claims.parent(64)
    address = claims.ok("address", parent_prefix=parent)
    assert (address["address"], address["ip"], address["prefix_length"]) == (
        f"{host(parent, 1)}/128",
        host(parent, 1),
        64,
    )
    run = claims.ok("range", parent_prefix=parent, size=30)
    assert (run["start_address"], run["end_ip"], run["size"]) == (f"{host(parent, 2)}/128", host(parent, 31), 30)
    other = claims.parent(48)
    assert claims.ok("prefix", parent_prefix=other, prefix_length="/64")["prefix"] == f"{host(other, 0)}/64"


@pytest.mark.parametrize("kind", KINDS)
def test_a_preserved_value_is_kept_from_others_and_comes_back(claims, kind):
    parent = claims.parent()
    first = claims.ok(kind, parent_prefix=parent, preserve_in_netbox=True)
    assert claims.ok(kind, state="absent")["changed"]
    assert not claims.ok(kind, state="absent")["changed"]
    assert [c["state"] for c in claims.ok("info", kinds=[kind])["claims"]] == ["released"]
    assert claims.ok(kind, name="b", parent_prefix=parent)[VALUE[kind]] != first[VALUE[kind]]
    assert claims.ok(kind, parent_prefix=parent, preserve_in_netbox=True)["claims"] == first["claims"]
    claims.ok(kind, state="absent", preserve_in_netbox=False)
    assert claims.get(kind, first) is None


@pytest.mark.netbox_from((4, 6, 3), "a range counts only addresses of its mask")
def test_an_address_comes_from_a_range_with_either_mask(claims):
    parent = claims.parent()
    start, end = host(parent, 10), host(parent, 11)
    claims.netbox.post("ipam/ip-ranges/", {"start_address": f"{start}/24", "end_address": f"{end}/24"})
    items = [{"name": "a"}, {"name": "b", "mask": "parent"}, {"name": "c"}]
    served = claims.run("address", parent_range=f"{start} - {end}", claims=items)["claims"]
    assert [(c["address"], c["prefix_length"]) for c in served[:2]] == [(f"{start}/32", 24), (f"{end}/24", 24)]
    assert served[2]["reason"] == "Exhausted"
    again = claims.ok("address", parent_range=f"{start}/24-{end}/24")
    assert (again["changed"], again["prefix_length"]) == (False, 24)
    assert claims.ok("address", parent_range=f"{start}-{end}", mask="parent")["address"] == f"{start}/24"


def test_a_range_finds_room_behind_many_holes(claims):
    parent = claims.parent()
    claims.netbox.post("ipam/ip-addresses/", [{"address": f"{host(parent, n)}/24"} for n in range(8, 81, 8)])
    claims.netbox.post(
        "ipam/ip-ranges/", {"start_address": f"{host(parent, 85)}/24", "end_address": f"{host(parent, 90)}/24"}
    )
    assert claims.ok("range", parent_prefix=parent, size=8)["start_ip"] == host(parent, 91)


def test_tags_custom_fields_and_interface_converge_and_others_stay(claims):
    netbox, parent = claims.netbox, claims.parent()
    ours, theirs = (claims.named("extras/tags/", label) for label in ("Ours", "Theirs"))
    machine = claims.named("virtualization/virtual-machines/", site=claims.named("dcim/sites/")["id"])
    netbox.post("virtualization/interfaces/", {"virtual_machine": machine["id"], "name": "eth0"})
    for name in ("integer", "boolean", "datetime", "text"):
        claims.custom_field(name)
    wanted = {
        "tags": [ours["slug"]],
        "dns_name": "API.example.test",
        "interface": {"name": "eth0", "virtual_machine": machine["name"]},
        "custom_fields": {"test_integer": "8080", "test_boolean": "no", "test_datetime": "2030-01-01 12:00:00+02:00"},
    }
    first = claims.ok("address", parent_prefix=parent, diff=True, **wanted)
    record = claims.edit("address", first, tags=[ours["id"], theirs["id"]], custom_fields={"test_text": "theirs"})
    assert (record["dns_name"], record["assigned_object"]["name"]) == ("api.example.test", "eth0")
    assert (record["custom_fields"]["test_integer"], record["custom_fields"]["test_boolean"]) == (8080, False)
    assert not claims.ok("address", parent_prefix=parent, **wanted)["changed"]

    assert claims.ok("address", parent_prefix=parent, diff=True, custom_fields={"test_integer": 1})["changed"]
    record = claims.get("address", first)
    assert (record["dns_name"], record["assigned_object"]) == ("", None)
    assert [tag["id"] for tag in record["tags"]] == [theirs["id"]]
    kept = {name: value for name, value in record["custom_fields"].items() if name != HASH}
    assert kept == {"test_integer": 1, "test_text": "theirs"}

    assert "test_integer" in claims.refused(
        "address", "InvalidInput", parent_prefix=parent, custom_fields={"test_integer": "x"}
    )
    assert "Did you mean test_text" in claims.refused(
        "address", "InvalidInput", parent_prefix=parent, custom_fields={"test_txet": 1}
    )
    claims.refused(
        "address", "InterfaceNotFound", parent_prefix=parent, interface={"name": "eth0", "device": claims.namespace}
    )


def test_edits_in_netbox_are_put_right(claims):
    parent, tenant = claims.parent(), claims.named("tenancy/tenants/")["name"]
    args = {"parent_prefix": parent, "tenant": tenant, "description": "ours"}
    first = claims.ok("range", **args)
    before = claims.get("range", first)
    claims.edit("range", first, tenant=None, description="theirs", comments="", mark_populated=False)
    assert claims.ok("range", **args)["claims"] == first["claims"]
    assert claims.get("range", first) | {"last_updated": None} == before | {"last_updated": None}


def test_a_selector_takes_the_first_exact_match_with_room(claims):
    claims.custom_field("text")
    tenant, site = claims.named("tenancy/tenants/"), claims.named("dcim/sites/")
    place = {"tenant": tenant["id"], "scope_type": "dcim.site", "scope_id": site["id"]}
    claims.parent(28, custom_fields={"test_text": "Pool 10"}, **place)
    small = claims.parent(28, custom_fields={"test_text": "Pool 1"}, **place)
    selector = {"tenant": tenant["name"], "site": site["name"], "family": "IPv4", "test_text": "Pool 1"}
    # The claimed prefixes match the selector too, and must not become parents.
    args = {"parent_prefix_selector": selector, "site": site["name"], "tenant": tenant["name"]}
    args |= {"custom_fields": {"test_text": "Pool 1"}}
    items = [{"name": "a"}, {"name": "b"}, {"name": "c", "prefix_length": 30}]
    served = claims.run("prefix", claims=items, **args)["claims"]
    assert [(c["parent_prefix"], c["reason"]) for c in served] == [
        (small, "Ready"),
        (small, "Ready"),
        (None, "Exhausted"),
    ]
    assert claims.get("prefix", served[0])["scope"]["id"] == site["id"]

    second = claims.parent(28, custom_fields={"test_text": "Pool 1"}, **place)
    served = claims.ok("prefix", claims=items, **args)["claims"]
    assert [(c["parent_prefix"], c["changed"]) for c in served] == [(small, False), (small, False), (second, True)]
    claims.refused("prefix", "InvalidInput", name="d", parent_prefix_selector={"no_such_field": "x"})
    claims.refused("prefix", "SiteNotFound", name="d", parent_prefix_selector={"site": f"{claims.namespace}x"})


@pytest.mark.parametrize("order", [("prefix", "address"), ("address", "prefix"), ("prefix", "range")])
def test_the_second_of_a_prefix_and_an_address_from_one_parent_warns(claims, order):
    parent = claims.parent()
    first, second = (claims.ok(kind, parent_prefix=parent) for kind in order)
    assert "warnings" not in first
    assert first[VALUE[order[0]]].removesuffix("/32") in second["warnings"][0]


def test_check_mode_goes_on_without_a_parent_that_an_earlier_task_would_make(claims):
    result = claims.ok("address", check=True, parent_prefix=claims.network(24))
    assert (result["changed"], result["address"]) == (True, None) and "earlier task" in result["warnings"][0]


def test_the_old_token_format_and_a_url_ending_in_api_work(claims):
    parent = claims.parent()
    first = claims.ok("address", parent_prefix=parent, netbox_token=claims.netbox.token_v1)
    assert claims.ok("address", parent_prefix=parent, netbox_url=f"{claims.netbox.url}/api/")["id"] == first["id"]
