"""Claims as custom resources, from creation to release."""

import hashlib
import json
from ipaddress import ip_network

from ansible_collections.berth.infra.plugins.module_utils._netbox.operator import claims
from tests.support import eventually
from tests.support.netbox import HASH, KINDS, PATHS
from tests.support.netbox_resources import FAMILY, conditions, is_ready
from tests.support.proxy import Proxy
from tests.support.reconcile import by_name, hold_lease

READY = {
    "address": {"IPAssigned": "IPAddressCRCreated", "Ready": "IPAddressResourceReady"},
    "prefix": {
        "ParentPrefixSelected": "ParentPrefixSelected",
        "PrefixAssigned": "PrefixCRCreated",
        "Ready": "PrefixClaimResourceReady",
    },
    "range": {"IPRangeAssigned": "IPRangeCRCreated", "Ready": "IPRangeResourceReady"},
}
RESERVED = {"address": "IpReservedInNetbox", "prefix": "PrefixReservedInNetbox", "range": "IPRangeReservedInNetbox"}


def expected_status(kind, parent):
    net = ip_network(parent)
    ips = [str(net[number]) for number in (1, 2, 3)]
    if kind == "address":
        return {"ipAddress": f"{ips[0]}/32", "ipAddressDotDecimal": ips[0], "ipAddressName": kind}
    if kind == "prefix":
        return {"parentPrefix": parent, "prefix": f"{net[0]}/29", "prefixName": kind}
    return {
        "ipRange": f"{ips[0]}/32-{ips[2]}/32",
        "ipRangeDotDecimal": f"{ips[0]}-{ips[2]}",
        "ipAddresses": [f"{ip}/32" for ip in ips],
        "ipAddressesDotDecimal": ips,
        "startAddress": f"{ips[0]}/32",
        "startAddressDotDecimal": ips[0],
        "endAddress": f"{ips[2]}/32",
        "endAddressDotDecimal": ips[2],
        "ipRangeName": kind,
    }


def check_served(desk, kind, parent):
    claim, child, record = desk.claim(kind, kind), desk.child(kind, kind), desk.record(kind, kind)
    amount, stem = {"address": "", "prefix": "/29", "range": "3"}[kind], child["kind"].lower()
    key = hashlib.sha1(f"{desk.namespace}{kind}{parent}{amount}".encode()).hexdigest()
    assert conditions(claim) == {name: ("True", reason) for name, reason in READY[kind].items()}
    assert {name: value for name, value in claim["status"].items() if name != "conditions"} == expected_status(
        kind, parent
    )
    assert claim["metadata"].get("finalizers") == (["iprangeclaim.netbox.dev/finalizer"] if kind == "range" else None)
    assert conditions(child) == {"Ready": ("True", RESERVED[kind])}
    assert child["metadata"]["finalizers"] == [f"{stem}.netbox.dev/finalizer"]
    assert child["metadata"]["ownerReferences"][0]["uid"] == claim["metadata"]["uid"]
    assert json.loads(child["metadata"]["annotations"][f"{stem}.netbox.dev/managed-custom-fields"]) == {HASH: key}
    assert child["spec"]["customFields"] == {HASH: key} and record["custom_fields"][HASH] == key
    assert child["status"]["url"] == f"{desk.netbox.url}/{PATHS[kind]}{record['id']}"
    assert child["status"]["lastUpdated"] == f"{record['last_updated'][:19]}Z"
    assert record["description"].startswith(f"{desk.namespace}/{kind} // first")
    assert desk.events(kind) == sorted([*READY[kind].values(), RESERVED[kind]])


