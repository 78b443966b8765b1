"""The reads of a run that changes nothing, sent again by a bare script."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from unittest.mock import patch

import jinja2
import urllib3

from tests.support.fleet import serve

AT_ONCE = 16  # Berth's default concurrency.


@dataclass(frozen=True)
class Read:
    origin: str
    target: str
    headers: dict

    @property
    def is_list(self):
        return "limit=" in self.target


@dataclass(frozen=True)
class Floor:
    seconds: float
    requests: int
    megabytes: float


def reads_of(lab, inventory):
    """What Berth asks for these tenants, seen in this process."""
    shared, reads = inventory["tenants"]["vars"], []
    template = jinja2.Template(json.dumps(shared))
    hosts = {
        name: json.loads(template.render(shared | own, inventory_hostname=name))
        for name, own in inventory["tenants"]["hosts"].items()
    }
    send = urllib3.HTTPConnectionPool.urlopen

    def noting(pool, method, url, body=None, headers=None, **options):
        reads.append(Read(f"{pool.scheme}://{pool.host}:{pool.port}", url, dict(headers)))
        return send(pool, method, url, body, headers, **options)

    connection = {"kubeconfig": lab.management.config(), "netbox_url": lab.netbox.url, "netbox_token": lab.netbox.token}
    with patch.object(urllib3.HTTPConnectionPool, "urlopen", noting):
        results = serve(hosts, connection, check=True)
    assert not any(result["changed"] or result["failed"] for result in results.values())
    return reads


def replay(lab, reads):
    """Lists go one after the other, as pages must. Each tenant's cluster gets a connection of its own."""
    shared = urllib3.PoolManager(maxsize=AT_ONCE, ca_certs=str(lab.management.ca_file))
    central = (lab.management.server, lab.netbox.url)

    def get(manager, read):
        data = manager.request("GET", read.origin + read.target, headers=read.headers).data
        if data.startswith(b"{"):
            json.loads(data)
        return len(data)

    def visit(reads):
        with urllib3.PoolManager(ca_certs=str(lab.tenants["a"].ca_file)) as manager:
            return sum(get(manager, read) for read in reads)

    singles = [read for read in reads if read.origin in central and not read.is_list]
    of_tenants = sorted((read for read in reads if read.origin not in central), key=lambda read: read.origin)
    visits = [list(group) for _, group in groupby(of_tenants, key=lambda read: read.origin)]
    began = time.monotonic()
    size = sum(get(shared, read) for read in reads if read.origin in central and read.is_list)
    with ThreadPoolExecutor(AT_ONCE) as threads:
        size += sum(threads.map(lambda read: get(shared, read), singles)) + sum(threads.map(visit, visits))
    return Floor(time.monotonic() - began, len(reads), size / 1e6)
