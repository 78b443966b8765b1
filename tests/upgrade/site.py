"""The site that was onboarded once by a release, and is rebuilt for each upgrade test.

Its two clusters are its own. It shares the lab's NetBox, and a claim's hash covers its name and its parent, so both are
fixed: the networks are ones that the lab never gives out, and a lock lets one site at a time have them.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from tests.lab.common import locked
from tests.support import site as given
from tests.support.netbox import PATHS, least_token
from tests.support.playbook import run_playbook

INSTALLATION = "upgrade"
ACCOUNT = "berth-system/berth"
PARENTS = ADDRESSES, PREFIXES, RANGES, SIX = "198.18.0.0/24", "198.18.16.0/20", "198.18.1.0/24", "2001:db8:cc85::/64"
# A century, so that no renewal falls due while the data is in use.
TLS = {"enabled": True, "duration": "36500d", "ca_duration": "36500d"}
PROTECTED, PRESERVING, NETBOX_ONLY, SHARING = "old-acme", "old-globex", "old-initech", ("old-red", "old-blue")


def _ingress(name):
    service = {"name": name, "port": 6443}
    return {"hostname": f"{name}.example.test:443", "service": service, "ingress_class_name": "nginx"}


def _sharing(name, network):
    return {
        "tenant_namespace": "old-shared",
        "tenant_netbox_addresses": {f"{name}-api": {"parent_prefix": ADDRESSES}},
        "tenant_pools": {name: {"addresses": [network], "prefix": 28}},
        "tenant_pool_claims": {f"{name}-0": {"pool": name}},
        "tenant_memcached": {"instances": {f"{name}-cache": {}}},
    }


TENANTS = {
    PROTECTED: {
        "tenant_protected": True,
        "tenant_netbox_addresses": {
            "api": {"parent_prefix": ADDRESSES, "dns_name": "acme.example.test", "comments": "Ask the platform team."}
        },
        "tenant_netbox_prefixes": {"pods": {"parent_prefix": PREFIXES, "prefix_length": 24}},
        "tenant_netbox_ranges": {"lb": {"parent_prefix": RANGES, "size": 4}},
        "tenant_pools": {"nodes": {"addresses": ["198.19.0.0/24"], "prefix": 24, "gateway": "198.19.0.1"}},
        "tenant_pool_claims": {"node-0": {"pool": "nodes"}, "node-1": {"pool": "nodes"}},
        "tenant_ingress": _ingress(PROTECTED) | {"passthrough": "nginx"},
        "tenant_argocd": {
            "kubeconfig_secret": {"name": f"{PROTECTED}-kubeconfig", "namespace": "old-clusters"},
            "argocd_namespace": "argocd",
            "labels": {"tier": "gold"},
        },
        "tenant_memcached": {"tls": TLS, "instances": {"sessions": {"replicas": 3, "verify_mode": "Require"}}},
    },
    PRESERVING: {
        "tenant_namespace": "old-clusters",  # Not Berth's to delete.
        "tenant_netbox_addresses": {"api": {"parent_prefix": SIX, "preserve_in_netbox": True}},
        "tenant_netbox_prefixes": {"pods": {"parent_prefix": PREFIXES, "prefix_length": 24}},
        "tenant_ingress": _ingress(PRESERVING),
        "tenant_argocd": {
            "kubeconfig_secret": {"name": f"{PRESERVING}-kubeconfig"},
            "argocd_namespace": "argocd",
            "system_namespace": "apps",
            "namespaces": ["apps"],
        },
    },
    NETBOX_ONLY: {"tenant_netbox_addresses": {"api": {"parent_prefix": ADDRESSES}}},
    SHARING[0]: _sharing(SHARING[0], "198.19.1.0/28"),
    SHARING[1]: _sharing(SHARING[1], "198.19.1.16/28"),
}


@dataclass
class Site:
    lab: object
    management: object
    target: object
    """The cluster of both registered tenants, under a URL for each."""
    kubeconfig: object
    """What playbooks log in with."""

    @property
    def servers(self):
        return {PROTECTED: self.target.server, PRESERVING: f"https://localhost:{self.target.port}"}

    def records(self):
        """Every NetBox record of the site's claims, with its list's path."""
        found = ((path, self.lab.netbox.items(path, description__isw="old-")) for path in PATHS.values())
        return [(path, record) for path, records in found for record in records if _is_ours(record)]

    def run(self, playbook, tenants=TENANTS, *, rc=0, env=None, **extra_vars):
        """Each tenant's result."""
        own = {
            "KUBECONFIG": self.kubeconfig,
            "NETBOX_TOKEN": least_token(self.lab.netbox),
            "BERTH_INSTALLATION": INSTALLATION,
            "ANSIBLE_SHOW_CUSTOM_STATS": 1,
        }
        inventory = {"tenants": {"hosts": tenants}}
        run = run_playbook(self.lab, f"berth.infra.{playbook}", inventory, extra_vars, ["--diff"], own | (env or {}))
        assert run.rc == rc, run.output
        _, found, stats = run.output.rpartition("RUN: ")
        return {result["name"]: result for result in json.loads(stats).values()} if found else {}


def _is_ours(record):
    return f"installation={INSTALLATION}" in record["comments"].split()


def _clear_netbox(site):
    for path, record in site.records():
        site.lab.netbox.delete(f"{path}{record['id']}/")


@contextmanager
def empty_site(lab):
    """The site as it was before Berth first ran."""
    with locked(lab.home / "upgrade.lock"), ExitStack() as stack:
        with ThreadPoolExecutor() as pool:
            management, target = pool.map(stack.enter_context, [lab.scratch_cluster(), lab.scratch_cluster()])
        site = Site(lab, management, target, management.kubeconfig)
        least_token(lab.netbox)  # For the hash field.
        _clear_netbox(site)
        stack.callback(_clear_netbox, site)
        for parent in PARENTS:
            given.add_parent(lab.netbox, parent)
        for cluster, namespace in ((management, "argocd"), (management, "old-clusters"), (target, "apps")):
            given.add_namespace(cluster, namespace)
        for name, server in site.servers.items():
            management.apply(given.kubeconfig_secret(name, "old-clusters", target.config(cert=True, server=server)))
        yield site
