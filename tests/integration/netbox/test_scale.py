"""Requests grow with pages and parents, not with claims."""

from collections import Counter

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.netbox import client
from ansible_collections.berth.infra.plugins.module_utils._netbox import info
from ansible_collections.berth.infra.plugins.module_utils._netbox.model import records
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.kinds import ADDRESS
from tests.support.netbox import HASH, PATHS
from tests.support.proxy import Proxy


def methods(proxy):
    counts = Counter(request.method for request in proxy.requests)
    proxy.clear()
    return counts


@pytest.mark.netbox_from((4, 5, 1), "a picked address takes a second write, for its mask")
def test_a_fleet_is_claimed_in_lists_and_rerun_with_one_read(claims):
    tenant = claims.named("tenancy/tenants/")["name"]
    for kind, count, first_run in (
        ("address", 120, {"GET": 11, "POST": 2}),
        ("prefix", 30, {"GET": 9, "POST": 1}),
        ("range", 12, {"GET": 10, "POST": 2, "PATCH": 12}),
    ):
        items = [{"name": "a", "namespace": f"{claims.namespace}-{n}", "part_of": f"t{n}"} for n in range(count)]
        with Proxy(claims.netbox) as proxy:
            args = {"parent_prefix": claims.parent(), "tenant": tenant, "claims": items, "netbox_url": proxy.url}
            preview = claims.ok(kind, check=True, **args)["claims"]
            proxy.clear()
            made = claims.ok(kind, **args)["claims"]
            assert [claim | {"id": None} for claim in made] == preview
            assert methods(proxy) == first_run
            assert claims.ok(kind, **args)["claims"] == [claim | {"changed": False} for claim in made]
            assert methods(proxy) == {"GET": 1}


@pytest.mark.netbox_from((4, 4), "many hashes are asked for by a pattern")
def test_equal_addresses_across_vrfs_are_each_seen_once_on_small_pages(claims, monkeypatch):
    parent = claims.network(24)
    vrfs = [claims.named("ipam/vrfs/", label) for label in "abc"]
    claims.netbox.post(PATHS["prefix"], [{"prefix": parent, "vrf": vrf["id"]} for vrf in vrfs])
    items = [{"name": f"{vrf['name']}-{n}", "vrf": vrf["name"]} for n in range(8) for vrf in vrfs]
    made = claims.ok("address", parent_prefix=parent, claims=items)["claims"]
    assert set(Counter(claim["ip"] for claim in made).values()) == {3}
    monkeypatch.setattr(client, "PAGE", 5)
    with Proxy(claims.netbox) as proxy:
        again = claims.ok("address", parent_prefix=parent, claims=items, netbox_url=proxy.url)["claims"]
        assert again == [claim | {"changed": False} for claim in made] and methods(proxy) == {"GET": 5}


@pytest.mark.netbox_from((4, 5, 1), "a picked address takes a second write, for its mask")
def test_a_huge_parent_is_never_listed(claims):
    vrf = claims.named("ipam/vrfs/")
    for name, parent, ip in (("a", "11.0.0.0/8", "11.0.0.1"), ("b", "2001:db8::/64", "2001:db8::1")):
        claims.netbox.post(PATHS["prefix"], {"prefix": parent, "vrf": vrf["id"]})
        with Proxy(claims.netbox) as proxy:
            args = {"name": name, "parent_prefix": parent, "vrf": vrf["name"], "netbox_url": proxy.url}
            assert claims.ok("address", check=True, **args)["ip"] == ip
            assert [len(r.response) for r in proxy.requests if "available" in r.path] == [1]
            proxy.clear()
            assert claims.ok("address", **args)["ip"] == ip and methods(proxy) == {"GET": 6, "POST": 1}


def test_info_gives_usage_and_never_a_loser(claims):
    parent, blocks = claims.parent(), claims.parent()
    address, run = claims.ok("address", parent_prefix=parent, part_of="acme"), claims.ok("range", parent_prefix=parent)
    prefix = claims.ok("prefix", parent_prefix=blocks)
    stored = claims.get("address", address)
    twin = {name: stored[name] for name in ("description", "comments")} | {"address": parent.replace(".0/24", ".99/32")}
    loser = claims.netbox.post(PATHS["address"], twin | {"custom_fields": {HASH: stored["custom_fields"][HASH]}})
    claims.edit("address", address, description="Edited by hand")

    result = claims.ok("info", parent_prefixes=[parent, blocks])
    assert [claim["id"] for claim in result["claims"]] == [address["id"], prefix["id"], run["id"]]
    assert [(use["size"], use["used"], use["free"]) for use in result["usage"]] == [(254, 6, 248), (256, 8, 248)]
    assert [claim["ip"] for claim in claims.ok("info", name="a", part_of="acme")["claims"]] == [address["ip"]]
    states = {holding.record.id: holding.state for holding in info.holdings(claims.context(), [ADDRESS])}
    assert (states[address["id"]], states[loser["id"]]) == ("live", "loser")
    preview = claims.ok("address", check=True, parent_prefix=parent)
    assert (preview["id"], preview["changed"]) == (address["id"], True)


def test_very_many_claims_are_found_among_all_records_and_not_by_their_hashes(claims, monkeypatch):
    monkeypatch.setattr(records, "_MANY", 11)
    args = {"parent_prefix": claims.parent(), "claims": [{"name": f"c{number}"} for number in range(12)]}
    made = claims.ok("address", **args)["claims"]
    with Proxy(claims.netbox) as proxy:
        again = claims.ok("address", netbox_url=proxy.url, **args)["claims"]
    assert len({claim["ip"] for claim in made}) == 12
    assert again == [claim | {"changed": False} for claim in made]
    assert not any(f"cf_{HASH}__regex" in request.query for request in proxy.requests)
