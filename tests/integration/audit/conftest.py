"""A cluster of the audit's own, as it reports on every pool that it sees."""

import json
from dataclasses import dataclass, field

import pytest

from ansible_collections.berth.infra.plugins.module_utils._audit import api
from ansible_collections.berth.infra.plugins.module_utils._audit.model import Settings
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._installation.api import DEFINITIONS
from ansible_collections.berth.infra.plugins.module_utils._tenants import fleet
from ansible_collections.berth.infra.plugins.module_utils._tenants.sections import STAGES
from tests.support import site as sites
from tests.support.installed import install_definitions
from tests.support.netbox import least_token
from tests.support.playbook import run_playbook

IPAM = "/apis/ipam.cluster.x-k8s.io"


@dataclass
class Site:
    lab: object
    cluster: object
    name: str
    folder: object
    hosts: dict = field(default_factory=dict)

    def __post_init__(self):
        netbox = {"netbox_url": self.lab.netbox.url, "netbox_token": self.lab.netbox.token}
        self.connection = {"installation": self.name, "kubeconfig": self.cluster.config(), **netbox}
        self.parent = self.lab.network(26)
        sites.add_parent(self.lab.netbox, self.parent)

    def add(self, short, **more):
        """A tenant with an address from NetBox, and one from a pool of its own."""
        self.hosts[f"{self.name}-{short}"] = {
            "tenant_netbox_addresses": {"api": {"parent_prefix": self.parent}},
            "tenant_pools": {"nodes": {"addresses": [self.lab.network(28)], "prefix": 28}},
            "tenant_pool_claims": {"node-0": {"pool": "nodes"}},
        } | more
        return f"{self.name}-{short}"

    def _hosts(self):
        return [(name, {"tenant_connection": self.connection} | variables) for name, variables in self.hosts.items()]

    def onboard(self):
        runs = fleet.gather(self._hosts(), Mode())
        fleet.serve(runs, STAGES)
        assert [run.result()["msg"] for run in runs if run.status == "failed"] == []
        return {run.tenant.name: run.result() for run in runs}

    def audit(self, **settings):
        return api.inspect(Settings.parse(settings), self._hosts(), set(self.hosts), Mode(), lambda: self.connection)

    def found(self, **settings):
        return [(finding.kind, finding.subject) for finding in self.audit(**settings).findings]

    def play(self, *args, env=None, **extra_vars):
        """The run of the playbook, and the JSON that it wrote."""
        inventory = {"tenants": {"hosts": self.hosts, "vars": {"tenant_connection": self.connection}}}
        env = {"KUBECONFIG": self.cluster.kubeconfig, "ANSIBLE_SHOW_CUSTOM_STATS": "1", **(env or {})}
        extra_vars |= {"audit_report_dir": self.folder}
        run = run_playbook(self.lab, "berth.infra.audit", inventory, extra_vars, args, env)
        assert (self.folder / "audit.json").exists(), run.output
        return run, json.loads((self.folder / "audit.json").read_text())


@pytest.fixture(scope="module")
def cluster(lab):
    least_token(lab.netbox)  # For the hash field.
    with lab.scratch_cluster(controllers=False) as scratch:
        install_definitions(scratch, DEFINITIONS)
        yield scratch


@pytest.fixture
def site(lab, cluster, unique, tmp_path):
    yield Site(lab, cluster, unique, tmp_path / "report")
    pools = f"{IPAM}/v1alpha2/inclusterippools"
    for metadata in (pool["metadata"] for pool in cluster.items(pools)):
        path = f"{IPAM}/v1alpha2/namespaces/{metadata['namespace']}/inclusterippools/{metadata['name']}"
        cluster.patch(path, {"metadata": {"finalizers": None}})
        cluster.delete(path)
