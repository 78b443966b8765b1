"""Break every request of an offboarding in turn, reads included.

`make soak` gives each request every fault. `make test` takes a sample: each write and every fourth read gets one.
"""

import re
import threading
import time
from collections import Counter
from contextlib import ExitStack
from itertools import cycle

import pytest

from tests.support.fleet import serve
from tests.support.obstacles import Obstacles, management_fixture  # noqa: F401
from tests.support.proxy import Proxy

FAULTS = ("cut", "gateway-404", 403, "gateway-json", 500, "gateway-page", "lose")
SWEEPS = [pytest.param(None, id="sample"), *(pytest.param(fault, marks=pytest.mark.soak) for fault in FAULTS)]
READS_PER_SAMPLE = 4


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    sleep = time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: sleep(seconds / 20))


# It is looked up only while its address outlives it, as when an earlier test's namespace is being deleted.
ANOTHERS_CLAIM = re.compile(r"/namespaces/(?!TENANT/)[^/]+/ipaddressclaims/")


class Saboteur:
    """Stands before both servers. Requests are known by what they ask, as some are sent side by side."""

    def __init__(self, fleet, stack):
        self.fleet, self._lock = fleet, threading.Lock()
        cluster = stack.enter_context(Proxy(fleet.management, before=self._before))
        netbox = stack.enter_context(Proxy(fleet.lab.netbox, before=self._before))
        self.via = {"kubeconfig": cluster.kubeconfig, "netbox_url": netbox.url}

    def offboard(self, tenant, target=None, fault=None):
        """The tenant's result. A broken read stays broken, or its retry would hide the fault."""
        self.tenant, self.target, self.fault = tenant, target, fault
        self.requests, self.struck, self._counts = [], False, Counter()
        result = self.fleet.remove(tenant, via=self.via)
        assert "bug in Berth" not in str(result), (target, fault, result)
        return result

    @property
    def writes(self):
        return [kind for kind, _ in self.requests if is_write(kind)]

    def _before(self, request):
        path = re.sub(r"/\d+/$|/cluster-[^/]*$", "/ID", request.path.replace(self.tenant, "TENANT"))
        if request.method == "GET" and ANOTHERS_CLAIM.search(path):
            return None
        kind = (request.method, path, tuple(sorted(request.query)), tuple(request.query.get("labelSelector", ())))
        with self._lock:
            self._counts[kind] += 1
            self.requests.append((kind, number := self._counts[kind]))
        if self.target is None or kind != self.target[0]:
            return None
        if number == self.target[1] or (number > self.target[1] and request.method == "GET"):
            self.struck = True
            return self.fault
        return None


def is_write(kind):
    return kind[0] != "GET" and not kind[1].endswith("reviews")


def trials(requests, fault):
    """Each request with this fault or, without one, a sample with the faults in rotation."""
    if fault:  # For a read, a lost reply is a cut.
        return [(request, fault) for request in requests if fault != "lose" or is_write(request[0])]
    sample = [
        request for index, request in enumerate(requests) if is_write(request[0]) or index % READS_PER_SAMPLE == 0
    ]
    return list(zip(sample, cycle(FAULTS), strict=False))


@pytest.fixture
def saboteur(fleet):
    with ExitStack() as stack:
        yield Saboteur(fleet, stack)


def onboard(fleet, shorts):
    """Whole tenants, made in one batch. Memcached has no TLS, whose keys would take most of the time."""
    names = [fleet.add(short, tenant_memcached={"instances": {"sessions": {}}}) for short in shorts]
    results = serve({name: fleet.hosts[name] for name in names}, fleet.connection())
    assert not any(result["failed"] for result in results.values()), results
    return names


def supply(fleet, stack):
    for batch in range(1000):
        fleet.doors += stack.enter_context(fleet.lab.doors(fleet.lab.tenants["a"], 10))
        yield from onboard(fleet, [f"{batch:03}-{number}" for number in range(10)])


def finish(fleet, names):
    results = serve({name: fleet.hosts[name] for name in names}, fleet.connection(), tenant_state="absent")
    for name in names:
        assert results[name]["status"] == "absent", results[name]
        assert fleet.lab.tenants["a"].get(f"/api/v1/namespaces/{name}/serviceaccounts/argocd-manager") is None
    assert fleet.objects(*names) == {} and not any(map(fleet.records, names))
    names.clear()


