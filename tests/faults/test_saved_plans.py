"""A saved plan under kills and rivals: nothing unreviewed, no duplicate, and applying it again finishes the job.

`make soak` kills an apply after each of its requests. `make test` takes a sample of its writes.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.http.transport import Transport
from ansible_collections.berth.infra.plugins.module_utils._core.netbox.adapter import Adapter
from tests.support.fleet import serve
from tests.support.proxy import Proxy
from tests.support.saved_plans import apply_plan, is_gone, make_plan, planned, told, troubles

PARTS = 56  # An apply has up to 346 requests, and each part's last point must lie beyond that.
WRITE_PARTS = 8
TENANTS_PER_PART = 8


class Killed(BaseException):
    """Nothing of Berth's catches this, and every later request of the run raises it too."""


@contextmanager
def killed_after(last, *, counting_reads):
    """End the run once this request has reached its server, be that NetBox, the cluster or the tenant's own."""
    numbers, is_dead = count(1), threading.Event()

    def mortal(send, method_of):
        def wrapper(self, request, *args, **options):
            if is_dead.is_set():
                raise Killed
            try:
                return send(self, request, *args, **options)
            finally:
                if (counting_reads or method_of(request) != "GET") and next(numbers) == last:
                    is_dead.set()
                    raise Killed

        return wrapper

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Transport, "request", mortal(Transport.request, str))
        patch.setattr(Adapter, "send", mortal(Adapter.send, lambda prepared: prepared.method))
        try:
            yield is_dead
        except Killed:
            return


def kill_and_finish(fleet, points, *, counting_reads, **variables):
    """One plan, an apply for each tenant that is killed at its point, and one apply for all. Gives who was killed."""
    connection = fleet.connection()
    plan = make_plan(fleet.hosts, connection, **variables)
    assert plan["result"] == "changes"
    killed = []
    for name, point in zip(fleet.hosts, points, strict=True):
        with killed_after(point, counting_reads=counting_reads) as is_dead:
            apply_plan(plan, {name: fleet.hosts[name]}, connection, **variables)
        killed.append(is_dead.is_set())
    print("Killed:", dict(zip(points, killed, strict=True)))

    results = apply_plan(plan, fleet.hosts, connection, **variables)
    assert troubles(results) == {}, dict(zip(fleet.hosts, points, strict=True))
    for name, result in results.items():
        values = planned(plan, name)["values"]
        assert told(result, values) == values
    left = make_plan(fleet.hosts, connection, **variables)
    assert left["result"] == "unchanged", [tenant.get("writes") for tenant in left["tenants"]]
    return killed


def live_through_kills(fleet, points, *, counting_reads):
    """Onboard, change and offboard whole tenants, each under a plan."""
    for index in range(len(points)):
        name = fleet.add(f"k{index}", tenant_protected=True, tenant_outputs={"api": "${netbox_addresses.api.ip}"})
        fleet.hosts[name]["tenant_pools"]["nodes"]["record_in_netbox"] = True
    killed = [kill_and_finish(fleet, points, counting_reads=counting_reads)]
    assert all(len(fleet.records(name)) >= 3 for name in fleet.hosts)

    for host in fleet.hosts.values():
        host |= {"tenant_protected": False, "tenant_prune": True, "tenant_release_after": "1h"}
        host["tenant_netbox_addresses"] = {"web": host["tenant_netbox_addresses"]["api"]}
        host["tenant_netbox_prefixes"]["pods"] |= {"prefix_length": 29, "on_change": "replace"}
        host["tenant_outputs"] = {"api": "${netbox_addresses.web.ip}"}
        host["tenant_pool_claims"] = {"node-0": {"pool": "nodes"}, "node-2": {"pool": "nodes"}}
        host["tenant_argocd"] |= {"token_lifetime": 86400, "labels": {"tier": "gold"}}
        host["tenant_memcached"]["instances"] = {"tokens": {"replicas": 2}}
    killed.append(kill_and_finish(fleet, points, counting_reads=counting_reads))

    killed.append(kill_and_finish(fleet, points, counting_reads=counting_reads, tenant_state="absent"))
    assert fleet.objects(*fleet.hosts) == {}
    return killed


def test_a_plan_is_finished_after_a_kill(fleet):
    killed = live_through_kills(fleet, [7], counting_reads=False)
    assert killed == [[True]] * 3


@pytest.mark.soak
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("part", range(1, WRITE_PARTS + 1))
def test_a_plan_is_finished_after_a_kill_at_any_write(fleet, part):
    """A kill after a read leaves what the last write left, so this is the short form of the next test."""
    points = range(part, WRITE_PARTS * TENANTS_PER_PART + 1, WRITE_PARTS)
    for killed in live_through_kills(fleet, points, counting_reads=False):
        assert killed[0]
        assert not killed[-1], "An apply has more writes than the sweep has points."


