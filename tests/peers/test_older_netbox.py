"""The manual's table of NetBox releases, on the release that BERTH_PEER_NETBOX has made the lab run."""

import os

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.modules import address_info
from tests.lab.netbox_release import PEER
from tests.support.fleet import serve
from tests.support.netbox import HASH, PATHS, claims_fixture  # noqa: F401
from tests.support.netbox_runs import extent, overlap
from tests.support.proxy import Proxy

pytestmark = pytest.mark.skipif(not os.environ.get(PEER), reason=f"{PEER} does not name an older NetBox")


def host(parent, number):
    return parent.replace(".0/24", f".{number}")


@pytest.fixture
def lock(management, namespace):
    return {"namespace": namespace, "kubeconfig": management.config()}


@pytest.fixture
def tenant(fleet):
    """With a picked address and a picked prefix."""
    prefixes = {"pods": {"parent_prefix": fleet.parents["prefix"], "prefix_length": 28}}
    return fleet.add_small("a", tenant_netbox_prefixes=prefixes)


@pytest.mark.parametrize(("mask", "length"), [(None, 32), ("host", 32), ("parent", 24)])
def test_a_picked_address_has_the_mask_that_check_mode_predicts(claims, mask, length):
    args = {"parent_prefix": claims.parent(), "mask": mask}
    predicted, first, again = (claims.ok("address", check=check, **args) for check in (True, False, False))
    assert predicted["address"] == first["address"] == f"{host(args['parent_prefix'], 1)}/{length}"
    assert claims.get("address", first)["address"] == again["address"] == first["address"] and not again["changed"]


def test_the_next_run_corrects_the_mask_that_a_killed_one_has_left(claims):
    parent = claims.parent()
    with Proxy(claims.netbox) as proxy:
        proxy.before = lambda request: 401 if any(write.status for write in proxy.writes) else None
        claims.refused("address", "Unauthorized", parent_prefix=parent, netbox_url=proxy.url)
    assert claims.ok("address", parent_prefix=parent)["address"] == f"{host(parent, 1)}/32"
    assert len(claims.records("address", parent)) == 1


def test_addresses_from_a_range_get_its_mask_so_that_netbox_counts_them(claims):
    parent = claims.parent()
    start, end = host(parent, 10), host(parent, 11)
    claims.netbox.post(PATHS["range"], {"start_address": f"{start}/24", "end_address": f"{end}/24"})
    args = {"parent_range": f"{start}-{end}"}
    claims.refused("address", "NetBoxTooOld", mask="host", **args)
    assert claims.ok("address", check=True, **args)["address"] == f"{start}/24"
    assert [claims.ok("address", name=name, **args)["address"] for name in "ab"] == [f"{start}/24", f"{end}/24"]
    claims.refused("address", "Exhausted", name="c", **args)
    claims.refused("address", "NetBoxTooOld", mask="host", **args)


def test_info_and_whois_find_a_claim(claims):
    parent = claims.parent()
    claims.netbox.post(PATHS["address"], {"address": f"{host(parent, 9)}/24"})
    claimed = claims.ok("address", parent_prefix=parent)
    everywhere = claims.ok("info", namespace=None)
    assert claimed["address"] in str(claims.ok("info")) and claimed["address"] in str(everywhere)
    found = address_info.MODULE.execute(claims.connection | {"address": claimed["ip"]}, Mode())
    assert f"{claims.namespace}/a" in str(found)


def test_a_tenant_is_onboarded_audited_discovered_and_offboarded(fleet, tenant):
    assert [fleet.serve(tenant)["changed"] for _ in range(2)] == [True, False]
    assert len(fleet.records(tenant)) == 2
    del fleet.hosts[tenant]["tenant_netbox_prefixes"]["pods"]
    assert "1 unlisted" in fleet.run("audit", rc=2, audit_report_dir=fleet.folder).output
    fleet.run("discover", discover_out=fleet.folder / "found.yml", discover_namespaces=tenant)
    assert fleet.parents["prefix"] in (fleet.folder / "found.yml").read_text()
    assert fleet.remove(tenant, listed=False)["status"] == "absent" and not fleet.records(tenant)


def needs_if_match(claims, parent):
    """Each deed's kind and options."""
    claims.netbox.post(PATHS["address"], {"address": f"{host(parent, 9)}/24"})
    claims.ok("address", name="old", parent_prefix=parent)
    return [
        ("range", {"name": "range"}),
        ("address", {"name": "given", "address": host(parent, 30)}),
        ("address", {"name": "reserving", "reserve_first": 40}),
        ("address", {"name": "adopting", "address": host(parent, 9), "adopt": True}),
        ("address", {"name": "new", "previous_name": "old"}),
        ("address", {"name": "planned", "planned": {"planned": {"address": f"{host(parent, 50)}/32"}}}),
    ]


def test_what_needs_if_match_is_refused_before_any_write_and_in_check_mode(claims):
    parent = claims.parent()
    deeds = needs_if_match(claims, parent)
    deeds.append(("address", {"name": "old", "installation": "west", "adopt": True}))
    deeds.append(("address", {"name": "old", "state": "absent", "release_after": "1d"}))
    with Proxy(claims.netbox) as proxy:
        for kind, options in deeds:
            for check in (True, False):
                args = options | {"parent_prefix": parent, "netbox_url": proxy.url, "check": check}
                assert "NetBox 4.6" in claims.refused(kind, "NetBoxTooOld", **args)
    assert proxy.writes == []


def test_with_a_lock_it_is_served_and_settles(claims, lock):
    parent, taken = claims.parent(), []
    for kind, options in needs_if_match(claims, parent):
        first, again = (claims.ok(kind, parent_prefix=parent, lock=lock, **options) for _ in range(2))
        assert (first["changed"], again["changed"]) == (True, False), options
        taken.append(extent(kind, first))
    taken.append(extent("address", claims.ok("address", name="picked", parent_prefix=parent)))
    assert not any(overlap(one, other) for index, one in enumerate(taken) for other in taken[:index])
    assert all(record["custom_fields"][HASH] for record in claims.records("address", parent))


def test_pool_records_are_refused_before_the_pool_is_made(fleet):
    pools = {"nodes": {"addresses": [fleet.parents["range"]], "gateway": "first", "record_in_netbox": True}}
    name = f"{fleet.prefix}-pool"
    fleet.hosts[name] = {"tenant_pools": pools}
    with Proxy(fleet.lab.netbox) as proxy:
        result = fleet.serve(name, via={"netbox_url": proxy.url})
    assert result["reason"] == "NetBoxTooOld" and proxy.writes == []
    assert not any("inclusterippools" in path for path in fleet.objects(name))


def test_a_tenants_rename_is_refused_before_any_write(fleet, tenant):
    fleet.serve(tenant)
    before = fleet.state(tenant)
    renamed = {f"{tenant}-new": fleet.hosts[tenant] | {"tenant_previous_name": tenant}}
    [result] = serve(renamed, fleet.connection()).values()
    assert result["reason"] == "NetBoxTooOld" and fleet.state(tenant) == before
