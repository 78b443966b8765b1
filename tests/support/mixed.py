"""Onboardings, offboardings, reconciles and audits in processes of their own, and the judge of their history."""

import json
import os
import random
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from ipaddress import ip_address
from itertools import combinations

from ansible_collections.berth.infra.plugins.module_utils._audit import api
from ansible_collections.berth.infra.plugins.module_utils._audit.model import Settings
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from tests.support.fleet import IPAM, serve
from tests.support.netbox_runs import extent, overlap
from tests.support.obstacles import add_machine_claim
from tests.support.pool_records import recorded
from tests.support.reconcile import reconcile

NETBOX_KINDS = {"netbox_addresses": "address", "netbox_prefixes": "prefix", "netbox_ranges": "range"}
# A request of a killed run can still be on its way to a server.
IN_FLIGHT = 3.0


class Journal:
    """A file that every process appends to. A line is written at once, so a kill never tears one."""

    def __init__(self, path):
        self.path = path
        path.touch()

    def write(self, event, **facts):
        entry = {"event": event, "pid": os.getpid(), "time": time.monotonic()} | facts
        with self.path.open("ab", buffering=0) as file:
            file.write(json.dumps(entry).encode() + b"\n")

    def read(self):
        return [json.loads(line) for line in self.path.read_text().splitlines()]


def values_of(result):
    """The first and last address of each claim that the result calls ready."""
    values = {}
    for section in (*NETBOX_KINDS, "pool_claims"):
        for name, item in result.get(section, {}).items():
            if item["status"] == "ready":
                values[f"{section}.{name}"] = extent(NETBOX_KINDS.get(section, "address"), item)
    return values


@dataclass
class Work:
    """What the processes do. `guarded` tenants must never go, `passing` ones come and go, `hostile` ones fail."""

    fleet: object
    journal: Journal
    guarded: list
    passing: list
    hostile: list
    wrong_cluster: dict

    def loop(self, verb, seed):
        rng = random.Random(seed)
        while True:
            getattr(self, verb)(rng)

    def _serve(self, verb, hosts, connection, **variables):
        watched = [name for name in hosts if name not in self.hostile]
        self.journal.write("start", verb=verb, tenants=watched)
        results = serve(hosts, connection, **variables)
        # Records first: if they are gone and objects are there afterwards, both held at one time.
        seen = {
            name: {"records": self._records(name), "pooled": self.pool_records(name), "objects": self._objects(name)}
            for name in watched
        }
        told = {
            name: {key: result[key] for key in ("status", "reason", "msg")} | {"values": values_of(result)}
            for name, result in results.items()
        }
        self.journal.write("end", told=told, seen=seen)
        return results

    def _records(self, tenant):
        """A held record has been released."""
        return sum("state=held" not in row["comments"] for row in self.fleet.rows(tenant))

    def is_recorded(self, tenant):
        return "record_in_netbox" in self.fleet.hosts[tenant]["tenant_pools"]["nodes"]

    def pool_records(self, tenant):
        """The holder of each address that NetBox has for the tenant's pool."""
        return recorded(self.fleet.lab.netbox, tenant) if self.is_recorded(tenant) else {}

    def _objects(self, tenant):
        return sorted(path.split("/")[-2] for path in self.fleet.objects(tenant))

    def onboard(self, rng=None):
        everyone = [*self.guarded, *self.passing]
        names = [*(rng.sample(everyone, 2) if rng else everyone), *self.hostile]
        return self._serve("onboard", {name: self.fleet.hosts[name] for name in names}, self.fleet.connection())

    def offboard(self, rng):
        """A third of these go to the wrong cluster, and half come without the inventory."""
        names = [rng.choice(self.guarded), rng.choice(self.passing)]
        hosts = {name: rng.choice([self.fleet.hosts[name], {"_berth_unlisted": True}]) for name in names}
        if rng.random() < 1 / 3:
            self._serve("misdirected", hosts, self.fleet.connection(**self.wrong_cluster), tenant_state="absent")
        else:
            self._serve("offboard", hosts, self.fleet.connection(), tenant_state="absent")

    def reconcile(self, rng=None):
        """Machines come and go in the guarded tenants' pools."""
        cluster = self.fleet.management
        if rng:
            tenant = rng.choice(self.guarded)
            machines = [claim["metadata"]["name"] for claim in self.machines(tenant)]
            if len(machines) > 3:
                self.journal.write("deleting", machine=f"{tenant}/{machines[0]}")
                cluster.delete(f"{IPAM}/v1beta2/namespaces/{tenant}/ipaddressclaims/{machines[0]}")
            add_machine_claim(cluster, tenant, f"machine-{time.monotonic_ns()}")
        self.journal.write("start", verb="reconcile", tenants=[])
        kinds, namespaces = ["IPAddressClaim", "InClusterIPPool"], [*self.guarded, *self.passing]
        result = reconcile(cluster.config(), kinds=kinds, namespaces=namespaces, **self.fleet.netbox_connection)
        addresses = {
            f"{tenant}/{claim['metadata']['name']}": address["spec"]["address"]
            for tenant in self.guarded
            for claim in self.machines(tenant)
            if claim.get("status", {}).get("addressRef")
            and (address := cluster.get(f"{IPAM}/v1beta2/namespaces/{tenant}/ipaddresses/{claim['metadata']['name']}"))
        }
        self.journal.write("end", machines=addresses, bugs="bug in Berth" in str(result))

    def machines(self, tenant):
        claims = self.fleet.management.items(f"{IPAM}/v1beta2/namespaces/{tenant}/ipaddressclaims")
        return [claim for claim in claims if claim["metadata"]["name"].startswith("machine-")]

    def audit(self, rng=None):
        connection = {"tenant_connection": self.fleet.connection()}
        hosts = [(name, own | connection) for name, own in self.fleet.hosts.items()]
        self.journal.write("start", verb="audit", tenants=[])
        audit = api.inspect(Settings.parse({}), hosts, list(self.fleet.hosts), Mode(), lambda: None)
        found = [(f.kind, f.reason, list(f.tenants)) for f in audit.findings]
        self.journal.write("end", findings=found)