@pytest.mark.soak
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("part", range(1, PARTS + 1))
def test_a_plan_is_finished_after_a_kill_at_any_request(fleet, part):
    points = range(part, PARTS * TENANTS_PER_PART + 1, PARTS)
    for killed in live_through_kills(fleet, points, counting_reads=True):
        assert killed[0]
        assert not killed[-1], "An apply has more requests than the sweep has points."


def addresses(fleet):
    return [row["address"] for row in fleet.lab.netbox.items("ipam/ip-addresses/", parent=fleet.parents["address"])]


def test_an_address_that_is_taken_between_the_comparison_and_the_write_is_not_replaced(fleet, netbox):
    robbed = fleet.add_small("a", tenant_outputs={"api": "${netbox_addresses.api.ip}"})
    spared = fleet.add_small("b")
    is_taken = threading.Event()

    def take_it(request):
        if request.is_write and not is_taken.is_set():
            is_taken.set()
            netbox.post("ipam/ip-addresses/", {"address": promised[robbed]})

    with Proxy(netbox, before=take_it) as proxy:
        connection = fleet.connection(netbox_url=proxy.url)
        plan = make_plan(fleet.hosts, connection)
        promised = {name: planned(plan, name)["values"]["netbox_addresses.api"]["address"] for name in fleet.hosts}
        results = apply_plan(plan, fleet.hosts, connection)

    assert (results[robbed]["reason"], results[robbed]["netbox_addresses"]["api"]["address"]) == ("PlanChanged", None)
    assert results[spared]["netbox_addresses"]["api"]["address"] == promised[spared]
    assert sorted(addresses(fleet)) == sorted(promised.values())
    assert fleet.records(robbed) == {}
    assert not [path for path in fleet.objects(robbed) if "configmaps" in path]


def test_an_object_that_is_edited_between_the_comparison_and_the_write_is_left_alone(fleet, management):
    name = fleet.add_small("a")
    fleet.serve(name)
    path = f"/apis/networking.k8s.io/v1/namespaces/{name}/ingresses/{name}"
    fleet.hosts[name]["tenant_ingress"] |= {"ingress_class_name": "nginx"}

    def edit_it(request):
        if request.is_write and request.path == path:
            management.patch(path, {"spec": {"ingressClassName": "theirs"}})

    with Proxy(management, before=edit_it) as proxy:
        plan = make_plan(fleet.hosts, fleet.connection())
        result = apply_plan(plan, fleet.hosts, fleet.connection(kubeconfig=proxy.kubeconfig))[name]

    assert [write.status for write in proxy.writes] == [409]
    assert result["reason"] == "PlanChanged" and "spec.ingressClassName" in result["msg"]
    assert management.get(path)["spec"]["ingressClassName"] == "theirs"


def test_two_plans_at_once_give_no_address_twice_and_none_that_was_not_reviewed(fleet, management):
    connection, shared = fleet.connection(), f"{fleet.prefix}-shared"
    pool = {
        shared: {"tenant_pools": {shared: {"addresses": [fleet.lab.network(28)], "prefix": 28, "scope": "cluster"}}}
    }
    assert troubles(serve(pool, connection)) == {}
    claims = {"tenant_pool_claims": {"node": {"pool": shared, "pool_scope": "cluster"}}, "tenant_ingress": None}
    teams = [[fleet.add_small(f"{team}{index}", **claims) for index in range(3)] for team in "ab"]
    inventories = [{name: fleet.hosts[name] for name in team} for team in teams]
    plans = [make_plan(hosts, connection) for hosts in inventories]
    assert plans[0]["tenants"][0]["values"]["netbox_addresses.api"]["ip"] in str(plans[1])

    with ThreadPoolExecutor(3) as threads:
        outcomes = list(threads.map(apply_plan, [*plans, plans[0]], [*inventories, inventories[0]], [connection] * 3))

    holders = {}
    for plan, results in zip([*plans, plans[0]], outcomes, strict=True):
        for name, result in results.items():
            assert result["reason"] in ("Ready", "PlanChanged"), result["msg"]
            values = planned(plan, name)["values"]
            for path, got in told(result, values).items():
                assert got["address"] in (None, values[path]["address"])
                assert got["address"] is None or holders.setdefault(got["address"], name) == name
    assert len(holders) >= 3
    stored = addresses(fleet)
    assert len(stored) == len(set(stored)) and set(stored) <= set(holders)
    serve(fleet.hosts, connection, tenant_state="absent")
    serve(pool, connection, tenant_state="absent")
    assert is_gone(fleet, shared)
