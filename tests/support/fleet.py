"""Tenants with every section, on names and networks of their own, and a look at what they have."""

import base64
import json
from dataclasses import dataclass, field

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._tenants import fleet as role
from ansible_collections.berth.infra.plugins.module_utils._tenants.sections import STAGES
from tests.support import site
from tests.support.playbook import run_playbook, start_playbook

IPAM = "/apis/ipam.cluster.x-k8s.io"
COLLECTIONS = (
    "/api/v1/namespaces",
    "/api/v1/secrets",
    "/api/v1/services",
    "/api/v1/configmaps",
    "/api/v1/serviceaccounts",
    "/apis/apps/v1/statefulsets",
    "/apis/policy/v1/poddisruptionbudgets",
    "/apis/networking.k8s.io/v1/ingresses",
    f"{IPAM}/v1alpha2/inclusterippools",
    f"{IPAM}/v1beta2/ipaddressclaims",
    f"{IPAM}/v1beta2/ipaddresses",
)


def serve(hosts, connection, *, check=False, skip=(), **variables):
    """The tenant role's work without Ansible around it: each host's `tenant_result`. `variables` are extra vars."""
    given = [(name, {"tenant_connection": connection} | own | variables) for name, own in hosts.items()]
    runs = role.gather(given, Mode(check=check, diff=True, exact=True))
    role.serve(runs, [stage for stage in STAGES if stage not in skip])
    return {name: run.result() for name, run in zip(hosts, runs, strict=True)}


