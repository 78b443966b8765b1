"""Very long lists of claims."""

from tests.benchmarks.report import Figure
from tests.support import site

COUNT = 10_000


def _figures(title, costs):
    for run, cost in costs.items():
        yield Figure(f"{title}, {run} ({cost.seconds:.1f} s, {cost.requests} requests)", cost.mebibytes, " MiB", 1024)


def ten_thousand(bench):
    lab, claims = bench.lab, [{"name": f"c{number}"} for number in range(COUNT)]
    site.add_parent(lab.netbox, parent := lab.network(18))
    task = {"berth.infra.netbox_ip_claim": {"namespace": "many", "parent_prefix": parent, "claims": claims}}
    first, rerun = bench.twice([task], COUNT)
    yield from _figures("10,000 NetBox addresses in one task", {"first run": first, "rerun": rerun})

    site.add_namespace(lab.management, "many")
    pool = {"name": "nodes", "namespace": "many", "addresses": [lab.network(18)], "prefix": 18}
    bench.playbook([{"berth.infra.ip_pool": pool}], 1)
    place = {"namespace": "many", "pool": "nodes"}
    first, rerun = bench.twice([{"berth.infra.ip_pool_claim": place | {"claims": claims}}], COUNT)
    more = bench.playbook([{"berth.infra.ip_pool_claim": place | {"name": "one-more"}}], 1)
    yield from _figures("10,000 pool claims in one task", {"first run": first, "rerun": rerun, "then one more": more})
