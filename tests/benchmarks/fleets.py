"""The whole job, for as many tenants as asked, beside the peer playbook."""

import secrets
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.report import Comparison, Figure
from tests.support import site
from tests.support.discovery import hosts_in

PEER_TENANTS = 10
SECTIONS = {
    "tenant_netbox_addresses": {"api": {"parent_prefix": "{{ api_parent }}"}},
    "tenant_netbox_prefixes": {"pods": {"parent_prefix": "{{ pod_parent }}", "prefix_length": 28}},
    "tenant_pools": {"nodes": {"addresses": ["{{ node_cidr }}"], "prefix": 28, "gateway": "{{ node_gateway }}"}},
    "tenant_pool_claims": {f"node-{number}": {"pool": "nodes"} for number in range(3)},
    "tenant_argocd": {
        "kubeconfig_secret": {"name": "{{ inventory_hostname }}-kubeconfig"},
        "argocd_namespace": "{{ argocd_namespace }}",
        "system_namespace": "{{ inventory_hostname }}",
        "namespaces": ["{{ inventory_hostname }}"],
    },
    "tenant_memcached": {"tls": {"enabled": True}, "instances": {"sessions": {"replicas": 3}}},
    "tenant_ingress": {
        "hostname": "{{ inventory_hostname }}.k8s.example.test:443",
        "service": {"name": "{{ inventory_hostname }}"},
        "ingress_class_name": "nginx",
        "passthrough": "nginx",
    },
}
PEER_VARIABLES = {
    "ansible_connection": "local",
    "tenant_namespace": "{{ inventory_hostname }}",
    "pod_prefix_length": 28,
    "node_count": 3,
    "api_hostname": "{{ inventory_hostname }}.k8s.example.test",
    "caches": {"sessions": {"replicas": 3}},
}


@contextmanager
def inventory_of(bench, count, variables, silent=()):
    """Tenants as Cluster API leaves them. One API server stands for all their clusters, behind a port for each."""
    lab, tenant, run = bench.lab, bench.lab.tenants["a"], secrets.token_hex(3)
    shared = {"api_parent": lab.network(21), "pod_parent": lab.network(17), "argocd_namespace": f"argocd-{run}"}
    site.add_parent(lab.netbox, shared["api_parent"])
    site.add_parent(lab.netbox, shared["pod_parent"])
    site.add_namespace(lab.management, shared["argocd_namespace"])
    hosts = {}
    for number in range(count):
        network = f"10.{100 + number // 256}.{number % 256}"
        hosts[f"t{run}-{number}"] = {"node_cidr": f"{network}.0/28", "node_gateway": f"{network}.1"}

    def prepare(name, server):
        site.add_namespace(tenant, name)
        site.add_namespace(lab.management, name)
        lab.management.apply(site.kubeconfig_secret(name, name, tenant.config(server=server)))

    with lab.doors(tenant, count - len(silent)) as doors:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(prepare, hosts, [*doors, *silent]))
        yield {"tenants": {"hosts": hosts, "vars": shared | variables}}


def inventory_without_clusters(bench, count, variables):
    site.add_parent(bench.lab.netbox, parent := bench.lab.network(18))
    hosts = {f"t{number}": {} for number in range(count)}
    return {"tenants": {"hosts": hosts, "vars": {"api_parent": parent} | variables}}


def berth(bench, count):
    with inventory_of(bench, count, SECTIONS) as inventory:
        return bench.twice("berth.infra.onboard", count, inventory)


def fleet(bench):
    ours = berth(bench, 100)
    with inventory_of(bench, PEER_TENANTS, PEER_VARIABLES) as inventory:
        peer = bench.twice(Path(__file__).with_name("peer-onboard.yml"), PEER_TENANTS, inventory)
    yield Comparison("The whole job, 100 tenants", peer, ours, (20, 60))


def thousand(bench):
    small = berth(bench, 100)
    with inventory_of(bench, 1000, SECTIONS) as inventory:
        large = bench.twice("berth.infra.onboard", 1000, inventory)
        verbose = bench.playbook("berth.infra.onboard", 1000, inventory, args=["-v"]).output
        discovered = _discover(bench, inventory)
    for run, few, many in zip(("first run", "rerun"), small, large, strict=True):
        times = f"{many.seconds:.1f} s against {few.seconds:.1f} s"
        yield Figure(f"1,000 tenants against 100, {run} ({times})", many.seconds / few.seconds, "x", 12)
        yield Figure(f"1,000 tenants, {run}, peak memory", many.mebibytes, " MiB", 1024)
    yield Figure("1,000 tenants, largest task result", max(map(len, verbose.splitlines())) / 1000, " kB", 700)
    times = f"{discovered.seconds:.1f} s against {large[1].seconds:.1f} s, {discovered.requests} requests"
    yield Figure(f"Discovering 1,000 tenants against a rerun ({times})", discovered.seconds / large[1].seconds, "x", 1)
    yield Figure("Discovering 1,000 tenants, peak memory", discovered.mebibytes, " MiB", 1024)


def _discover(bench, inventory):
    """The cost of finding these tenants, and any others that the lab has."""
    names = inventory["tenants"]["hosts"]
    with TemporaryDirectory() as folder:
        out = Path(folder, "found.yml")
        cost = bench.playbook("berth.infra.discover", len(names), extra_vars={"discover_out": out})
        found = hosts_in(out.read_text())
    if incomplete := [name for name in names if found.get(name, {}).keys() != SECTIONS.keys()]:
        sys.exit(f"discover missed sections of {len(incomplete)} tenants, such as {incomplete[0]}.")
    return cost


def unreachable(bench):
    """Ten clusters accept a connection and never answer."""
    timeout = 10
    variables = {"tenant_argocd": SECTIONS["tenant_argocd"], "tenant_connection": {"request_timeout": timeout}}
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(10)]
        silent = [f"https://127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]
        reruns = []
        for servers in ((), silent):
            with inventory_of(bench, 100, variables, servers) as inventory:
                reruns.append(bench.twice("berth.infra.onboard", 100, inventory)[1].seconds)
    yield Figure("Ten unreachable clusters among 100 add", (reruns[1] - reruns[0]) / timeout, " timeouts", 1.5)