@dataclass
class Fleet:
    lab: object
    management: object
    folder: object
    prefix: str
    doors: list
    hosts: dict = field(default_factory=dict)

    def __post_init__(self):
        self.argocd = f"{self.prefix}-argocd"
        self.parents = {"address": self.lab.network(24), "prefix": self.lab.network(22), "range": self.lab.network(24)}
        for parent in self.parents.values():
            site.add_parent(self.lab.netbox, parent)
        site.add_namespace(self.management, self.argocd)

    def add(self, short, **overrides):
        """A tenant whose cluster is the lab's tenant `a`, reached by a URL of its own."""
        name, cluster = f"{self.prefix}-{short}", self.lab.tenants["a"]
        site.add_namespace(cluster, name)
        site.add_control_plane(self.management, name, name, cluster, cluster.config(cert=True, server=self.doors.pop()))
        pool = self.lab.network(28)
        self.hosts[name] = {
            "tenant_netbox_addresses": {"api": {"parent_prefix": self.parents["address"]}},
            "tenant_netbox_prefixes": {"pods": {"parent_prefix": self.parents["prefix"], "prefix_length": 28}},
            "tenant_netbox_ranges": {"lb": {"parent_prefix": self.parents["range"], "size": 4}},
            "tenant_pools": {"nodes": {"addresses": [pool], "prefix": 28}},
            "tenant_pool_claims": {"node-0": {"pool": "nodes"}, "node-1": {"pool": "nodes"}},
            "tenant_argocd": {
                "kubeconfig_secret": {"name": f"{name}-kubeconfig"},
                "argocd_namespace": self.argocd,
                "system_namespace": name,
                "namespaces": [name],
            },
            "tenant_memcached": {"tls": {"enabled": True}, "instances": {"sessions": {"verify_mode": "Require"}}},
            "tenant_ingress": {
                "hostname": f"{name}.k8s.example.test:443",
                "service": {"name": name, "port": cluster.port},
                "ingress_class_name": "nginx",
                "passthrough": "nginx",
            },
        } | overrides
        return name

    def add_small(self, short, **overrides):
        """A tenant with one address and one Ingress, which any API server can hold."""
        name = f"{self.prefix}-{short}"
        self.hosts[name] = {
            "tenant_netbox_addresses": {"api": {"parent_prefix": self.parents["address"]}},
            "tenant_ingress": {"hostname": f"{name}.k8s.example.test:443", "service": {"name": name}},
        } | overrides
        return name

    @property
    def netbox_connection(self):
        return {"netbox_url": self.lab.netbox.url, "netbox_token": self.lab.netbox.token, "request_timeout": 120}

    def connection(self, **changes):
        return self.netbox_connection | {"kubeconfig": self.management.config()} | changes

    def serve(self, name, *, via=None, **options):
        """Onboard one tenant in this process. `via` changes the connection."""
        return serve({name: self.hosts[name]}, self.connection(**via or {}), **options)[name]

    def remove(self, name, *, via=None, listed=True, **options):
        """Offboard one tenant in this process, as the playbook does with one that the inventory has or lacks."""
        variables = self.hosts[name] if listed else {"_berth_unlisted": True}
        return serve({name: variables}, self.connection(**via or {}), tenant_state="absent", **options)[name]

    def state(self, tenant):
        """What any write to the tenant's objects or records would change."""
        return self.objects(tenant), {row["url"]: row["last_updated"] for row in self.rows(tenant)}

    def rows(self, namespace):
        kinds = ("ip-addresses", "prefixes", "ip-ranges")
        return [
            row for kind in kinds for row in self.lab.netbox.items(f"ipam/{kind}/", description__isw=f"{namespace}/")
        ]

    def _arguments(self, playbook, args, extra_vars, env):
        env = {"KUBECONFIG": self.management.kubeconfig, **(env or {})}
        playbook = f"berth.infra.{playbook}" if isinstance(playbook, str) else playbook
        return self.lab, playbook, {"tenants": {"hosts": self.hosts}}, extra_vars, args, env

    def start(self, playbook, *args, env=None, **extra_vars):
        return start_playbook(*self._arguments(playbook, args, extra_vars, env))

    def run(self, playbook, *args, rc=0, env=None, **extra_vars):
        result = run_playbook(*self._arguments(playbook, args, extra_vars, env))
        assert result.rc == rc, result.output
        return result

    def onboard(self, *args, **options):
        """Each tenant's `tenant_result`, as a later play sees it."""
        path = self.folder / "results.json"
        results = "ansible_play_hosts | map('extract', hostvars, 'tenant_result')"
        content = f"{{{{ dict(ansible_play_hosts | zip({results})) | to_json }}}}"
        save = {"copy": {"dest": str(path), "content": content}, "run_once": True, "check_mode": False, "diff": False}
        later = {"hosts": "tenants", "connection": "local", "gather_facts": False, "tasks": [save]}
        self.run([{"import_playbook": "berth.infra.onboard"}, later], *args, **options)
        return json.loads(path.read_text())

    def objects(self, *tenants):
        """The version of every object that carries one of these tenants' marks, by path."""
        return {
            f"{collection}/{obj['metadata']['name']}": obj["metadata"]["resourceVersion"]
            for collection in COLLECTIONS
            for obj in self.management.items(collection, labelSelector=f"berth.infra/tenant in ({','.join(tenants)})")
        }

    def records(self, tenant):
        """The tenant's NetBox records, by id."""
        return {
            f"{kind}/{record['id']}": record["display"]
            for kind in ("ip-addresses", "prefixes", "ip-ranges")
            for record in self.lab.netbox.items(f"ipam/{kind}/", description__isw=f"{tenant}/")
        }

    def registration(self, tenant):
        secrets = self.management.items(f"/api/v1/namespaces/{self.argocd}/secrets")
        [secret] = [s for s in secrets if base64.b64decode(s["data"]["name"]).decode() == tenant]
        data = {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
        return data | {"config": json.loads(data["config"])}


@pytest.fixture(scope="session")
def prepared(lab):
    """The lab after the setup playbook."""
    result = run_playbook(lab, "berth.infra.setup")
    assert result.rc == 0, result.output
    return lab


@pytest.fixture
def fleet(prepared, management, unique, tmp_path):
    with prepared.doors(prepared.tenants["a"], 8) as doors:
        fleet = Fleet(prepared, management, tmp_path, unique, list(doors))
        yield fleet
    for name in (*fleet.hosts, fleet.argocd):
        management.remove_namespace(name)
