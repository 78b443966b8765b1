"""How soon a watching `reconcile` serves a new claim, among 200 that it has served."""

import statistics
import time

from tests.benchmarks.report import Figure
from tests.support import site
from tests.support.playbook import start_playbook

PRESENT, SAMPLES = 200, 20
IPAM = "ipam.cluster.x-k8s.io"


def _latency(cluster, collection, manifest, name, field):
    began = time.monotonic()
    cluster.post(collection, manifest | {"metadata": {"name": name}})
    while field not in cluster.get(f"{collection}/{name}").get("status", {}):
        if time.monotonic() - began > 120:
            raise TimeoutError(f"{collection}/{name} was not served")
        time.sleep(0.02)
    return time.monotonic() - began


def watch(bench):
    lab, cluster = bench.lab, bench.lab.management
    for namespace in ("watched", "netbox-operator-system"):
        site.add_namespace(cluster, namespace)
    site.add_parent(lab.netbox, parent := lab.network(22))
    pool = {"name": "nodes", "namespace": "watched", "addresses": [lab.network(22)], "prefix": 22}
    bench.playbook([{"berth.infra.ip_pool": pool}], 1)
    reference = {"apiGroup": IPAM, "kind": "InClusterIPPool", "name": "nodes"}
    kinds = {
        "pool": (f"{IPAM}/v1beta2", "IPAddressClaim", {"poolRef": reference}, "addressRef"),
        "NetBox": ("netbox.dev/v1", "IpAddressClaim", {"parentPrefix": parent}, "ipAddress"),
    }
    for title, (version, kind, spec, field) in kinds.items():
        collection = f"/apis/{version}/namespaces/watched/ipaddressclaims"
        manifest = {"apiVersion": version, "kind": kind, "spec": spec}
        for number in range(PRESENT):
            cluster.post(collection, manifest | {"metadata": {"name": f"old-{number}"}})
        bench.playbook("berth.infra.reconcile", PRESENT)
        samples = []
        with start_playbook(
            lab, "berth.infra.reconcile", extra_vars={"reconcile_duration": 600}, env=bench.environment
        ):
            for number in range(SAMPLES + 1):
                samples.append(_latency(cluster, collection, manifest, f"new-{number}", field) * 1000)
                time.sleep(0.5)
        del samples[0]  # It waited for the playbook to start.
        yield Figure(f"A new {title} claim, median of {SAMPLES}", statistics.median(samples), " ms", 1000)
        yield Figure(f"A new {title} claim, slowest", max(samples), " ms", 1000)
