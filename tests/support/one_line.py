"""The example's one-line tenants, on names and networks of their own."""

import json
import re
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from operator import getitem

import yaml

from tests.lab.common import CHECKOUT
from tests.support import site
from tests.support.fleet import serve

EXAMPLES = CHECKOUT / "examples"
VARIABLES = yaml.safe_load((EXAMPLES / "inventory.yml").read_text())["tenants"]["vars"]
HOST_NAME = "{{ inventory_hostname }}"
# The example's parents, and the prefix length of one that holds a single tenant.
_PARENTS = {"10.20.0.0/22": 30, "10.100.0.0/16": 24, "10.64.0.0/12": 20, "10.21.0.0/22": 28}


@dataclass(frozen=True)
class OneLiners:
    lab: object
    names: list
    variables: dict
    """The group's. No host has any of its own."""

    @property
    def inventory(self):
        return {"tenants": {"hosts": {name: {} for name in self.names}, "vars": self.variables}}

    def variables_of(self, name):
        return json.loads(json.dumps(self.variables).replace(HOST_NAME, name))

    def serve(self, *, via=None, **options):
        """Onboard them in this process. `via` changes the connection."""
        netbox = {"netbox_url": self.lab.netbox.url, "netbox_token": self.lab.netbox.token, "request_timeout": 120}
        connection = self.variables["tenant_connection"] | netbox | {"kubeconfig": self.lab.management.config()}
        hosts = {name: self.variables_of(name) for name in self.names}
        return serve(hosts, {}, tenant_connection=connection | (via or {}), **options)

    def typed_in(self):
        """The same inventory, with the values that a preview predicts in place of every reference."""
        predicted = self.serve(check=True)
        hosts = {name: _typed_in(self.variables_of(name), predicted[name]) for name in self.names}
        shared = {key: value for key, value in self.variables.items() if key not in hosts[self.names[0]]}
        return {"tenants": {"hosts": hosts, "vars": shared}}

    @property
    def argocd(self):
        """Argo CD's namespace."""
        return self.variables["tenant_argocd"]["argocd_namespace"]


def _typed_in(variables, result):
    """The sections that have references, with the result's values in their place."""

    def value_at(reference):
        return reduce(getitem, reference[1].split("."), result)

    texts = {key: json.dumps(section) for key, section in variables.items()}
    return {key: json.loads(re.sub(r"\$\{(.*?)\}", value_at, text)) for key, text in texts.items() if "${" in text}


@contextmanager
def one_liners(lab, count):
    """Tenants as Cluster API leaves them, in an installation of their own. One API server stands for all clusters."""
    run, cluster = f"t{secrets.token_hex(4)}", lab.tenants["a"]
    names = [f"{run}-{number}" for number in range(count)]
    text = json.dumps(VARIABLES)
    for example, length in _PARENTS.items():
        parent = lab.network(length - count.bit_length())
        site.add_parent(lab.netbox, parent)
        text = text.replace(example, parent)
    variables = json.loads(text) | {"tenant_connection": {"installation": run}}
    variables["tenant_argocd"] |= {"argocd_namespace": run, "system_namespace": HOST_NAME, "namespaces": [HOST_NAME]}
    site.add_namespace(lab.management, run)

    def prepare(name, server):
        site.add_namespace(cluster, name)
        site.add_namespace(lab.management, name)
        lab.management.apply(site.kubeconfig_secret(name, name, cluster.config(server=server)))

    with lab.doors(cluster, count) as doors:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(prepare, names, doors))
        yield OneLiners(lab, names, variables)