@pytest.mark.parametrize("sweep", SWEEPS)
def test_after_any_fault_no_value_in_use_is_released_and_one_clean_run_finishes(fleet, saboteur, sweep):
    with ExitStack() as stack:
        tenants = supply(fleet, stack)
        assert saboteur.offboard(next(tenants))["status"] == "absent"
        requests, unfinished, struck, tenant = saboteur.requests, [], 0, next(tenants)
        planned = trials(requests, sweep)
        for target, fault in planned:
            result = saboteur.offboard(tenant, target, fault)
            struck += saboteur.struck
            if not saboteur.writes:
                assert result["failed"] and not result["changed"], (target, fault, result)
                continue  # The tenant is as it was, and serves for the next fault.
            objects, records = fleet.objects(tenant), fleet.records(tenant)
            assert len(records) == 3 or not objects, (target, fault, objects)
            assert result["status"] != "absent" or not (objects or records), (target, fault, objects, records)
            kinds = {path.split("/")[-2] for path in objects}
            assert "inclusterippools" in kinds or not kinds & {"ipaddresses", "ipaddressclaims"}, (target, fault)
            unfinished.append(tenant)
            if len(unfinished) == 10:
                finish(fleet, unfinished)
            tenant = next(tenants)
        finish(fleet, [*unfinished, tenant])
    print(f"\n{len(requests)} requests, {struck} faults")
    assert struck == len(planned) and len(requests) > 60


@pytest.mark.parametrize("sweep", SWEEPS[:-1])  # It sends no write whose reply could be lost.
def test_no_fault_hides_an_obstacle(fleet, saboteur, sweep):
    [tenant] = onboard(fleet, ["busy"])
    obstacles = Obstacles(fleet, fleet.serve(tenant))
    names = [*obstacles.forceable, *obstacles.firm]
    undisturbed = saboteur.offboard(tenant)["msg"]
    assert all(name in undisturbed for name in names)
    planned = trials(saboteur.requests, sweep)
    for target, fault in planned:
        result = saboteur.offboard(tenant, target, fault)
        assert saboteur.struck and saboteur.writes == [], (target, fault)
        reports_fault = bool(set(result["msg"].splitlines()) - set(undisturbed.splitlines()))
        assert reports_fault or all(name in result["msg"] for name in names), (target, fault, result["msg"])
    print(f"\n{len(planned)} faults")


@pytest.mark.parametrize("sweep", SWEEPS)
def test_no_fault_lets_a_namespace_go_with_something_foreign_in_it(fleet, management, saboteur, sweep):
    tenant = fleet.add_small("acme", tenant_netbox_addresses={})
    fleet.serve(tenant)
    management.post(f"/api/v1/namespaces/{tenant}/configmaps", {"metadata": {"name": "precious"}})
    fleet.remove(tenant)
    saboteur.offboard(tenant)
    # The other requests of this run are those of the tests above, and lists of kinds that have no such object.
    paths = ("/apis", "/api/v1", "/api/v1/namespaces", "/api/v1/namespaces/TENANT/configmaps")
    requests = [request for request in saboteur.requests if request[0][1] in paths]
    for target, fault in zip(requests, cycle([sweep] if sweep else FAULTS), strict=False):
        saboteur.offboard(tenant, target, fault)
        assert saboteur.struck and saboteur.writes == [], (target, fault)
    assert len(requests) >= len(paths)

    management.delete(f"/api/v1/namespaces/{tenant}/configmaps/precious")
    deletion = (("DELETE", "/api/v1/namespaces/TENANT", (), ()), 1)
    result = saboteur.offboard(tenant, deletion, sweep or "gateway-404")
    assert saboteur.struck and (result["failed"] or is_going(management, tenant))
    assert fleet.remove(tenant)["status"] == "absent" and is_going(management, tenant)


def is_going(cluster, name):
    namespace = cluster.get(f"/api/v1/namespaces/{name}")
    return namespace is None or "deletionTimestamp" in namespace["metadata"]
