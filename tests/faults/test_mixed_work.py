"""Onboard, offboard, reconcile and audit one fleet at once, with kills and stalls. The whole history is judged."""

import base64
import os
import random
import signal
import time

import pytest

from tests.support import site
from tests.support.fleet import IPAM, serve
from tests.support.mixed import IN_FLIGHT, Journal, Judge, Work
from tests.support.netbox_runs import start
from tests.support.obstacles import CLUSTER, add, management_fixture  # noqa: F401

VERBS = ("onboard", "onboard", "offboard", "offboard", "reconcile", "audit")
LONGEST_STALL = 20  # Longer than any Lease of Berth's.


def prepare(fleet, lab, tmp_path):
    tenants = [fleet.add(short, tenant_memcached={}) for short in "abcdefgh"]
    protected, running, balanced = guarded = tenants[:3]
    fleet.hosts[protected]["tenant_protected"] = True
    fleet.hosts[tenants[3]]["tenant_release_after"] = "5s"
    for name in (protected, running, *tenants[3:6]):
        fleet.hosts[name]["tenant_pools"]["nodes"]["record_in_netbox"] = True
    bomb, odd = hostile = [f"{fleet.prefix}-{short}" for short in ("bomb", "odd")]
    fleet.hosts[bomb] = {"tenant_argocd": {"kubeconfig_secret": {"name": "config"}, "argocd_namespace": fleet.argocd}}
    fleet.hosts[odd] = {"tenant_pools": {"nodes": {"addresses": [[[[]]]]}}}
    aliases = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    site.add_namespace(fleet.management, bomb)
    secret = {"metadata": {"name": "config"}, "data": {"value": base64.b64encode(aliases.encode()).decode()}}
    fleet.management.post(f"/api/v1/namespaces/{bomb}/secrets", secret)

    wrong_cluster = {"kubeconfig": lab.tenants["b"].config()}
    work = Work(fleet, Journal(tmp_path / "journal"), guarded, tenants[3:], hostile, wrong_cluster)
    results = work.onboard()
    add(fleet.management, CLUSTER, running, running)
    site.add_load_balancer(fleet.management, balanced, "api", results[balanced]["netbox_addresses"]["api"]["ip"])
    return work


def storm(work, rng, seconds, pause):
    """Returns the number of stalls."""
    processes = [start(work.loop, verb, rng.random()) for verb in VERBS]
    stalled, stalls, end = {}, 0, time.monotonic() + seconds

    def kill(index):
        assert processes[index].exitcode is None, f"the {VERBS[index]} process ended by itself"
        processes[index].kill()
        processes[index].join()
        work.journal.write("killed", victim=processes[index].pid)

    try:
        while time.monotonic() < end:
            time.sleep(rng.uniform(0, 2 * pause))
            for index in [index for index, until in stalled.items() if until < time.monotonic()]:
                os.kill(processes[index].pid, signal.SIGCONT)
                del stalled[index]
            index = rng.randrange(len(VERBS))
            if rng.random() < 0.3:
                os.kill(processes[index].pid, signal.SIGSTOP)
                stalled[index] = time.monotonic() + rng.uniform(0, min(LONGEST_STALL, seconds / 4))
                stalls += 1
            else:
                kill(index)
                stalled.pop(index, None)
                processes[index] = start(work.loop, VERBS[index], rng.random())
        for index in range(len(VERBS)):
            kill(index)
    finally:
        for process in processes:
            process.kill()
    return stalls


def heal(work):
    """Rule 2: one clean run of each kind finishes or removes whatever the killed ones left."""
    fleet, tenants = work.fleet, [*work.guarded, *work.passing]
    time.sleep(IN_FLIGHT)
    work.reconcile()
    results = work.onboard()
    for name in tenants:
        assert results[name]["status"] == "ready", results[name]
        assert len(fleet.records(name)) == 3
        addresses = fleet.management.items(f"{IPAM}/v1beta2/namespaces/{name}/ipaddresses")
        assert len({address["spec"]["address"] for address in addresses}) == 2 + len(work.machines(name))
        given = {address["spec"]["address"]: address["metadata"]["name"] for address in addresses}
        assert not work.is_recorded(name) or work.pool_records(name) == given
    passing = {name: fleet.hosts[name] | {"tenant_release_after": "none"} for name in work.passing}
    results = serve(passing, fleet.connection(), tenant_state="absent")
    assert {result["status"] for result in results.values()} == {"absent"}
    assert fleet.objects(*passing) == {} and not any(map(fleet.records, passing))
    assert not any(map(work.pool_records, passing))


def weather(fleet, lab, tmp_path, seed, seconds, pause):
    work = prepare(fleet, lab, tmp_path)
    stalls = storm(work, random.Random(seed), seconds, pause)
    heal(work)
    work.audit()
    return Judge(work).check() | {"stalls": stalls}


def test_the_six_rules_hold_through_a_short_storm(fleet, lab, tmp_path):
    figures = weather(fleet, lab, tmp_path, seed=1, seconds=12, pause=1)
    assert figures["killed"] >= len(VERBS) - 2 and figures["checks by rule"][3] > 0


@pytest.mark.soak
def test_the_six_rules_hold_through_a_long_storm(fleet, lab, tmp_path):
    seed = random.SystemRandom().randrange(10**6)
    print(f"\nMixed soak, seed {seed}")
    figures = weather(fleet, lab, tmp_path, seed, float(os.environ.get("BERTH_SOAK_SECONDS") or 300), pause=3)
    print(figures)
    assert set(figures["checks by rule"]) == {1, 3, 4, 5, 6}
