"""Claims in processes of their own, and the judge of all that they reported."""

import json
import multiprocessing
import signal
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from ipaddress import ip_interface, ip_network
from itertools import combinations

from tests.support.netbox import HASH
from tests.support.proxy import Proxy

FORK = multiprocessing.get_context("fork")


def start(work, *args):
    process = FORK.Process(target=work, args=args, daemon=True)
    process.start()
    return process


def finish(processes, timeout=540):
    try:
        for process in processes:
            process.join(timeout)
        assert [process.exitcode for process in processes] == [0] * len(processes)
    finally:
        for process in processes:
            process.kill()


@contextmanager
def interrupted(claims, when, rival):
    """A NetBox URL where `rival` runs just before the first request that `when` accepts."""
    results = []

    def before(request):
        if when(request) and not results:
            results.append(None)
            results[0] = rival()

    with Proxy(claims.netbox, before=before) as proxy:
        yield proxy.url, results
    assert results, "the rival never ran"


def kill_at_request(claims, work, nth, delay):
    """SIGKILL a run some time after its nth request was sent, which NetBox then still serves."""
    reached = threading.Event()
    with Proxy(claims.netbox) as proxy:
        proxy.before = lambda request: reached.set() if len(proxy.requests) >= nth else None
        process = start(work, proxy.url)
        while process.is_alive() and not reached.wait(0.05):
            pass
        time.sleep(delay)
        process.kill()
        process.join()
        while any(request.status is None for request in proxy.requests):
            time.sleep(0.05)
    return process.exitcode == -signal.SIGKILL


def extent(kind, entry):
    """The first and last address of a result or a record, as integers."""
    if kind == "prefix":
        network = ip_network(entry["prefix"])
        return int(network[0]), int(network[-1])
    names = ("address", "address") if kind == "address" else ("start_address", "end_address")
    return tuple(int(ip_interface(entry[name])) for name in names)


def overlap(one, other):
    return one[0] <= other[1] and other[0] <= one[1]


class History:
    """A file that every process appends to. A line is written at once, so a kill never tears one."""

    def __init__(self, claims, path):
        self.claims, self.path = claims, path
        path.touch()

    def _append(self, **event):
        with self.path.open("ab", buffering=0) as log:
            log.write(json.dumps(event | {"time": time.monotonic()}).encode() + b"\n")

    def claim(self, kind, names, **args):
        result = self.claims.run(kind, claims=[{"name": name} for name in names], **args)
        for entry in result["claims"]:
            if entry["status"] == "ready":
                self._append(event="report", claim=f"{kind} {entry['name']}", extent=extent(kind, entry))
            else:
                self._append(event="failure", claim=f"{kind} {entry['name']}", reason=entry["reason"], msg=entry["msg"])
        return result

    def release(self, kind, names, **args):
        for name in names:
            self._append(event="release", claim=f"{kind} {name}")
        return self.claims.run(kind, claims=[{"name": name} for name in names], state="absent", **args)

    def events(self, event):
        return [entry for entry in map(json.loads, self.path.read_text().splitlines()) if entry["event"] == event]

    def check(self):
        """Each claim kept one value until its release began, and no two held an address at once. Gives those held."""
        ends = defaultdict(lambda: float("inf"))
        for release in self.events("release"):
            ends[release["claim"]] = min(ends[release["claim"]], release["time"])
        holds = {}
        for report in sorted(self.events("report"), key=lambda report: report["time"]):
            if report["time"] < ends[report["claim"]]:
                first = holds.setdefault(report["claim"], report)
                assert first["extent"] == report["extent"], f"a claim moved: {first} then {report}"
        for one, other in combinations(holds.values(), 2):
            together = max(one["time"], other["time"]) < min(ends[one["claim"]], ends[other["claim"]])
            assert not (together and overlap(one["extent"], other["extent"])), f"a duplicate: {one} and {other}"
        return {claim: tuple(hold["extent"]) for claim, hold in holds.items() if ends[claim] == float("inf")}

    def check_against_netbox(self, parents):
        """NetBox holds exactly what was reported and not released: one confirmed record for each claim."""
        stored = []
        for kind, parent in parents.items():
            for record in self.claims.records(kind, parent):
                assert record["custom_fields"][HASH] and "unconfirmed" not in record["comments"], record
                stored.append((f"{kind} {record['description'].split()[0].partition('/')[2]}", extent(kind, record)))
        assert sorted(stored) == sorted(self.check().items())
