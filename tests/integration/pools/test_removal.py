"""What stops the release of an address or the removal of a pool, and what must not."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube import balancers
from ansible_collections.berth.infra.plugins.module_utils._pools.api import CLAIMS, POOLS
from ansible_collections.berth.infra.plugins.module_utils._pools.definitions import RULES
from tests.support import eventually
from tests.support.pools import PAUSED, ips, named, offboard, ok
from tests.support.proxy import Proxy

CLAIM, ADDRESS, POOL = "IPAddressClaim", "IPAddress", "InClusterIPPool"


@pytest.fixture
def acme(yard, unique):
    """The marks of a tenant whose pool has given .2 to c0 and .3 to c1."""
    marks = {"part_of": "acme", "installation": unique}
    ok(yard.pool(**marks))
    ok(yard.claim(claims=named(2), **marks))
    return marks


def obstacles(yard, capability, marks, which="removal"):
    """The verdict on each of the tenant's items, by name."""
    context, mark = yard.context(installation=marks["installation"]), yard.cluster.mark()
    owned = [each for each in capability.owned(context) if each.tenant == marks["part_of"]]
    outcomes = capability.obstacles(context, [getattr(each, which) for each in owned])
    assert yard.writes(mark) == []
    return {each.name: outcome for each, outcome in zip(owned, outcomes, strict=True)}


def reasons(outcomes):
    return {name: outcome.reason for name, outcome in outcomes.items()}


def lists_services(request):
    return request.path.endswith("/services")


def restore_without_owners(yard):
    for name in yard.all(ADDRESS):
        yard.edit(ADDRESS, name, ownerReferences=None)
        yard.cluster.patch(yard.path(CLAIM, f"{name}/status"), {"status": None})


def test_all_in_a_pool_that_is_not_the_tenants_is_named(yard, acme):
    assert reasons(obstacles(yard, POOLS, acme)) == {"nodes": "Absent"}
    ok(yard.claim("neighbour", **acme | {"part_of": "globex"}))
    ok(yard.claim("namesake", **acme | {"installation": "other"}))
    yard.make_claim("machine")
    yard.serve(CLAIM)
    yard.make_claim("unserved")
    yard.make_claim("elsewhere", pool="other")
    for index in range(3):
        yard.make_address(f"reserved-{index}", f"10.30.0.10{index}")
    verdict = obstacles(yard, POOLS, acme)["nodes"]
    assert (verdict.status, verdict.reason) == ("failed", "PoolInUse")
    names = ["neighbour", "namesake", "machine", "unserved", "reserved-0", "reserved-1", "reserved-2"]
    assert [name for name in (*names, "c0", "c1", "elsewhere") if f"/{name} " in verdict.msg] == names
    assert "10.30.0.4, of tenant globex" in verdict.msg and "Release them first" in verdict.msg


def test_a_global_pool_is_searched_in_every_namespace(yard, unique):
    marks = {"part_of": "acme", "installation": unique}
    ok(yard.pool(yard.namespace, scope="cluster", **marks))
    with yard.neighbour() as other:
        ok(other.claim("far", pool=yard.namespace, pool_scope="cluster"))
        assert f"{other.namespace}/far" in obstacles(yard, POOLS, marks)[yard.namespace].msg


def test_force_overrides_a_service_and_no_pause(yard, acme):
    yard.make_balancer("api", "10.30.0.2")
    assert reasons(obstacles(yard, CLAIMS, acme)) == {"c0": "InUse", "c1": "Absent"}
    assert reasons(obstacles(yard, CLAIMS, acme, "forced")) == {"c0": "Absent", "c1": "Absent"}
    yard.edit(CLAIM, "c0", annotations={PAUSED: ""})
    both = obstacles(yard, CLAIMS, acme)["c0"]
    assert f"Service {yard.namespace}/api uses 10.30.0.2" in both.msg and PAUSED in both.msg
    yard.edit(POOL, "nodes", annotations={PAUSED: ""})
    assert reasons(obstacles(yard, CLAIMS, acme, "forced")) == {"c0": "ClaimPaused", "c1": "PoolPaused"}
    assert reasons(obstacles(yard, POOLS, acme)) == {"nodes": "PoolPaused"}


def test_an_address_that_a_service_uses_goes_only_by_force(yard, acme):
    ok(yard.pool("pods", prefixes=["fd00::/62"]))
    ok(yard.claim("block", pool="pods", **acme))
    yard.make_balancer("api", "10.30.0.2")
    yard.make_balancer("six", "fd00::5")
    yard.make_balancer("odd", "fe80::1%eth0")
    mark, used = yard.cluster.mark(), [{"name": "c0"}, {"name": "block"}]
    for check in (True, False):
        refused = yard.claim(claims=used, state="absent", check=check, **acme)
        assert [claim["reason"] for claim in refused["claims"]] == ["InUse"] * 2 and "force: true" in refused["msg"]
    assert yard.writes(mark) == []
    ok(yard.claim("c1", state="absent", **acme))
    ok(yard.claim(claims=used, state="absent", force=True, **acme))
    assert yard.held() == {}


