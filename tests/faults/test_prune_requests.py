"""Kill a prune after its writes, and break its reads, with and without a saved plan.

`make soak` takes every write and every read. `make test` takes a sample.
"""

from collections import Counter
from itertools import cycle

import pytest

from tests.support import site
from tests.support.kills import Kill, servers_fixture, short_pauses  # noqa: F401
from tests.support.pruning import CACHE, drop_all, removed, serve, unlisted
from tests.support.saved_plans import apply_plan, make_plan

pytestmark = pytest.mark.usefixtures("short_pauses")
SOAK = pytest.mark.soak
FAULTS = ("gateway-404", 403, "gateway-json", "cut")
MOST_RUNS = 60
READS_PER_SAMPLE = 12


class BrokenRead:
    """Breaks a path from its nth read on, or its retry would hide the fault. Without a path, it only counts."""

    def __init__(self, path=None, nth=0, fault=None):
        self.path, self.nth, self.fault = path, nth, fault
        self.reads, self.has_struck = Counter(), False

    def __call__(self, request):
        if request.is_write:
            return None
        self.reads[request.path] += 1
        if request.path != self.path or self.reads[request.path] < self.nth:
            return None
        self.has_struck = True
        return self.fault


@pytest.mark.parametrize(
    ("writes_per_run", "is_planned"),
    [(7, True), pytest.param(1, True, marks=SOAK), pytest.param(1, False, marks=SOAK)],
)
def test_a_prune_that_is_killed_again_and_again_releases_values_last_and_finishes(
    fleet, servers, writes_per_run, is_planned
):
    cache = CACHE | {"tls": {"enabled": writes_per_run == 1}}
    name = fleet.add("acme", tenant_memcached=cache, tenant_outputs={"api": "${netbox_addresses.api.ip}"})
    assert not serve(fleet, name)[name]["failed"]
    drop_all(fleet, name)
    arguments = {name: fleet.hosts[name] | {"tenant_prune": True}}, fleet.connection(**servers.via)
    plan = make_plan(*arguments)

    def prune():
        if is_planned:
            return apply_plan(plan, *arguments)[name]
        return serve(fleet, name, via=servers.via, tenant_prune=True)[name]

    kills = 0
    while kills < MOST_RUNS:
        servers.behind(kill := Kill(writes_per_run))
        result = prune()
        if kill.left:
            break
        kills += 1
        objects, records = fleet.objects(name), fleet.records(name)
        kinds = {path.split("/")[-2] for path in objects}
        assert result["reason"] not in ("PlanChanged", "InternalError"), result["msg"]
        assert result["failed"] or not (objects or records), (objects, records)
        assert len(records) == 3 or not objects, objects
        assert "inclusterippools" in kinds or not kinds & {"ipaddresses", "ipaddressclaims"}

    print(f"\n{kills} kills")
    assert 15 // writes_per_run <= kills < MOST_RUNS
    assert (result["status"], unlisted(result)) == ("ready", {}), result["msg"]
    assert fleet.objects(name) == {} and fleet.records(name) == {}
    assert fleet.lab.tenants["a"].get(f"/api/v1/namespaces/{name}/serviceaccounts/argocd-manager") is None


@pytest.mark.parametrize("fault", [None, *(pytest.param(fault, marks=SOAK) for fault in FAULTS)])
def test_no_broken_read_lets_a_value_in_use_go_or_passes_for_a_finished_prune(fleet, management, servers, fault):
    balanced, drawn = names = [f"{fleet.prefix}-{short}" for short in ("balanced", "drawn")]
    address = {"api": {"parent_prefix": fleet.parents["address"]}}
    prefix = {"nodes": {"parent_prefix": fleet.parents["prefix"], "prefix_length": 28}}
    fleet.hosts[balanced] = {"tenant_netbox_addresses": address, "tenant_pools": {}, "tenant_outputs": {"a": "b"}}
    fleet.hosts[drawn] = {"tenant_netbox_prefixes": prefix}
    first = serve(fleet, *names)
    site.add_load_balancer(management, balanced, "api", first[balanced]["netbox_addresses"]["api"]["ip"])
    fleet.hosts[balanced]["tenant_netbox_addresses"] = {}
    pool = {"addresses": [first[drawn]["netbox_prefixes"]["nodes"]["prefix"]]}
    fleet.hosts[drawn] = {"tenant_netbox_prefixes": {}, "tenant_pools": {"nodes": pool}}
    serve(fleet, drawn)
    before = [fleet.state(name) for name in names]

    def prune(hook):
        servers.behind(hook)
        return serve(fleet, *names, via=servers.via, tenant_prune=True)

    undisturbed = prune(counter := BrokenRead())
    assert [list(removed(result).values()) for result in undisturbed.values()] == [["InUse"], ["InUse"]]
    reads = [(path, nth) for path, count in counter.reads.items() for nth in range(1, count + 1)]
    trials = list(zip(reads if fault else reads[::READS_PER_SAMPLE], cycle([fault] if fault else FAULTS), strict=False))
    for (path, nth), how in trials:
        results = prune(broken := BrokenRead(path, nth, how))
        assert broken.has_struck and all(result["failed"] for result in results.values()), (path, nth, how, results)
        assert [fleet.state(name) for name in names] == before, (path, nth, how)
    print(f"\n{len(trials)} faults")
