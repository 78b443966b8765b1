"""NetBox would give a claim a value that it must not report: a hidden one, a utilized one, or another claim's."""

from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from tests.support.netbox import HASH, KINDS, MODULES, PATHS, VALUE, WRITTEN
from tests.support.netbox_gateway import Gateway
from tests.support.playbook import run_playbook
from tests.support.proxy import Proxy

OLD = "4.5"


def host(parent, number):
    return str(ip_network(parent)[number])


def add_range(claims, parent, first, last, **marks):
    ends = {"start_address": f"{host(parent, first)}/24", "end_address": f"{host(parent, last)}/24"}
    return claims.netbox.post(PATHS["range"], ends | marks)


def partial_token(claims, unconstrained):
    """It views the records that do not say "hidden"."""
    seen = [{"description": ""}, {"description__contains": "// seen //"}]
    permissions = [
        {"object_types": WRITTEN, "actions": unconstrained},
        {"object_types": WRITTEN, "actions": ["view", "change", "delete"], "constraints": seen},
    ]
    return claims.netbox.account(claims.namespace, permissions)


@pytest.mark.parametrize(("unconstrained", "strays"), [(["add", "delete"], 0), (["add"], 1)])
def test_a_record_that_the_token_cannot_view_is_named_and_not_made_again(claims, unconstrained, strays):
    token = partial_token(claims, unconstrained)
    items = [{"name": "a", "description": "hidden"}, {"name": "b", "description": "seen"}]
    for kind in KINDS:
        parent = claims.parent()
        hidden, seen = claims.run(kind, parent_prefix=parent, netbox_token=token, claims=items)["claims"]
        assert (hidden["reason"], hidden["changed"], seen["reason"]) == ("RecordHidden", True, "Ready")
        left = [record for record in claims.records(kind, parent) if record["id"] != seen["id"]]
        assert len(left) == strays
        for record in left:
            assert f"(id {record['id']})" in hidden["msg"]
            assert claims.ok(kind, parent_prefix=parent)["id"] == record["id"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_record_that_is_released_before_it_is_read_back_is_made_again(claims, kind):
    parent, released = claims.parent(), []

    def release(request):
        if request.status == 201 and not released:
            released.append(claims.ok(kind, state="absent"))

    with Proxy(claims.netbox, after=release) as proxy:
        result = claims.ok(kind, parent_prefix=parent, netbox_url=proxy.url)
    assert released[0]["changed"] and [record["id"] for record in claims.records(kind, parent)] == [result["id"]]


@pytest.mark.netbox_from((4, 3), "earlier ones pick no address in any range")
def test_addresses_keep_out_of_a_utilized_range(claims):
    parent = claims.parent()
    add_range(claims, parent, 2, 99, mark_utilized=True)
    add_range(claims, parent, 101, 110)
    args = {"parent_prefix": parent, "claims": [{"name": name} for name in "abc"]}
    preview, made = claims.ok("address", check=True, **args), claims.ok("address", **args)
    assert [claim["address"] for claim in made["claims"]] == [f"{host(parent, n)}/32" for n in (1, 100, 101)]
    assert [claim | {"id": None} for claim in made["claims"]] == preview["claims"]
    (warning,) = made["warnings"]
    assert f"/c got {host(parent, 101)}, which lies in the range" in warning and preview["warnings"] == [warning]
    assert {record["status"]["value"] for record in claims.records("address", parent)} == {"active"}
    assert claims.ok("info", kinds=[], parent_prefixes=[parent])["usage"][0]["used"] == 101
    with Proxy(claims.netbox) as proxy:
        assert not claims.ok("address", netbox_url=proxy.url, **args)["changed"] and len(proxy.requests) == 1


@pytest.mark.netbox_from((4, 6), "given values need If-Match")
def test_what_is_marked_utilized_serves_only_a_claim_that_names_it(claims):
    tenant = claims.named("tenancy/tenants/")
    parent = claims.parent(mark_utilized=True, tenant=tenant["id"])
    add_range(claims, parent, 1, 254, mark_utilized=True)
    items = [
        {"name": "any", "parent_prefix": parent},
        {"name": "given", "parent_prefix": parent, "address": host(parent, 9)},
        {"name": "ranged", "parent_range": f"{host(parent, 1)}-{host(parent, 254)}"},
    ]
    result = claims.run("address", claims=items)
    assert [claim["ip"] for claim in result["claims"]] == [None, host(parent, 9), host(parent, 1)]
    assert result["claims"][0]["reason"] == "Exhausted" and "marked utilized" in result["claims"][0]["msg"]
    assert len([warning for warning in result["warnings"] if "marked utilized" in warning]) == 3
    selector = {"tenant": tenant["name"]}
    assert "marked utilized" in claims.refused("prefix", "Exhausted", parent_prefix_selector=selector)


def test_addresses_and_ranges_keep_out_of_a_utilized_child_prefix(claims):
    parent = claims.parent()
    claims.netbox.post(PATHS["prefix"], {"prefix": parent.replace("/24", "/26"), "mark_utilized": True})
    assert claims.ok("address", parent_prefix=parent)["ip"] == host(parent, 64)
    assert claims.ok("range", parent_prefix=parent)["start_ip"] == host(parent, 65)


def test_rivals_beside_a_utilized_range_get_different_addresses_where_netbox_allows_duplicates(claims):
    vrf = claims.named("ipam/vrfs/", enforce_unique=False)["id"]
    parent = claims.parent(vrf=vrf)
    add_range(claims, parent, 1, 99, mark_utilized=True, vrf=vrf)
    with ThreadPoolExecutor(4) as pool:
        told = list(pool.map(lambda name: claims.ok("address", name=name, parent_prefix=parent)["address"], "abca"))
    assert told[0] == told[3] and not {f"{host(parent, n)}/32" for n in range(100)} & set(told)
    assert sorted(record["address"] for record in claims.records("address", parent)) == sorted(told[:3])
    assert len(set(told)) == 3


@pytest.mark.netbox_from((4, 5, 1), "a picked address takes a second write, for its mask")
def test_a_token_that_may_not_view_ranges_is_served_with_a_warning(claims):
    token = claims.netbox.account(claims.namespace, {"ipam.prefix": ["view"], "ipam.ipaddress": ["view", "add"]})
    assert (
        "may not view IP ranges"
        in claims.ok("address", parent_prefix=claims.parent(), netbox_token=token)["warnings"][0]
    )


def test_without_if_match_only_picked_values_need_no_lock(claims):
    parent, tenant = claims.parent(), claims.named("tenancy/tenants/")["name"]
    claims.netbox.post(PATHS["address"], {"address": f"{host(parent, 9)}/24"})
    claims.ok("address", parent_prefix=parent, claims=[{"name": "old"}, {"name": "edited"}])
    with Proxy(claims.netbox, before=lambda request: 401 if request.body == {} else None) as proxy:
        claims.run("address", name="half", parent_prefix=parent, address=host(parent, 20), netbox_url=proxy.url)
    before = claims.records("address", parent)
    items = [
        *({"name": name, "address": host(parent, 9), "adopt": True} for name in "ab"),
        {"name": "given", "address": host(parent, 10)},
        {"name": "new", "previous_name": "old"},
        {"name": "edited", "tenant": tenant, "on_change": "keep"},
        {"name": "half", "address": host(parent, 20)},
    ]
    with Gateway(claims.netbox, version=OLD) as old:
        args = {"parent_prefix": parent, "netbox_url": old.url}
        assert {claim["reason"] for claim in claims.run("address", claims=items, **args)["claims"]} == {"NetBoxTooOld"}
        claims.refused("range", "NetBoxTooOld", **args)
        assert not old.writes and claims.records("address", parent) == before
        assert claims.ok("address", check=True, **args)["ip"] == claims.ok("address", **args)["ip"]


def test_without_if_match_a_lock_lets_one_of_two_adopters_through(claims, management, namespace):
    parent, rivals = claims.parent(), []
    record = claims.netbox.post(PATHS["address"], {"address": f"{host(parent, 9)}/24"})
    lock = {"namespace": namespace, "kubeconfig": management.config()}
    args = {"parent_prefix": parent, "address": host(parent, 9), "adopt": True, "lock": lock}

    def overtake(request):
        """The first claim has read the record, and is yet to take the Lease."""
        if "id" in request.query and not rivals:
            rivals.append(claims.ok("address", name="b", netbox_url=other.url, **args))

    with Gateway(claims.netbox, version=OLD) as other, Gateway(claims.netbox, version=OLD, after=overtake) as old:
        claims.refused("address", "ValueTaken", netbox_url=old.url, **args)
        assert claims.ok("range", parent_prefix=parent, lock=lock, netbox_url=other.url)["changed"]
    assert rivals[0]["id"] == record["id"] and "/b //" in claims.get("address", record)["description"]


@pytest.mark.parametrize(("kind", "rivals_amount"), [("address", {}), ("prefix", {"prefix_length": 30})])
def test_a_value_that_netbox_picks_twice_stays_with_the_claim_that_was_told_it(claims, kind, rivals_amount):
    """As behind a pooler that voids NetBox's lock: the rival has the higher id, but was stored and told first."""
    parent, told = claims.parent(vrf=claims.named("ipam/vrfs/", enforce_unique=False)["id"]), []

    def overtake(request):
        if request.status == 201 and not told:
            (ours,) = request.response
            claims.edit(kind, ours, **{VALUE[kind]: f"{host(parent, 128)}/32"})  # As if not yet committed.
            told.append(claims.ok(kind, name="b", parent_prefix=parent, **rivals_amount))
            claims.edit(kind, ours, **{VALUE[kind]: ours[VALUE[kind]]})

    with Proxy(claims.netbox, after=overtake) as proxy:
        result = claims.ok(kind, parent_prefix=parent, netbox_url=proxy.url)
    assert not ip_network(result[VALUE[kind]]).overlaps(ip_network(told[0][VALUE[kind]]))
    assert [record["id"] for record in claims.records(kind, parent)] == [told[0]["id"], result["id"]]
    assert "session mode" in result["warnings"][0]


def test_a_prefix_that_another_run_has_reported_and_built_on_is_no_duplicate(claims):
    parent, told = claims.parent(), []

    def overtake(request):
        if request.status == 201 and not told:
            told.append(claims.ok("prefix", parent_prefix=parent))
            claims.ok("prefix", name="child", parent_prefix=told[0]["prefix"], prefix_length=30)

    with Proxy(claims.netbox, after=overtake) as proxy:
        assert claims.ok("prefix", parent_prefix=parent, netbox_url=proxy.url)["id"] == told[0]["id"]


def test_an_exact_check_says_what_the_real_run_says(claims):
    parent = claims.parent()
    add_range(claims, parent, 50, 60, mark_populated=True)
    claims.netbox.post(PATHS["address"], {"address": f"{host(parent, 9)}/24"})
    items = [
        {"name": "mistyped", "parent_prefix": claims.network(24)},
        {"name": "populated", "address": host(parent, 55)},
        *({"name": name, "address": host(parent, 5)} for name in "ab"),
        *({"name": name, "address": host(parent, 9), "adopt": True} for name in "cd"),
    ]
    args = claims.args("address", parent_prefix=parent, claims=items, concurrency=1)
    for mode in (Mode(check=True, exact=True), Mode()):
        reasons = [claim["reason"] for claim in MODULES["address"].execute(args, mode)["claims"]]
        assert reasons == ["ParentNotFound", "Rejected", "Ready", "ValueTaken", "Ready", "ValueTaken"]
    assert len([record for record in claims.records("address", parent) if record["custom_fields"].get(HASH)]) == 2


def test_the_preview_of_an_onboarding_fails_for_a_parent_that_it_would_not_claim_itself(lab, claims):
    parent = claims.parent()
    own = parent.replace("/24", "/26")
    hosts = {
        f"{claims.namespace}-own": {
            "tenant_netbox_prefixes": {"nodes": {"parent_prefix": parent, "prefix": own}},
            "tenant_netbox_ranges": {"lb": {"parent_prefix": own, "size": 4}},
        },
        f"{claims.namespace}-typo": {"tenant_netbox_addresses": {"api": {"parent_prefix": claims.network(24)}}},
    }
    run = run_playbook(lab, "berth.infra.onboard", inventory={"tenants": {"hosts": hosts}}, args=["--check"])
    assert [run.recap[name]["failed"] for name in hosts] == [0, 1], run.output
    assert "correct the parent" in " ".join(run.output.split())
