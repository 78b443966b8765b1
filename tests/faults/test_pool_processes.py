"""Many processes on one pool: at once, killed, and stopped past their Lease. The whole history is judged."""

import os
import random
import signal
import threading
import time

import pytest

from tests.support import eventually
from tests.support.pool_runs import History, Runs
from tests.support.pools import is_pending, named, ok, pool_account, posts_address, yard  # noqa: F401
from tests.support.proxy import Proxy


@pytest.fixture
def site(yard):  # noqa: F811
    ok(yard.pool())
    return yard


@pytest.fixture
def history(site):
    return History(site)


@pytest.fixture
def runs(tmp_path):
    with Runs(tmp_path) as made:
        yield made


@pytest.mark.parametrize(("processes", "each", "same"), [(16, 2, False), (16, 4, True), (4, 25, False)])
def test_processes_that_claim_at_once_get_one_answer_for_each_claim(site, history, runs, processes, each, same):
    rng = random.Random(1)
    lists = [rng.sample(named(each, "c" if same else f"p{number}-"), each) for number in range(processes)]
    told = runs.at_once(site, [{"claims": claims} for claims in lists])
    held = site.held()
    assert len(told) == processes * each and {item["reason"] for item in told} == {"Ready"}
    assert {(item["name"], item["ip"]) for item in told} == set(held.items())
    assert len(set(held.values())) == len(held) == (each if same else processes * each)
    assert site.info()[0]["counts"]["used"] == site.counts()["used"] == len(held)
    history.check(told)


def test_processes_that_race_for_the_last_addresses_leave_no_loser_behind(site, history, runs):
    ok(site.pool(addresses=["10.30.0.10-10.30.0.12"]))
    told = runs.at_once(site, named(8))
    assert sorted(item["reason"] for item in told) == ["PoolExhausted"] * 5 + ["Ready"] * 3
    assert site.held() == {item["name"]: item["ip"] for item in told if item["ip"]}
    assert site.all("IPAddressClaim").keys() == site.held().keys()
    history.check(told)


def test_of_processes_that_ask_for_one_address_exactly_one_gets_it(site, history, runs):
    told = runs.at_once(site, [claim | {"address": "10.30.0.9"} for claim in named(6)])
    assert sorted(item["reason"] for item in told) == ["AddressInUse"] * 5 + ["Ready"]
    assert list(site.held().values()) == ["10.30.0.9"] and len(site.all("IPAddressClaim")) == 1
    history.check(told)


def test_a_run_stopped_past_its_lease_holds_up_nobody_and_reports_no_duplicate(site, history, runs):
    stopped, resumed = threading.Event(), threading.Event()

    def lease():
        (found,) = site.cluster.items(f"/apis/coordination.k8s.io/v1/namespaces/{site.namespace}/leases")
        return found["spec"]

    def collide(rival, then=lambda: None):
        """Before a run's first address lands, a rival takes it, which sends the run to the Lease."""
        waiting = [lambda: ok(site.claim(rival)), then]

        def before(request):
            if waiting and posts_address(request):
                waiting.pop(0)()

        return before

    def stop():
        runs.signal(sleeper, signal.SIGSTOP)
        stopped.set()
        resumed.wait(300)

    with Proxy(site.cluster, collide("r1", stop)) as first, Proxy(site.cluster, collide("r2")) as second:
        sleeper = runs.start(site.through(first), [{"name": "sleeper"}])
        assert stopped.wait(120) and lease()["holderIdentity"]
        runs.wait([runs.start(site.through(second), [{"name": "other"}])])
        assert lease()["leaseTransitions"] == 1
        resumed.set()
        eventually(lambda: site.held().get("sleeper") == site.held()["r2"])
        runs.signal(sleeper, signal.SIGCONT)
        runs.wait([sleeper])
    assert {item["name"]: item["ip"] for item in runs.told} == {"other": "10.30.0.4", "sleeper": "10.30.0.5"}
    assert history.check(runs.told)["collisions"] == 3


def weather(site, history, runs, seed, enough):
    """Kill and stop workers until there has been ``enough``, then let one clean run heal what is left."""
    names, rng = [claim["name"] for claim in named(12)], random.Random(seed)

    def strikes():
        count = 0
        while not enough(count):
            time.sleep(rng.uniform(0.02, 0.4))
            count += 1
            if count % 5 == 0:
                history.catch_up()  # The server keeps only a short history.
            yield

    runs.storm(site, seed, names, strikes())
    healed = ok(site.claim(claims=named(12)))["claims"]
    assert site.held() == {item["name"]: item["ip"] for item in healed}
    assert len(set(site.held().values())) == site.counts()["used"] == 12
    assert not any(map(is_pending, site.all("IPAddress").values()))
    ok(site.claim(claims=named(12), state="absent"))
    assert site.held() == site.all("IPAddressClaim") == {}
    assert {item["reason"] for item in runs.told} <= {"Ready", "Absent", "Contended"}
    return history.check([*runs.told, *healed]) | {"processes": runs.started}


def test_runs_killed_at_random_points_leave_nothing_that_the_next_run_does_not_finish(site, history, runs):
    figures = weather(site, history, runs, 7, lambda strikes: strikes >= 30 and len(runs.told) >= 30)
    assert figures["processes"] > 10


@pytest.mark.soak
def test_the_guarantees_hold_through_a_long_storm(site, history, runs):
    end = time.monotonic() + float(os.environ.get("BERTH_SOAK_SECONDS") or 300)
    seed = random.SystemRandom().randrange(10**6)
    print(f"\nPool soak, seed {seed}")
    figures = weather(site, history, runs, seed, lambda _: time.monotonic() > end)
    print(figures)
    assert figures["reports"] > 12
