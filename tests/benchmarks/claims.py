"""Very long lists of claims."""

from tests.benchmarks.report import RUNS, Figure
from tests.support import site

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
    task = {"berth.infra.ip_pool_claim": place | {"name": "one-more"}}
    costs["One more claim in that pool"] = (bench.playbook([task], 1),)
    return costs


def ten_thousand(bench):
    for title, costs in berth(bench).items():
        for run, cost in zip(RUNS, costs, strict=False):
            name = f"{title}, {run} ({cost.seconds:.1f} s, {cost.requests} requests)"
            yield Figure(name, cost.mebibytes, " MiB", 1024)
