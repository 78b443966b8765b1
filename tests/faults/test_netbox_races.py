"""Races arranged request by request. Each fails if one protection is taken out."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network
from itertools import combinations

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.netbox import client
from tests.support.netbox import HASH, KINDS, PATHS, claims_fixture  # noqa: F401
from tests.support.netbox_runs import extent, interrupted, overlap
from tests.support.proxy import Proxy


def is_method(method):
    return lambda request: request.method == method


def add_twin(claims, result, parent, offset):
    """What a run leaves that was killed after losing a race."""
    stored = claims.get("address", result)
    body = {name: stored[name] for name in ("description", "comments")} | {
        "address": f"{ip_network(parent)[offset]}/32"
    }
    return claims.netbox.post(PATHS["address"], body | {"custom_fields": {HASH: stored["custom_fields"][HASH]}})


@pytest.mark.parametrize("kind", KINDS)
def test_the_slower_of_two_runs_reports_the_quicker_ones_value(claims, kind):
    parent = claims.parent()
    with interrupted(claims, is_method("POST"), lambda: claims.ok(kind, parent_prefix=parent)) as (url, quicker):
        slower = claims.ok(kind, parent_prefix=parent, netbox_url=url)
    assert [record["id"] for record in claims.records(kind, parent)] == [slower["id"]] == [quicker[0]["id"]]


def test_a_row_deleted_between_pages_does_not_hide_the_winner(claims, monkeypatch):
    parent = claims.parent()
    other, winner = claims.ok("address", parent_prefix=parent, claims=[{"name": "b"}, {"name": "a"}])["claims"]
    add_twin(claims, winner, parent, 9)
    monkeypatch.setattr(client, "PAGE", 1)
    seen = []

    def second_page(request):
        seen.append(request)
        return len(seen) == 2

    with interrupted(claims, second_page, lambda: claims.netbox.delete(f"{PATHS['address']}{other['id']}/")) as (
        url,
        _,
    ):
        served = claims.ok("address", parent_prefix=parent, claims=[{"name": "b"}, {"name": "a"}], netbox_url=url)
    assert served["claims"][1]["id"] == winner["id"]


def test_a_release_that_stops_half_way_does_not_promote_a_loser(claims):
    parent = claims.parent()
    winner = claims.ok("address", parent_prefix=parent)
    add_twin(claims, winner, parent, 9)
    with Proxy(claims.netbox) as proxy:
        proxy.fail(2, 401, when=is_method("DELETE"))
        claims.refused("address", "Unauthorized", state="absent", netbox_url=proxy.url)
    assert claims.ok("address", parent_prefix=parent)["id"] == winner["id"]


@pytest.mark.netbox_from((4, 6), "adopting needs If-Match")
def test_a_stalled_release_does_not_delete_what_another_installation_has_adopted(claims):
    parent = claims.parent()
    first = claims.ok("address", parent_prefix=parent)

    def adopt():
        return claims.ok("address", parent_prefix=parent, installation="west", adopt=True)

    with interrupted(claims, is_method("DELETE"), adopt) as (url, _):
        claims.ok("address", state="absent", netbox_url=url)
    assert "installation=west" in claims.get("address", first)["comments"]


def test_of_two_claims_adopting_one_address_only_one_gets_it(claims):
    parent = claims.parent()
    args = {"parent_prefix": parent, "address": str(ip_network(parent)[5]), "adopt": True}
    claims.netbox.post(PATHS["address"], {"address": f"{args['address']}/24"})
    with interrupted(claims, is_method("PATCH"), lambda: claims.ok("address", name="b", **args)) as (url, _):
        claims.refused("address", "ValueTaken", netbox_url=url, **args)


@pytest.mark.parametrize("kind", ["address", "prefix"])
def test_a_value_that_is_asked_for_is_not_shared_where_netbox_allows_duplicates(claims, kind):
    parent = claims.parent(vrf=claims.named("ipam/vrfs/", enforce_unique=False)["id"])
    asking = {"address": str(ip_network(parent)[1])} if kind == "address" else {"prefix": parent.replace("/24", "/29")}
    with interrupted(claims, is_method("POST"), lambda: claims.ok(kind, name="b", parent_prefix=parent)) as (
        url,
        rival,
    ):
        claims.refused(kind, "ValueTaken", parent_prefix=parent, netbox_url=url, **asking)
    assert [record["id"] for record in claims.records(kind, parent)] == [rival[0]["id"]]


def test_a_range_moves_on_when_an_address_lands_in_its_place(claims):
    parent = claims.parent()
    with interrupted(claims, is_method("POST"), lambda: claims.ok("address", parent_prefix=parent)) as (url, address):
        run = claims.ok("range", parent_prefix=parent, netbox_url=url)
    assert not overlap(extent("range", run), extent("address", address[0]))
    assert len(claims.records("range", parent)) == 1


def test_a_range_left_unconfirmed_is_never_reported_and_is_checked_by_the_next_run(claims):
    parent, landed = claims.parent(), []

    def before(request):
        """An address lands in the range's place, and the run ends right after creating the range."""
        if landed:
            return 401
        if request.is_write:
            landed.append(claims.ok("address", parent_prefix=parent))
        return None

    with Proxy(claims.netbox, before=before) as proxy:
        claims.refused("range", "Unauthorized", parent_prefix=parent, netbox_url=proxy.url)
    assert [record["status"]["value"] for record in claims.records("range", parent)] == ["reserved"]
    assert claims.ok("info", kinds=["range"])["claims"] == []
    predicted = claims.ok("range", check=True, parent_prefix=parent)
    run = claims.ok("range", parent_prefix=parent)
    assert extent("range", predicted) == extent("range", run)
    assert not overlap(extent("range", run), extent("address", landed[0]))
    assert [record["id"] for record in claims.records("range", parent)] == [run["id"]]


