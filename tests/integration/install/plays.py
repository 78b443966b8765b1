"""A task for every module, and ways to read what a play did."""

import json
import re

from ansible_collections.berth.infra.plugins.module_utils._tenants.sections import SECTIONS
from tests.support.manual import first_example

LOCAL = {"hosts": "tenants", "connection": "local", "gather_facts": False}
VERBOSE = ("-vvv", "--diff")
HOST = "{{ inventory_hostname }}"
ITEM = {"name": HOST, "namespace": HOST}
POOL = {"addresses": ["{{ networks.pool }}"], "prefix": 24}
WRITERS = {
    "netbox_ip_claim": ITEM | {"parent_prefix": "{{ networks.address }}"},
    "netbox_prefix_claim": ITEM | {"parent_prefix": "{{ networks.prefix }}", "prefix_length": 28},
    "netbox_ip_range_claim": ITEM | {"parent_prefix": "{{ networks.range }}", "size": 4},
    "ip_pool": ITEM | POOL,
    "ip_pool_claim": ITEM | {"pool": HOST},
    "control_plane_ingress": ITEM
    | {"hostname": f"{HOST}.example.test:443", "service": {"name": HOST, "port": 6443}, "ingress_class_name": "nginx"},
    "memcached_set": ITEM | {"backend": "native", "tls": {"enabled": True}, "instances": {"sessions": {}}},
    "argocd_cluster": {
        "name": HOST,
        "cluster_kubeconfig": "{{ cluster_kubeconfig }}",
        "argocd_namespace": HOST,
        "system_namespace": HOST,
        "namespaces": [HOST],
    },
}
WRITERS |= {
    section.module: first_example(section.module) | ITEM for section in SECTIONS if section.module not in WRITERS
}
OTHERS = {
    "installation": {"parts": ["definitions"]},
    "reconcile": {"namespaces": [HOST], "kinds": ["IPAddressClaim"]},
    "netbox_claim_info": {"namespace": HOST},
    "ip_pool_info": {"namespace": HOST},
    "address_info": {"address": "{{ networks.pool | replace('.0/', '.1/') }}", "sources": ["cluster"]},
    "memcached_info": {"namespace": HOST},
    "argocd_cluster_info": {"argocd_namespace": HOST},
}
ON_THE_CONTROLLER_ONLY = {"tenant_audit", "tenant_discover", "tenant_fleet"}


def complaints(output):
    """Warnings and tracebacks, apart from warnings about ansible-core's own code."""
    found = re.findall(r"^.*(?:WARNING\]|Traceback|Warning:).*$", output, re.MULTILINE)
    return [line for line in found if "/site-packages/ansible/" not in line]


def task(module, args, register, **keywords):
    return {"name": register, f"berth.infra.{module}": args, "register": register, **keywords}


def save(fleet, tasks):
    """A task that leaves each host's registered results in a file."""
    results = ", ".join(f"'{entry['register']}': {entry['register']}" for entry in tasks)
    return {
        "copy": {"dest": fleet.folder / f"{HOST}.json", "content": f"{{{{ {{{results}}} | to_json }}}}"},
        "diff": False,
    }


def saved(fleet, name):
    return json.loads((fleet.folder / f"{name}.json").read_text())
