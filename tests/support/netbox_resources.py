"""netbox-operator's resources in one namespace, served by the reconcile module with the least rights."""

from contextlib import contextmanager
from functools import cache

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import EVENT, LEASE
from ansible_collections.berth.infra.plugins.module_utils._netbox.operator.kinds import FAMILIES
from tests.support import eventually
from tests.support.netbox import PATHS, Claims
from tests.support.reconcile import least_account, reconcile, watching

FAMILY = {family.record.name: family for family in FAMILIES}
CLAIM_KINDS = [family.claim.name for family in FAMILIES]
AMOUNT = {"address": {}, "prefix": {"prefixLength": "/29"}, "range": {"size": 3}}
SHOWN = {"address": "ipAddress", "prefix": "prefix", "range": "ipRange"}


@cache
def _account(cluster):
    return least_account(cluster, *CLAIM_KINDS)


def conditions(obj):
    return {entry["type"]: (entry["status"], entry["reason"]) for entry in obj.get("status", {}).get("conditions", ())}


def is_ready(obj):
    return conditions(obj).get("Ready", [None])[0] == "True"


def value_of(kind, record):
    return f"{record['start_address']}-{record['end_address']}" if kind == "range" else record[kind]


class Desk:
    """The namespace also takes the Leases."""

    def __init__(self, cluster, netbox, network, namespace):
        self.cluster, self.netbox, self.namespace = cluster, netbox, namespace
        self.direct = Claims(netbox, network, namespace)
        self.parent, self.records = self.direct.parent, self.direct.records
        self.account = _account(cluster)
        self.args = self.direct.connection | {
            "kinds": CLAIM_KINDS,
            "namespaces": [namespace],
            "netbox_operator_namespace": namespace,
        }

    def create(self, kind, name, spec, **metadata):
        body = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name, **metadata}, "spec": spec}
        return self.cluster.post(kind.path(self.namespace), body)

    def add(self, kind, name, parent=None, **spec):
        return self.create(FAMILY[kind].claim, name, AMOUNT[kind] | ({"parentPrefix": parent} if parent else {}) | spec)

    def path(self, kind, name, role="claim"):
        return getattr(FAMILY[kind], role).ref(self.namespace, name).path

    def claim(self, kind, name):
        return self.cluster.get(self.path(kind, name))

    def child(self, kind, name):
        return self.cluster.get(self.path(kind, name, "child"))

    def all(self, kind, role="claim"):
        return self.cluster.items(getattr(FAMILY[kind], role).path(self.namespace))

    def values(self, kind):
        """What each ready claim shows."""
        return {obj["metadata"]["name"]: obj["status"][SHOWN[kind]] for obj in self.all(kind) if is_ready(obj)}

    def stored(self, kind, parent):
        """What NetBox holds for each name. No name may have two records."""
        records = [record for record in self.records(kind, parent) if record["description"]]
        found = {record["description"].split()[0].partition("/")[2]: value_of(kind, record) for record in records}
        assert len(found) == len(records), records
        return found

    def record(self, kind, name):
        return self.netbox.get(f"{PATHS[kind]}{self.child(kind, name)['status']['id']}/")

    def edit(self, kind, name, role="claim", **spec):
        self.cluster.patch(self.path(kind, name, role), {"spec": spec})

    def delete(self, kind, name):
        """Delete a claim. The garbage collector is slow to learn of new kinds, so its part is done here."""
        if self.cluster.delete(self.path(kind, name)) and self.claim(kind, name) is None:
            self.cluster.delete(self.path(kind, name, "child"))

    def events(self, name):
        found = self.cluster.items(EVENT.path(self.namespace))
        return sorted(event["reason"] for event in found if event["involvedObject"]["name"] == name)

    def leases(self):
        return {lease["metadata"]["name"]: lease["spec"] for lease in self.cluster.items(LEASE.path(self.namespace))}

    def run(self, kubeconfig=None, **args):
        return reconcile(kubeconfig or self.account, **self.args | args)

    def ok(self, **args):
        result = self.run(**args)
        assert not result.get("failed"), result["msg"]
        return result

    def watching(self, **args):
        return watching(self.account, **self.args | args)

    def until_ready(self, kind, count, timeout=120):
        eventually(lambda: len(self.values(kind)) == count, timeout, message=f"not all {count} {kind} claims are ready")

    @contextmanager
    def writing_nothing(self):
        marks = self.cluster.mark(), self.netbox.mark()
        yield
        assert self.cluster.writes(since=marks[0], namespace=self.namespace) == []
        assert self.netbox.writes(self.namespace, since=marks[1]) == []
