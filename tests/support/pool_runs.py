"""Pool claims in processes of their own, and the whole history of what they did to a namespace."""

import json
import multiprocessing
import os
import random
import signal
from collections import defaultdict
from contextlib import suppress

import kubernetes.client.rest  # noqa: F401  # Imported once, before the workers fork.
import requests

from ansible_collections.berth.infra.plugins.module_utils._pools.cluster import memory
from ansible_collections.berth.infra.plugins.module_utils._pools.serve import leases
from ansible_collections.berth.infra.plugins.modules import ip_pool_claim
from tests.support.pools import is_pending

LEASE_SECONDS = 2
VOLATILE = {"uid", "resourceVersion", "creationTimestamp", "managedFields", "lastTransitionTime", "generation"}
_PROCESSES = multiprocessing.get_context("forkserver")


def steady(value):
    if isinstance(value, dict):
        return {key: steady(entry) for key, entry in value.items() if key not in VOLATILE}
    return [steady(entry) for entry in value] if isinstance(value, list) else value


def state(site):
    return steady([site.all(kind) for kind in ("InClusterIPPool", "IPAddressClaim", "IPAddress")])


def arm(proxy, nth, how):
    """The fault "die" refuses everything from the nth request on, which leaves what a kill there would leave."""
    proxy.clear()
    if how == "die":
        proxy.before = lambda _: 401 if len(proxy.requests) >= nth else None
    else:
        proxy.fail(nth, how)


def _work(common, tasks, log, gate, catches_up):
    leases.LEASE_SECONDS = LEASE_SECONDS
    if catches_up:
        memory.LONG = -1
    if gate:
        gate.wait()
    for task in tasks:
        result = ip_pool_claim.MODULE.execute(common | task)
        with open(log, "a") as lines:
            lines.write(json.dumps(result["claims"]) + "\n")


class Runs:
    """Starts workers, each of which notes what the module told it."""

    def __init__(self, folder):
        self.folder, self.running, self.started = folder, [], 0
        _PROCESSES.set_forkserver_preload([__name__])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in list(self.running):
            self.kill(process)

    def kill(self, process):
        process.kill()
        process.join()
        self.running.remove(process)

    def start(self, yard, tasks, gate=None):
        common = {"kubeconfig": yard.kubeconfig, "namespace": yard.namespace, "pool": "nodes"}
        log = self.folder / f"{self.started}.log"
        catches_up = self.started % 2 == 1  # Every other one treats the pool as a large one.
        process = _PROCESSES.Process(target=_work, args=(common, tasks, log, gate, catches_up), daemon=True)
        process.start()
        self.running.append(process)
        self.started += 1
        return process

    def at_once(self, yard, tasks):
        """One process for each task, all let go together."""
        gate = _PROCESSES.Barrier(len(tasks))
        self.wait([self.start(yard, [task], gate) for task in tasks])
        return self.told

    @staticmethod
    def wait(processes):
        for process in processes:
            process.join(400)
        assert [process.exitcode for process in processes] == [0] * len(processes)

    @staticmethod
    def signal(process, number):
        if process.is_alive():
            with suppress(ProcessLookupError):
                os.kill(process.pid, number)

    @property
    def told(self):
        """Every item that any run reported."""
        lines = (line for path in self.folder.glob("*.log") for line in path.read_text().split("\n")[:-1])
        return [item for line in lines for item in json.loads(line)]

    def storm(self, yard, seed, names, strikes):
        """Four workers claim and release at random. At each strike one is killed, or stopped until a later one."""
        rng = random.Random(seed)

        def fresh():
            def item(name):
                return {"name": name, "state": rng.choice(["present", "present", "absent"])}

            return self.start(yard, [{"claims": list(map(item, rng.sample(names, 3)))} for _ in range(50)])

        workers, stopped = [fresh() for _ in range(4)], set()
        for _ in strikes:
            victim = rng.randrange(4)
            assert workers[victim].exitcode in (None, 0)
            if victim in stopped:
                stopped.remove(victim)
                self.signal(workers[victim], signal.SIGCONT)
            elif rng.random() < 0.4:
                stopped.add(victim)
                self.signal(workers[victim], signal.SIGSTOP)
            else:
                self.kill(workers[victim])
                workers[victim] = fresh()
        self.__exit__()


class History:
    """Every version of the namespace's claims and addresses, as the API server's watch gives them."""

    def __init__(self, yard):
        self.yard, self.events = yard, []
        self.seen = {kind: self._now(kind) for kind in ("IPAddressClaim", "IPAddress")}

    def _now(self, kind):
        return self.yard.cluster.get(self.yard.path(kind), limit=1)["metadata"]["resourceVersion"]

    def catch_up(self):
        """Read all events so far. A marker object, made and deleted, shows where each watch has got to."""
        cluster = self.yard.cluster
        for kind, since in self.seen.items():
            uid = self.yard.make(kind, "marker", {})["metadata"]["uid"]
            self.yard.delete(kind, "marker")
            with requests.get(
                cluster.server + self.yard.path(kind),
                params={"watch": "1", "resourceVersion": since},
                headers={"Authorization": f"Bearer {cluster.token}"},
                verify=cluster.ca_file,
                stream=True,
                timeout=120,
            ) as watch:
                for event in map(json.loads, watch.iter_lines()):
                    assert event["type"] != "ERROR", event
                    metadata = event["object"]["metadata"]
                    if metadata["uid"] != uid:
                        metadata.pop("managedFields", None)
                        self.events.append((int(metadata["resourceVersion"]), event["type"], event["object"]))
                    elif event["type"] == "DELETED":
                        self.seen[kind] = metadata["resourceVersion"]
                        break
                else:
                    raise AssertionError(f"the watch of {kind} ended early")

    def check(self, told):
        """Assert the guarantees at every moment, and give some figures."""
        self.catch_up()
        holders, released, addresses_of, ever = {}, set(), defaultdict(set), set()
        bound, collisions, live = set(), 0, {}
        for _, happened, obj in sorted(self.events, key=lambda event: event[0]):
            metadata, gone = obj["metadata"], happened == "DELETED"
            name = metadata["name"]
            if obj["kind"] == "IPAddressClaim":
                if gone or "deletionTimestamp" in metadata:
                    released.add(metadata["uid"])
                elif obj.get("status", {}).get("addressRef"):
                    assert name in holders.values(), f"{name} points at no confirmed address"
                    bound.add((name, live[name]))
                continue
            ip = obj["spec"]["address"]
            collisions += happened == "ADDED" and ip in live.values()
            live.pop(name) if gone else live.update({name: ip})
            if is_pending(obj):
                continue
            owners = {o["uid"] for o in metadata.get("ownerReferences", ()) if o["kind"] == "IPAddressClaim"}
            assert holders.setdefault(ip, name) == name, f"{ip} was confirmed for {holders[ip]} and {name}"
            ever.add((name, ip))
            for uid in owners - released:
                assert not gone, f"{ip} was taken from {name}, which was not released"
                addresses_of[uid].add(ip)
                assert len(addresses_of[uid]) == 1, f"{name} had {addresses_of[uid]}"
            if gone:
                del holders[ip]
        reported = [(item["name"], item["ip"]) for item in told if item["status"] == "ready"]
        assert set(reported) <= bound <= ever
        return {
            "events": len(self.events),
            "collisions": collisions,
            "reports": len(reported),
            "releases": len(released),
        }