def test_a_claim_that_is_deleted_or_forced_out_keeps_its_address_while_a_service_uses_it(yard, acme):
    services = [yard.make_balancer("a", "10.30.0.2"), yard.make_balancer("b", "10.30.0.3")]
    installation = acme["installation"]
    yard.delete(CLAIM, "c0")
    yard.force_out(CLAIM, "c1")
    assert yard.serve(CLAIM, installation=installation)["c0"].reason == "InUse"
    assert yard.serve(POOL, installation=installation)["nodes"].status == "ready"
    assert yard.claim("c1", state="absent", **acme)["reason"] == "InUse"
    assert yard.claim("new", **acme)["ip"] == "10.30.0.4"
    for service in services:
        yard.cluster.delete(service)
    assert yard.serve(CLAIM, installation=installation)["c0"].status == "absent"
    assert list(yard.held()) == ["new"]


@pytest.mark.parametrize("fault", [403, 400])
def test_services_are_read_only_for_a_release_and_a_failed_read_stops_only_that(yard, acme, fault):
    with Proxy(yard.cluster, lambda request: fault if lists_services(request) else None) as proxy:
        ok(yard.through(proxy).claim(claims=[*named(3), {"name": "gone", "state": "absent"}], **acme))
        assert not any(map(lists_services, proxy.requests))
        result = yard.through(proxy).claim(claims=[{"name": "c0", "state": "absent"}, {"name": "c3"}], **acme)
    assert [claim["status"] for claim in result["claims"]] == ["failed", "ready"]
    assert "deletionTimestamp" not in yard.get(CLAIM, "c0")["metadata"]


def test_an_account_that_may_not_list_services_releases_with_a_warning(yard, acme, unique):
    yard.kubeconfig = yard.cluster.account(unique, [rule for rule in RULES if rule != balancers.RULE])
    released = ok(yard.claim("c0", state="absent", **acme))
    assert released["status"] == "absent" and [balancers.UNREAD in each for each in released["warnings"]] == [True]


def test_objects_restored_without_owners_are_repaired(yard, acme):
    restore_without_owners(yard)
    yard.force_out(CLAIM, "c1")
    assert ok(yard.claim("new", **acme))["ip"] == "10.30.0.4"
    repaired = ok(yard.claim(claims=named(2), **acme))
    assert ips(repaired) == ["10.30.0.2", "10.30.0.3"] and "warnings" not in repaired
    assert [len(address["metadata"]["ownerReferences"]) for address in yard.all(ADDRESS).values()] == [2] * 3


def test_objects_restored_without_owners_are_offboarded_and_a_reservation_stays(yard, acme):
    ok(yard.claim("dealt-by-provider", **acme))
    yard.edit(ADDRESS, "dealt-by-provider", labels=None)
    restore_without_owners(yard)
    yard.force_out(CLAIM, "c1")
    assert yard.claim("c1", state="absent", **acme | {"part_of": "globex"})["changed"] is False
    assert reasons(obstacles(yard, POOLS, acme)) == {"nodes": "Absent"}
    yard.make_address("reserved", "10.30.0.99")
    assert offboard(yard.context(installation=acme["installation"])) == ["absent"] * 3 + ["failed"]
    assert yard.held() == {"reserved": "10.30.0.99"}
    yard.delete(ADDRESS, "reserved")
    assert offboard(yard.context(installation=acme["installation"])) == ["absent"]


def test_a_terminating_namespace_is_emptied_once_its_service_has_let_go(yard, acme):
    namespace = f"/api/v1/namespaces/{yard.namespace}"
    service = yard.make_balancer("api", "10.30.0.2", finalizers=["service.kubernetes.io/load-balancer-cleanup"])
    yard.cluster.delete(namespace)
    for path in (
        service,
        yard.path(POOL, "nodes"),
        *(yard.path(kind, f"c{n}") for kind in (CLAIM, ADDRESS) for n in "01"),
    ):
        yard.cluster.delete(path)  # As the namespace's controller does, some seconds later.
    assert offboard(yard.context(installation=acme["installation"])) == ["waiting", "absent", "waiting"]
    assert list(yard.held()) == ["c0"]
    yard.cluster.patch(service, {"metadata": {"finalizers": None}})
    eventually(lambda: yard.cluster.get(service) is None)
    assert offboard(yard.context(installation=acme["installation"])) == ["absent"] * 2
    assert yard.all(POOL) == yard.all(CLAIM) == yard.held() == {}
