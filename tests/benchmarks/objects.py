"""NetBox addresses and Ingresses: one a task and 500 in a task, beside the peers and a bare script."""

import hashlib
import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import urllib3

from tests.benchmarks.report import Comparison
from tests.support import site

TASKS, PEER_TASKS, LISTED = 50, 15, 500
ROUTE = {"service": {"name": "api"}, "ingress_class_name": "nginx"}


def _parent(bench):
    site.add_parent(bench.lab.netbox, parent := bench.lab.network(22))
    return parent


def _namespace(bench):
    site.add_namespace(bench.lab.management, name := f"bench-{secrets.token_hex(4)}")
    return name


def _peer_module(data, state):
    login = {"netbox_url": "{{ lookup('env', 'NETBOX_URL') }}", "netbox_token": "{{ lookup('env', 'NETBOX_TOKEN') }}"}
    return {"netbox.netbox.netbox_ip_address": login | {"data": data, "state": state}}


def _peer_keeping(parent, number):
    """The module's idempotent form. It keeps the record's fields, as Berth does, but is spared the allocation."""
    return _peer_module({"address": f"{ip_network(parent)[number + 1]}/32", "description": "bench"}, "present")


def _peer_looking_first(parent, number):
    """The module allocates on every call, so a playbook looks first. A rerun then compares nothing."""
    key = f"{parent}-{number}"
    found = (
        "query('netbox.netbox.nb_lookup', 'ip-addresses', api_endpoint=lookup('env', 'NETBOX_URL'), "
        f"token=lookup('env', 'NETBOX_TOKEN'), raw_data=true, api_filter='description={key}')"
    )
    return _peer_module({"prefix": parent, "description": key}, "new") | {"when": f"{found} | length == 0"}


def _bare_addresses(bench):
    netbox, parent, agent = bench.lab.netbox, _parent(bench), {"User-Agent": "bare script"}
    hashes = [hashlib.sha1(f"{parent}{number}".encode()).hexdigest() for number in range(LISTED)]
    records = [{"custom_fields": {"netboxOperatorRestorationHash": digest}} for digest in hashes]

    def work():
        [found] = netbox.send("GET", "ipam/prefixes/", None, agent, prefix=parent, fields="id")["results"]
        for start in range(0, LISTED, 100):
            netbox.send("POST", f"ipam/prefixes/{found['id']}/available-ips/", records[start : start + 100], agent)

    return bench.counted(work, LISTED)


def berth_addresses(bench):
    """A first run and a rerun, for one address a task and for all in one task."""

    def task(**options):
        return {"berth.infra.netbox_ip_claim": {"namespace": "bench", **options}}

    def names(count):
        return [f"a-{secrets.token_hex(6)}" for _ in range(count)]

    for_tasks, for_list = _parent(bench), _parent(bench)
    single = bench.twice([task(name=name, parent_prefix=for_tasks) for name in names(TASKS)], TASKS)
    listed = bench.twice([task(claims=[{"name": name} for name in names(LISTED)], parent_prefix=for_list)], LISTED)
    return {"One NetBox address a task": single, f"{LISTED} NetBox addresses in one task": listed}


def addresses(bench):
    def peer(make):
        parent = _parent(bench)
        return bench.twice([make(parent, number) for number in range(PEER_TASKS)], PEER_TASKS)

    peers = {"the module": peer(_peer_keeping), "a look-up first": peer(_peer_looking_first)}
    single, listed = berth_addresses(bench).values()
    floor = _bare_addresses(bench)
    for form, costs in peers.items():
        yield Comparison(f"One NetBox address a task, {TASKS} tasks, against {form}", costs, single, (3, 5))
        yield Comparison(f"{LISTED} NetBox addresses in one task, against {form}", costs, listed, (30, 200), floor)
    idle = bench.playbook([{"debug": {"msg": ""}}] * TASKS, TASKS)
    yield f"For scale, a task that does nothing: {idle.each * 1000:.1f} ms"


def _manifest(namespace, number):
    backend = {"service": {"name": "api", "port": {"number": 6443}}}
    paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": f"i{number}", "namespace": namespace},
        "spec": {"rules": [{"host": f"i{number}.example.test", "http": {"paths": paths}}]},
    }


def _bare_ingresses(bench):
    cluster, namespace = bench.lab.management, _namespace(bench)
    headers = {"Authorization": f"Bearer {cluster.token}", "Content-Type": "application/json"}
    pool = urllib3.PoolManager(maxsize=16, ca_certs=str(cluster.ca_file), headers=headers)

    def create(number):
        url = f"{cluster.server}/apis/networking.k8s.io/v1/namespaces/{namespace}/ingresses"
        return pool.request("POST", url, body=json.dumps(_manifest(namespace, number))).status

    def work():
        with ThreadPoolExecutor(16) as threads:
            assert set(threads.map(create, range(LISTED))) == {201}

    return bench.counted(work, LISTED)


def berth_ingresses(bench):
    def item(number):
        return {"name": f"i{number}", "hostname": f"i{number}.example.test:443"}

    def task(namespace, **options):
        return {"berth.infra.control_plane_ingress": {"namespace": namespace, **ROUTE, **options}}

    a, b = _namespace(bench), _namespace(bench)
    single = bench.twice([task(a, **item(number)) for number in range(TASKS)], TASKS)
    listed = bench.twice([task(b, ingresses=[item(number) for number in range(LISTED)])], LISTED)
    return {"One Ingress a task": single, f"{LISTED} Ingresses in one task": listed}


def ingresses(bench):
    def peer_task(definition):
        return {"kubernetes.core.k8s": {"definition": definition}}

    a, b = _namespace(bench), _namespace(bench)
    single, listed = berth_ingresses(bench).values()
    peer = bench.twice([peer_task(_manifest(a, number)) for number in range(PEER_TASKS)], PEER_TASKS)
    yield Comparison(f"One Ingress a task, {TASKS} tasks", peer, single, (10, 10))
    peer = bench.twice([peer_task([_manifest(b, number) for number in range(LISTED)])], LISTED)
    yield Comparison(f"{LISTED} Ingresses in one task", peer, listed, (2, 5), _bare_ingresses(bench))
