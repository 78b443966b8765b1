"""Children on their own, from a backup, and over records that are not theirs."""

import json
from ipaddress import ip_network

from tests.support import site
from tests.support.netbox import HASH, OPERATOR_SIGNATURE, PATHS
from tests.support.netbox_resources import FAMILY, conditions, is_ready
from tests.support.proxy import Proxy
from tests.support.reconcile import by_name

ADDRESS = FAMILY["address"]


def host(parent, number):
    return f"{ip_network(parent)[number]}/32"


def test_a_child_alone_keeps_its_record_until_it_is_deleted(either_desk):
    desk = either_desk
    parent = desk.parent()
    specs = {
        "address": {"ipAddress": host(parent, 5).replace("/32", "/24")},
        "prefix": {"prefix": host(parent, 64).replace("/32", "/28")},
        "range": {"startAddress": host(parent, 10), "endAddress": host(parent, 12)},
    }
    for kind, spec in specs.items():
        desk.create(FAMILY[kind].child, kind, spec | {"description": "x" * 200})
    desk.ok()
    for kind, spec in specs.items():
        assert is_ready(desk.child(kind, kind)) and desk.stored(kind, parent) == {kind: "-".join(spec.values())}
    assert desk.events("address") == ["IpDescriptionTruncated", "IpReservedInNetbox"]
    with desk.writing_nothing():
        desk.ok()
    for kind in specs:
        desk.cluster.delete(desk.path(kind, kind, "child"))
    desk.ok()
    assert [(desk.child(kind, kind), desk.records(kind, parent)) for kind in specs] == [(None, [])] * 3


def test_a_deleted_child_keeps_its_record_while_a_load_balancer_uses_it(desk):
    parent = desk.parent()
    desk.create(ADDRESS.child, "api", {"ipAddress": host(parent, 5)})
    desk.ok()
    service = site.add_load_balancer(desk.cluster, desk.namespace, "api", host(parent, 5).removesuffix("/32"))
    desk.cluster.delete(desk.path("address", "api", "child"))
    refused = by_name(desk.run())["api"]
    assert refused["reason"] == "InUse" and "force" not in refused["msg"]
    assert desk.child("address", "api") and desk.records("address", parent)
    desk.cluster.delete(service)
    desk.ok()
    assert (desk.child("address", "api"), desk.records("address", parent)) == (None, [])


def test_a_child_that_comes_before_its_claim_keeps_its_value(desk):
    parent = desk.parent()
    desk.add("address", "backup", parent)
    desk.ok()
    saved = desk.child("address", "backup")["spec"] | {"ipAddress": host(parent, 7)}
    desk.delete("address", "backup")
    desk.ok()

    desk.create(ADDRESS.child, "backup", saved)
    desk.create(ADDRESS.child, "by-hand", {"ipAddress": host(parent, 9)})
    desk.ok()
    claims = [desk.add("address", name, parent) for name in ("backup", "by-hand")]
    desk.ok()
    assert desk.values("address") == {"backup": host(parent, 7), "by-hand": host(parent, 9)}
    assert desk.stored("address", parent) == desk.values("address")
    for claim, child in zip(claims, desk.all("address", "child"), strict=True):
        assert child["metadata"]["ownerReferences"][0]["uid"] == claim["metadata"]["uid"]
        assert (
            desk.record("address", child["metadata"]["name"])["custom_fields"][HASH]
            == child["spec"]["customFields"][HASH]
        )


def test_a_foreign_record_is_neither_overwritten_nor_deleted_unless_adopted(desk):
    parent = desk.parent()
    foreign = desk.netbox.post(PATHS["address"], {"address": host(parent, 1), "description": "router"})
    desk.create(ADDRESS.child, "a", {"ipAddress": host(parent, 1)})
    refused = by_name(desk.run())["a"]
    assert refused["reason"] == "NotOwned" and "berth.infra/adopt" in refused["msg"]
    assert conditions(desk.child("address", "a")) == {"Ready": ("False", "FailedToReserveIpInNetbox")}
    desk.cluster.patch(f"{desk.path('address', 'a', 'child')}/status", {"status": {"id": foreign["id"]}})
    desk.cluster.delete(desk.path("address", "a", "child"))
    desk.ok()
    assert desk.records("address", parent) == [foreign]

    desk.create(ADDRESS.child, "a", {"ipAddress": host(parent, 1)}, annotations={"berth.infra/adopt": "true"})
    desk.ok()
    assert desk.child("address", "a")["status"]["id"] == foreign["id"]


def test_a_claim_picks_again_if_its_childs_value_was_never_its_own(desk):
    parent = desk.parent()
    foreign = desk.netbox.post(PATHS["address"], {"address": host(parent, 1).replace("/32", "/24")})
    desk.create(ADDRESS.child, "a", {"ipAddress": host(parent, 1)})
    desk.add("address", "a", parent)
    desk.ok()
    assert desk.values("address") == {"a": host(parent, 2)} and desk.records("address", parent)[0] == foreign


def test_the_operators_record_loses_a_dropped_field_and_goes_with_its_child(desk):
    desk.direct.custom_field("text")
    parent = desk.parent()
    for number, name in enumerate("ab", 1):
        row = {"address": host(parent, number), "description": f"{desk.namespace}/{name} // {OPERATOR_SIGNATURE}"}
        made = desk.netbox.post(PATHS["address"], row | {"custom_fields": {"test_text": "old"}})
        marks = {
            "annotations": {ADDRESS.annotation: json.dumps({"test_text": "old"})},
            "finalizers": [ADDRESS.finalizer],
        }
        desk.create(ADDRESS.child, name, {"ipAddress": row["address"]}, **marks)
        desk.cluster.patch(f"{desk.path('address', name, 'child')}/status", {"status": {"id": made["id"]}})
    desk.cluster.delete(desk.path("address", "b", "child"))
    desk.ok()
    assert [
        (record["address"], record["custom_fields"].get("test_text")) for record in desk.records("address", parent)
    ] == [(host(parent, 1), None)]


def test_netbox_is_put_right_but_an_outage_changes_no_status(desk):
    parent = desk.parent()
    for name in "ab":
        desk.add("address", name, parent, description="ours")
    desk.ok()
    before = desk.values("address")
    with Proxy(desk.netbox, before=lambda request: 503) as down, desk.writing_nothing():
        assert desk.run(netbox_url=down.url, request_timeout=1)["failed"]

    desk.direct.edit("address", desk.record("address", "a"), description="theirs")
    desk.netbox.delete(f"{PATHS['address']}{desk.record('address', 'b')['id']}/")
    desk.ok()
    assert desk.stored("address", parent) == desk.values("address") == before
    assert all(" // ours" in desk.record("address", name)["description"] for name in "ab")