def test_each_kind_is_previewed_served_edited_and_released(either_desk):
    desk = either_desk
    parents = {kind: desk.parent() for kind in KINDS}
    for kind, parent in parents.items():
        desk.add(kind, kind, parent, description="first")
    with desk.writing_nothing():
        assert desk.ok(check=True, diff=True)["changed"]

    desk.ok()
    for kind, parent in parents.items():
        check_served(desk, kind, parent)
    assert {name: spec["holderIdentity"] for name, spec in desk.leases().items()} == {
        parent.replace("/", "-"): "" for parent in parents.values()
    }
    desk.cluster.kubectl(
        "-n", desk.namespace, "wait", "--for=condition=Ready", "ipac/address", "pxc/prefix", "ipr/range"
    )
    assert desk.values("address")["address"] in desk.cluster.kubectl("-n", desk.namespace, "get", "ipac")
    with desk.writing_nothing():
        assert not desk.ok()["changed"]

    before = {kind: desk.values(kind) for kind in KINDS}
    for kind in KINDS:
        desk.edit(kind, kind, description=None, comments="second")
    desk.ok()
    for kind in KINDS:
        record = desk.record(kind, kind)
        assert record["comments"].startswith("second") and "first" not in record["description"]
        assert desk.values(kind) == before[kind]
        assert {entry["observedGeneration"] for entry in desk.claim(kind, kind)["status"]["conditions"]} == {2}
        desk.delete(kind, kind)
    desk.ok()
    for kind, parent in parents.items():
        assert (desk.all(kind), desk.all(kind, "child"), desk.records(kind, parent)) == ([], [], [])


def test_a_preserved_value_comes_back_to_its_claim_without_a_lease(desk, network):
    parent = network(64, 6)
    desk.netbox.post(PATHS["prefix"], {"prefix": parent})
    desk.add("address", "one", parent.upper())
    desk.ok()
    first = desk.values("address")["one"]
    desk.edit("address", "one", preserveInNetbox=True)
    desk.ok()
    kept = desk.record("address", "one")
    desk.delete("address", "one")
    desk.add("address", "two", parent)
    desk.ok()
    assert desk.child("address", "one") is None and desk.records("address", parent)[0] == kept

    leases = desk.leases()
    desk.add("address", "one", parent.upper(), preserveInNetbox=True)
    desk.ok()
    assert desk.values("address") == {"one": first, "two": f"{ip_network(parent)[2]}/128"}
    assert "finalizers" not in desk.child("address", "one")["metadata"] and desk.leases() == leases


def test_a_selector_waits_for_a_parent_with_room(either_desk):
    desk = either_desk
    tenant = desk.direct.named("tenancy/tenants/")
    desk.add("prefix", "a", parentPrefixSelector={"tenant": tenant["name"], "family": "IPv4"})
    desk.parent(30, tenant=tenant["id"])
    assert by_name(desk.run())["a"]["reason"] == "Exhausted"
    parent = desk.parent(tenant=tenant["id"])
    desk.ok()
    assert desk.claim("prefix", "a")["status"]["parentPrefix"] == parent
    assert desk.values("prefix") == desk.stored("prefix", parent) != {}
    with desk.writing_nothing():
        desk.ok()


def test_broken_claims_hold_up_no_other_and_are_retried_without_a_write(desk):
    full, parent = desk.parent(30), desk.parent()
    desk.add("address", "0-ahead", full, tenant=desk.namespace)
    for name in "abc":
        desk.add("address", name, full)
    desk.add("address", "tenant", parent, tenant=desk.namespace)
    desk.add("address", "parent", desk.direct.network(24))
    desk.add("address", "text", "ten")
    desk.add("address", "field", parent, customFields={"no_such_field": "x"})
    desk.add("range", "size", parent, size=51)
    desk.create(FAMILY["prefix"].claim, "empty", None)
    failed = {name: entry for name, entry in by_name(desk.run()).items() if entry["status"] == "failed"}
    assert {name: entry["reason"] for name, entry in failed.items()} == {
        "c": "Exhausted",
        **dict.fromkeys(("0-ahead", "tenant"), "TenantNotFound"),
        "parent": "ParentNotFound",
        **dict.fromkeys(("text", "field", "size", "empty"), "InvalidInput"),
    }
    assert "spec.parentPrefix" in failed["text"]["msg"] and "spec.customFields.no_such" in failed["field"]["msg"]
    assert list(desk.values("address")) == ["a", "b"]
    assert conditions(desk.claim("address", "c")) == {
        "IPAssigned": ("False", "IPAddressCRNotCreated"),
        "Ready": ("False", "IPAddressResourceNotReady"),
    }
    assert [obj["metadata"]["name"] for obj in desk.all("address") if obj["metadata"].get("finalizers")] == []
    with desk.writing_nothing():
        assert not desk.run()["changed"]

    desk.delete("address", "a")
    desk.run()
    assert list(desk.values("address")) == ["b", "c"]