def race_a_slow_list(claims, kind, count, head_start):
    """Everything that was reported, and whether both first writes were accepted while the list was under way."""
    parent, posted, accepted = claims.parent(), threading.Event(), []
    items = [{"name": f"n{head_start}-{number}"} for number in range(count)]

    def before(request):
        if request.is_write:
            posted.set()

    def after(request):
        if request.method == "POST" and isinstance(request.body, list):
            accepted.append((len(request.body), request.status))

    with Proxy(claims.netbox, before=before, after=after) as slow, ThreadPoolExecutor(1) as pool:
        started = []

        def start_list(request):
            if request.is_write and not started:
                started.append(pool.submit(claims.ok, kind, parent_prefix=parent, claims=items, netbox_url=slow.url))
                assert posted.wait(300)
                time.sleep(head_start)

        with Proxy(claims.netbox, before=start_list, after=after) as quick:
            run = claims.ok("range", name=f"r{head_start}", parent_prefix=parent, netbox_url=quick.url)
        others = [extent(kind, entry) for entry in started[0].result()["claims"]]
    return [extent("range", run), *others], accepted[:2] == [(1, 201), (count, 201)]


@pytest.mark.parametrize(("kind", "count"), [("address", 100), ("range", 20)])
def test_a_range_never_overlaps_a_slow_list_that_netbox_has_not_committed(claims, kind, count):
    """The range must arrive after NetBox has checked the list's first entries, which takes longer on a busy machine."""
    for head_start in (0.1, 0.4, 1.2):
        reported, collided = race_a_slow_list(claims, kind, count, head_start)
        assert not any(overlap(*pair) for pair in combinations(reported, 2))
        if collided:
            break


def test_a_confirmation_that_netbox_refuses_over_a_late_rival_is_tried_again(claims):
    parent = claims.parent(vrf=(vrf := claims.named("ipam/vrfs/", enforce_unique=False))["id"])
    address, rivals = f"{ip_network(parent)[1]}/32", []

    def before(request):
        """NetBox lets a rival in, refuses our PATCH over it, and the rival backs out."""
        if request.method == "PATCH" and not rivals:
            rivals.append(claims.netbox.post(PATHS["address"], {"address": address, "vrf": vrf["id"]}))
            claims.netbox.patch(f"ipam/vrfs/{vrf['id']}/", {"enforce_unique": True})

    def after(request):
        if request.method == "PATCH" and request.status == 400:
            claims.netbox.delete(f"{PATHS['address']}{rivals[0]['id']}/")

    with Proxy(claims.netbox, before=before, after=after) as proxy:
        assert claims.ok("address", parent_prefix=parent, address=address, netbox_url=proxy.url)["address"] == address
        assert [request.status for request in proxy.writes if request.method == "PATCH"] == [400, 200]


def test_a_write_that_lands_after_its_timeout_makes_no_second_record(claims):
    parent, late = claims.parent(), []
    with Proxy(claims.netbox) as proxy:
        proxy.fail(1, "cut", when=is_method("POST"))

        def deliver_late(request):
            """The cut request reaches NetBox just before its retry does."""
            if request.method == "POST" and isinstance(request.body, list) and not request.fault and not late:
                late.append(claims.netbox.post(request.path.removeprefix("/api/"), request.body))

        proxy.before = deliver_late
        result = claims.ok("address", parent_prefix=parent, netbox_url=proxy.url)
    assert [record["address"] for record in claims.records("address", parent)] == [result["address"]]
    assert result["id"] == late[0][0]["id"]
