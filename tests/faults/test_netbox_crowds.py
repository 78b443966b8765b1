"""Many processes at once, some of them killed or stopped."""

import os
import random
import signal
import threading
import time

import pytest

from ansible_collections.berth.infra.plugins.module_utils._netbox.allocate import locks
from tests.support.netbox import KINDS, KINDS_BY_RELEASE, claims_fixture  # noqa: F401
from tests.support.netbox_runs import FORK, History, finish, kill_at_request, start
from tests.support.playbook import run_playbook
from tests.support.proxy import Proxy


@pytest.fixture
def history(claims, tmp_path):
    return History(claims, tmp_path / "history")


@pytest.fixture
def parents(claims):
    """Addresses and ranges share a parent, so they compete."""
    shared = claims.parent()
    return {"address": shared, "range": shared, "prefix": claims.parent()}


def at_once(history, parents, runs):
    gate = FORK.Barrier(len(runs))

    def work(kind, names):
        gate.wait(300)
        history.claim(kind, names, parent_prefix=parents[kind])

    finish([start(work, *run) for run in runs])


@pytest.mark.parametrize("kind", KINDS)
def test_16_processes_with_one_name_are_all_told_one_value(history, parents, kind):
    at_once(history, parents, [(kind, ["same"])] * 16)
    assert history.events("failure") == [] and len(history.events("report")) == 16
    history.check_against_netbox(parents)


@pytest.mark.parametrize("kinds", [("address", "range"), ("prefix",)], ids="+".join)
def test_16_processes_with_different_names_get_different_values(history, parents, kinds):
    at_once(history, parents, [(kinds[number % len(kinds)], [f"n{number}"]) for number in range(16)])
    assert history.events("failure") == [] and len(history.check()) == 16
    history.check_against_netbox(parents)


def test_a_crowd_on_a_tiny_parent_is_not_told_that_it_is_full(claims, history):
    parents = {"address": claims.parent(30)}
    at_once(history, parents, [("address", [name]) for name in "aaaaaaab"])
    assert history.events("failure") == [] and len(history.check()) == 2
    history.check_against_netbox(parents)


def test_20_forks_of_a_playbook_get_20_addresses_and_then_share_one(lab, claims):
    parent = claims.parent()
    args = claims.args("address", parent_prefix=parent)
    told = "hostvars.values() | map(attribute='{}.ip') | unique | length == {}"
    tasks = [
        {"berth.infra.netbox_ip_claim": args | {"name": "{{ inventory_hostname }}"}, "register": "own"},
        {"berth.infra.netbox_ip_claim": args, "register": "same"},
        {"ansible.builtin.assert": {"that": [told.format("own", 20), told.format("same", 1)]}, "run_once": True},
    ]
    hosts = {"all": {"hosts": {f"host{number}": {} for number in range(20)}}}
    run = run_playbook(lab, tasks, inventory=hosts, args=["--forks", 20, "-vvv"])
    assert run.rc == 0, run.output[-4000:]
    assert len(claims.records("address", parent)) == 21 and args["netbox_token"] not in run.output


@pytest.mark.parametrize("kind", KINDS_BY_RELEASE)
def test_runs_killed_at_random_points_leave_nothing_that_the_next_does_not_finish(claims, history, parents, kind):
    chance, kills, args = random.Random(kind), 0, {"parent_prefix": parents[kind]}
    names = [f"n{number}" for number in range(4)]
    for name in names:

        def claim(url, name=name):
            history.claim(kind, [name, "shared"], netbox_url=url, **args)

        kills += kill_at_request(
            claims, claim, chance.randint(4, 13 if kind == "range" else 5), chance.uniform(0, 0.05)
        )
    assert not history.claim(kind, [*names, "shared"], **args).get("failed")
    history.check_against_netbox({kind: parents[kind]})

    def release(url):
        history.release(kind, names, netbox_url=url, **args)

    kills += kill_at_request(claims, release, chance.randint(3, 5), chance.uniform(0, 0.05))
    assert not history.release(kind, names, **args).get("failed") and kills
    history.check_against_netbox({kind: parents[kind]})


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_stopped_past_its_lease_harms_nobody(claims, history, parents, management, namespace, monkeypatch, kind):
    monkeypatch.setattr(locks, "SECONDS", 2)
    args = {"parent_prefix": parents[kind], "lock": {"namespace": namespace, "kubeconfig": management.config()}}
    writing, resumed = threading.Event(), threading.Event()

    def stall(request):
        if request.is_write:
            writing.set()
            resumed.wait(300)

    with Proxy(claims.netbox, before=stall) as proxy:
        stopped = start(lambda: history.claim(kind, ["a", "both"], netbox_url=proxy.url, **args))
        try:
            assert writing.wait(300)
            os.kill(stopped.pid, signal.SIGSTOP)
            assert not history.claim(kind, ["b", "both"], **args).get("failed")
        finally:
            resumed.set()
            os.kill(stopped.pid, signal.SIGCONT)
        finish([stopped])
    assert history.events("failure") == [] and len(history.check()) == 3
    history.check_against_netbox({kind: parents[kind]})


@pytest.mark.soak
def test_a_long_history_of_kills_stalls_and_releases_holds_no_duplicate(claims, history):
    """Names belong to a period. Later periods release them, so that small parents are used again and again."""
    seconds, period, began = float(os.environ.get("BERTH_SOAK_SECONDS", "300")), 10, time.monotonic()
    shared = claims.parent(26)
    parents = {"address": shared, "range": shared, "prefix": claims.parent(25)}

    def names(*periods):
        return [f"p{number}-{letter}" for number in periods for letter in "abc"]

    def work():
        chance = random.Random()
        while True:
            kind, now = chance.choice(KINDS), int((time.monotonic() - began) / period)
            if chance.random() < 0.25:
                history.release(kind, names(now - 2, now - 3, now - 4), parent_prefix=parents[kind])
            else:
                chosen = chance.sample([*names(now), "kept-a", "kept-b"], chance.randint(1, 3))
                history.claim(kind, chosen, parent_prefix=parents[kind])

    workers, kills = [start(work) for _ in range(6)], 0
    try:
        while time.monotonic() - began < seconds:
            written, patience = history.path.stat().st_size, time.monotonic() + 15
            while history.path.stat().st_size == written and time.monotonic() < patience:
                time.sleep(0.2)  # On a busy machine, runs would otherwise be killed before any of them reports.
            time.sleep(random.uniform(0, 2))
            index, action = random.randrange(len(workers)), random.choice(["kill", "stop", "resume", "resume"])
            assert workers[index].is_alive(), "a run crashed"
            os.kill(workers[index].pid, {"kill": signal.SIGKILL, "stop": signal.SIGSTOP}.get(action, signal.SIGCONT))
            if action == "kill":
                workers[index].join()
                workers[index], kills = start(work), kills + 1
    finally:
        for worker in workers:
            worker.kill()
    time.sleep(5)  # For the requests that NetBox is still serving.
    for kind, parent in parents.items():
        assert not history.release(kind, names(*range(int(seconds / period) + 2)), parent_prefix=parent).get("failed")
    for kind, parent in parents.items():
        assert not history.claim(kind, ["kept-a", "kept-b"], parent_prefix=parent).get("failed")
    history.check_against_netbox(parents)
    failures = [failure["reason"] for failure in history.events("failure")]
    print(f"\n{len(history.events('report'))} reports, {kills} kills, {len(failures)} failures {set(failures) or ''}")
    assert set(failures) <= {"Exhausted"} and len(history.events("report")) > kills