def test_a_held_lease_stops_only_its_own_parent(desk, monkeypatch):
    monkeypatch.setattr(claims, "LEASE_WAIT", 0)
    held, free = desk.parent(), desk.parent()
    lease = hold_lease(desk.cluster, desk.namespace, held.replace("/", "-"))
    desk.add("address", "held", held)
    desk.add("address", "free", free)
    waiting = by_name(desk.ok())["held"]
    assert (waiting["status"], waiting["reason"]) == ("waiting", "LockTimeout") and "leader-0" in waiting["msg"]
    assert list(desk.values("address")) == ["free"] and desk.records("address", held) == []
    assert desk.events("held").count("FailedToLockParentPrefix") == 1

    desk.cluster.delete(lease)
    desk.ok(netbox_operator_namespace=f"{desk.namespace}-missing")
    assert list(desk.values("address")) == ["free", "held"]


def test_a_value_follows_an_added_tenant_but_not_another_parent(desk):
    parent, tenant = desk.parent(), desk.direct.named("tenancy/tenants/")["name"]
    desk.add("address", "a", parent)
    desk.ok()
    before = desk.values("address")
    desk.edit("address", "a", tenant=tenant)
    desk.ok()
    record = desk.record("address", "a")
    assert record["custom_fields"][HASH] == hashlib.sha1(f"{desk.namespace}a{parent}{tenant}".encode()).hexdigest()
    assert record["tenant"]["name"] == tenant and desk.values("address") == desk.stored("address", parent) == before

    desk.edit("address", "a", parentPrefix=desk.parent())
    assert by_name(desk.run())["a"]["reason"] == "ClaimChanged" and desk.record("address", "a") == record


def test_a_namesake_on_another_parent_is_left_alone(desk):
    theirs, ours = desk.parent(), desk.parent()
    desk.direct.ok("address", parent_prefix=theirs)
    desk.add("address", "a", ours)
    desk.ok()
    desk.delete("address", "a")
    desk.ok()
    assert list(desk.stored("address", theirs)) == ["a"] and desk.stored("address", ours) == {}


def test_a_label_selector_also_finds_the_child_to_release(desk):
    parent, claim = desk.parent(), FAMILY["address"].claim
    desk.create(claim, "a", {"parentPrefix": parent}, labels={"team": "red", "other": "x"})
    desk.create(claim, "b", {"parentPrefix": parent}, labels={"team": "blue"})
    desk.ok(label_selector="team=red")
    assert desk.child("address", "a")["metadata"]["labels"] == {"team": "red"} and desk.child("address", "b") is None
    desk.delete("address", "a")
    desk.ok(label_selector="team=red")
    assert desk.records("address", parent) == []


def test_a_watch_serves_and_releases_a_new_claim(desk):
    parent = desk.parent()
    with desk.watching() as result:
        desk.add("range", "a", parent)
        eventually(lambda: is_ready(desk.claim("range", "a")))
        desk.delete("range", "a")
        eventually(lambda: desk.claim("range", "a") is None)
    assert not result.get("failed") and desk.records("range", parent) == []


def test_the_passes_of_a_watch_share_their_connections_to_netbox(desk):
    parent = desk.parent()
    with Proxy(desk.netbox) as proxy, desk.watching(netbox_url=proxy.url):
        for number in range(5):
            desk.add("address", f"c{number}", parent)
            desk.until_ready("address", number + 1)
    assert 1 <= proxy.connections <= 3  # One for each lane.


def test_200_claims_take_a_few_netbox_requests(desk):
    parent = desk.parent()
    for number in range(200):
        desk.add("address", f"c{number}", parent)
    with Proxy(desk.netbox) as proxy:
        desk.ok(netbox_url=proxy.url)
        assert len(proxy.writes) == 2 and len(proxy.requests) <= 13
        proxy.clear()
        mark = desk.cluster.mark()
        with desk.writing_nothing():
            desk.ok(netbox_url=proxy.url)
        assert len(proxy.requests) == 2 and len(desk.cluster.requests(since=mark, namespace=desk.namespace)) <= 8
    assert desk.values("address") == desk.stored("address", parent) and len(set(desk.values("address").values())) == 200