@dataclass
class Operation:
    verb: str
    tenants: list
    start: float
    end: float = float("inf")
    outcome: dict | None = None  # None if it was killed.


class Judge:
    """Checks a journal against docs/explanation/guarantees.md. `checked` counts the checks of each rule."""

    def __init__(self, work):
        self.work, self.checked = work, Counter()
        self.operations, self.deleted, running = [], {}, {}
        for entry in work.journal.read():
            if entry["event"] == "start":
                running[entry["pid"]] = Operation(entry["verb"], entry["tenants"], entry["time"])
                self.operations.append(running[entry["pid"]])
            elif entry["event"] == "end":
                operation = running.pop(entry["pid"])
                operation.end, operation.outcome = entry["time"], entry
            elif entry["event"] == "killed" and entry["victim"] in running:
                running.pop(entry["victim"]).end = entry["time"] + IN_FLIGHT
            elif entry["event"] == "deleting":
                self.deleted.setdefault(entry["machine"], entry["time"])

    def finished(self, *verbs):
        return [operation for operation in self.operations if operation.outcome and operation.verb in verbs]

    def during(self, verb, tenant, start, end):
        """Whether such a run, which might succeed, was under way at some time in this span."""
        if verb == "offboard" and tenant in self.work.guarded:
            return False
        return any(o.verb == verb and tenant in o.tenants and o.start < end and start < o.end for o in self.operations)

    def _reports(self):
        """Each claim's reports: when the run began and ended, and the value."""
        reports = defaultdict(list)
        for run in self.finished("onboard"):
            for tenant in run.tenants:
                for claim, value in run.outcome["told"][tenant]["values"].items():
                    reports[tenant, claim].append((run.start, run.end, tuple(value)))
        for run in self.finished("reconcile"):
            for machine, address in run.outcome["machines"].items():
                reports[machine.split("/")[0], machine].append((run.start, run.end, (int(ip_address(address)),) * 2))
        return reports

    def _kept(self, claim, start, end):
        """Whether nothing can have released the claim in this span."""
        tenant, name = claim
        return self.deleted.get(name, float("inf")) > end and not self.during("offboard", tenant, start, end)

    def values(self):
        """Rules 1 and 3."""
        reports = self._reports()
        for claim, told in reports.items():
            for earlier, later in combinations(sorted(told), 2):
                if self._kept(claim, earlier[0], max(earlier[1], later[1])):
                    self.checked[3] += 1
                    assert earlier[2] == later[2], f"{claim} moved: {earlier} then {later}"
        flat = [(claim, report) for claim, told in reports.items() for report in told]
        for (one, first), (other, second) in combinations(flat, 2):
            if one != other and overlap(first[2], second[2]):
                self.checked[1] += 1
                span = min(first[0], second[0]), max(first[1], second[1])
                # One of the two must have been released between the reports.
                holder = one if first[1] < second[0] else other if second[1] < first[0] else None
                released = [not self._kept(claim, *span) for claim in ([holder] if holder else [one, other])]
                assert any(released), f"{one} and {other} were both told {first[2]}"
        self.checked[1] += len(flat)

    def removals(self):
        """Rule 4."""
        for run in self.finished("offboard", "misdirected"):
            for tenant in run.tenants:
                told, seen = run.outcome["told"][tenant], run.outcome["seen"][tenant]
                self.checked[4] += 1
                if tenant in self.work.guarded:
                    assert told["status"] == "failed" and seen["records"] >= 3, (run, tenant)
                    assert not self.work.is_recorded(tenant) or len(seen["pooled"]) >= 2, (run, tenant)
                elif told["status"] == "absent" and not self.during("onboard", tenant, run.start, run.end):
                    self.checked[6] += 1
                    assert seen["records"] == 0 and not seen["pooled"], (run, tenant)
                    assert run.verb == "misdirected" or not seen["objects"], (run, tenant)

    def onboardings(self):
        """Rules 5 and 6."""
        for run in self.finished("onboard"):
            told = run.outcome["told"]
            self.checked[5] += 1
            assert all(told[name]["status"] == "failed" for name in self.work.hostile), run
            for tenant in (name for name in run.tenants if not self.during("offboard", name, run.start, run.end)):
                assert told[tenant]["status"] == "ready" or told[tenant]["reason"] in ("Contended", "Terminating"), run
                if told[tenant]["status"] == "ready":
                    self.checked[6] += 1
                    seen = run.outcome["seen"][tenant]
                    assert seen["records"] >= 3 and seen["objects"].count("ipaddresses") >= 2, (run, tenant)
                    assert {"inclusterippools", "ingresses", "secrets"} <= set(seen["objects"]), (run, tenant)
                    if self.work.is_recorded(tenant):
                        pooled = {f"pool_claims.{name}": int(ip_address(ip)) for ip, name in seen["pooled"].items()}
                        for claim, (first, _) in told[tenant]["values"].items():
                            assert not claim.startswith("pool_claims") or pooled.get(claim) == first, (run, tenant)

    def audits(self):
        """Rules 1 and 5, as the audit sees them."""
        for run in self.finished("audit"):
            findings = run.outcome["findings"]
            self.checked[5] += 1
            ours = [finding for finding in findings if set(finding[2]) & set(self.work.fleet.hosts)]
            assert not [finding for finding in ours if finding[0] == "duplicate"], run
            assert set(self.work.hostile) <= {name for kind, _, names in ours if kind == "failed" for name in names}

    def check(self):
        assert not [o for o in self.operations if "bug in Berth" in str(o.outcome) or "InternalError" in str(o.outcome)]
        assert not any(run.outcome["bugs"] for run in self.finished("reconcile"))
        for rules in (self.values, self.removals, self.onboardings, self.audits):
            rules()
        verbs = Counter(operation.verb for operation in self.operations if operation.outcome)
        killed = sum(operation.outcome is None for operation in self.operations)
        return {"operations": dict(verbs), "killed": killed, "checks by rule": dict(sorted(self.checked.items()))}
