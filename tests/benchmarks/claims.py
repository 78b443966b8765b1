"""Very long lists of claims."""

import tempfile
from pathlib import Path

from tests.benchmarks.report import RUNS, Figure, Gain
from tests.benchmarks.schedule import FIRST_RELEASE
from tests.support import site
from tests.upgrade.capture import export

COUNT = 10_000


def berth(bench):
    lab, claims = bench.lab, [{"name": f"c{number}"} for number in range(COUNT)]
    site.add_parent(lab.netbox, parent := lab.network(18))
    task = {"berth.infra.netbox_ip_claim": {"namespace": "many", "parent_prefix": parent, "claims": claims}}
    costs = {"10,000 NetBox addresses in one task": bench.twice([task], COUNT)}

    site.add_namespace(lab.management, "many")
    pool = {"name": "nodes", "namespace": "many", "addresses": [lab.network(18)], "prefix": 18}
    bench.playbook([{"berth.infra.ip_pool": pool}], 1)
    place = {"namespace": "many", "pool": "nodes"}
    task = {"berth.infra.ip_pool_claim": place | {"claims": claims}}
    costs["10,000 pool claims in one task"] = bench.twice([task], COUNT)
    costs["One more claim in that pool"] = (_one_more(bench, "one-more"),)
    return costs


def _one_more(bench, name, env=None):
    task = {"berth.infra.ip_pool_claim": {"namespace": "many", "pool": "nodes", "name": name}}
    return bench.playbook([task], 1, env=env)


def _beside_first_release(bench):
    """The medians of three turns."""
    with tempfile.TemporaryDirectory() as folder:
        first = export(FIRST_RELEASE, Path(folder))
        turns = [(_one_more(bench, f"then-{turn}", first), _one_more(bench, f"now-{turn}")) for turn in range(3)]
    then, now = (sorted(costs, key=lambda cost: cost.seconds)[1] for costs in zip(*turns, strict=True))
    return Gain("One more claim in that pool", then, now, 3)


def ten_thousand(bench):
    for title, costs in berth(bench).items():
        for run, cost in zip(RUNS, costs, strict=False):
            name = f"{title}, {run} ({cost.seconds:.1f} s, {cost.requests} requests)"
            yield Figure(name, cost.mebibytes, " MiB", 1024)
    yield _beside_first_release(bench)
