"""Break each request to NetBox and to the cluster in the life of a recorded pool, and stall runs between the two.

`make soak` breaks every request in turn. `make test` kills each run before its first write to NetBox.
"""

import threading
import time
from contextlib import ExitStack
from itertools import cycle

import pytest

from tests.support.pool_records import ready, tenant_fixture  # noqa: F401
from tests.support.pools import ok
from tests.support.proxy import Proxy

SWEEPS = {"kill": ("die",), "lost reply": ("lose",), "bad answer": (500, 403, "gateway-404", "gateway-json")}
FIRST_TO_NETBOX = "the first write to NetBox"


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    sleep = time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: sleep(seconds / 20))


class Saboteur:
    """Stands before both servers, and counts their requests as one sequence."""

    def __init__(self, tenant, stack):
        self._lock, self.requests = threading.Lock(), []
        self.arm(None, None)
        cluster = stack.enter_context(Proxy(tenant.yard.cluster, self._before))
        netbox = stack.enter_context(Proxy(tenant.netbox, self._before))
        self.via = {"kubeconfig": cluster.kubeconfig, "netbox_url": netbox.url}

    def arm(self, nth, fault):
        """The fault "die" refuses all from there on, as a kill would. A broken read stays broken for its retries."""
        self.requests, self.nth, self.fault, self.struck = [], nth, fault, None

    def _before(self, request):
        with self._lock:
            self.requests.append(request)
            writes_to_netbox = request.is_write and request.path.startswith("/api/ipam/")
            is_due = writes_to_netbox if self.nth == FIRST_TO_NETBOX else len(self.requests) - 1 == self.nth
            if is_due and self.struck is None:
                self.struck = request
            if self.struck is None:
                return None
            if self.fault == "die":
                return 401
            is_retry = (request.method, request.path, request.query) == ("GET", self.struck.path, self.struck.query)
            return self.fault if request is self.struck or (is_retry and not self.struck.is_write) else None


def life(tenant):
    """Each step's name, what happens before it, its run, and the records that it must leave."""

    def machine_comes():
        tenant.yard.make_claim("machine")

    def machine_goes():
        tenant.yard.delete("IPAddressClaim", "machine")

    def nothing():
        pass

    one, two = {1: "gateway", 2: "a"}, {1: "gateway", 2: "a", 3: "machine"}
    return [
        ("onboard", nothing, lambda via: tenant.onboard("a", via), one),
        ("give", machine_comes, tenant.reconcile, two),
        ("restore", tenant.lose, lambda via: tenant.onboard("ba", via), two | {4: "b"}),
        ("return", machine_comes, tenant.reconcile, two | {4: "b"}),
        ("release", machine_goes, tenant.reconcile, one | {4: "b"}),
        ("offboard", nothing, lambda via: tenant.offboard("ba", via), {}),
    ]


def live(tenant, saboteur, points, fault):
    """One life, in which each step named in `points` meets the fault there and is run again. Counts the faults."""
    before, struck = {}, 0
    for name, prepare, run, expected in life(tenant):
        prepare()
        if name in points:
            saboteur.arm(points[name], fault)
            result = run(saboteur.via)
            struck += saboteur.struck is not None
            where = (name, fault, saboteur.struck and (saboteur.struck.method, saboteur.struck.path))
            judge(tenant, result, before, expected, where)
        clean = run(None)
        assert not clean.get("failed"), (name, points, fault, clean["msg"])
        assert tenant.records == expected, (name, points, fault)
        assert tenant.given.items() == expected.items() - {(1, "gateway")}, (name, points, fault)
        before = expected
    return struck


def judge(tenant, result, before, expected, where):
    records, given = tenant.records, tenant.given
    assert "bug in Berth" not in str(result), (where, result)
    assert given.items() <= before.items() | expected.items(), where  # Rules 1 and 3
    needed = before.items() & (expected.items() | given.items())
    assert needed <= records.items(), where  # Rule 4
    for name, claim in result.get("pool_claims", {}).items():  # Rule 6
        assert claim["ip"] is None or (claim["ip"], name) in {(tenant.ip(n), c) for n, c in records.items()}, where
    if result.get("status") in ("ready", "absent") and not result.get("warnings"):
        assert records == expected, where


def undisturbed(tenant, saboteur):
    """The requests of each step."""
    requests = {}
    for name, prepare, run, expected in life(tenant):
        prepare()
        saboteur.arm(None, None)
        ok(run(saboteur.via))
        assert tenant.records == expected
        requests[name] = saboteur.requests
    return requests


@pytest.fixture
def saboteur(tenant):
    with ExitStack() as stack:
        yield Saboteur(tenant, stack)


def test_a_run_that_is_killed_between_the_two_systems_is_finished_by_the_next(tenant, saboteur):
    steps = ("onboard", "give", "restore", "release", "offboard")
    assert live(tenant, saboteur, dict.fromkeys(steps, FIRST_TO_NETBOX), "die") == len(steps)


@pytest.mark.soak
@pytest.mark.parametrize("faults", SWEEPS.values(), ids=SWEEPS)
def test_the_rules_hold_after_a_fault_at_any_request(tenant, saboteur, faults):
    """A kill before a read leaves what one before the next write does, and a read has no reply to lose."""
    breaks_reads = faults == SWEEPS["bad answer"]
    points = {
        name: [index for index, request in enumerate(requests) if request.is_write or breaks_reads]
        for name, requests in undisturbed(tenant, saboteur).items()
    }
    struck = 0
    for turn, fault in zip(range(max(map(len, points.values()))), cycle(faults), strict=False):
        struck += live(tenant, saboteur, {name: own[turn] for name, own in points.items() if turn < len(own)}, fault)
    planned = sum(map(len, points.values()))
    print(f"\n{planned} requests, {struck} faults")
    assert struck == planned


def stalling(tenant, method, meanwhile):
    """A way to NetBox on which something happens just before the first such request arrives."""
    waiting = [meanwhile]

    def before(request):
        if request.method == method and waiting:
            waiting.pop()()

    return Proxy(tenant.netbox, before)


def test_a_stalled_release_spares_the_record_of_an_address_that_was_given_again(tenant):
    ok(tenant.pool_task(gateway=None))
    ok(tenant.claim_task("a"))

    def give_again():
        ok(tenant.pool_task(gateway=None))
        ok(tenant.claim_task("a"))

    with stalling(tenant, "DELETE", give_again) as proxy:
        tenant.claim_task("a", state="absent", netbox_url=proxy.url)
    assert proxy.writes[0].status == 412
    assert tenant.records == tenant.given == {1: "a"}


@pytest.mark.soak
def test_a_stalled_run_leaves_no_record_of_an_address_that_was_released_meanwhile(tenant):
    ok(tenant.pool_task(gateway=None))
    with stalling(tenant, "POST", lambda: ok(tenant.claim_task("a", state="absent"))) as proxy:
        tenant.claim_task("a", netbox_url=proxy.url)
    assert [request.method for request in proxy.writes] == ["POST", "DELETE"]
    assert tenant.records == tenant.given == {}


@pytest.mark.soak
def test_two_runs_that_record_one_address_leave_one_record(tenant):
    with stalling(tenant, "POST", lambda: ready(tenant.onboard())) as proxy:
        ready(tenant.onboard(via={"netbox_url": proxy.url}))
    assert proxy.writes[0].status == 400
    assert tenant.records == {1: "gateway", 2: "a", 3: "b"}
