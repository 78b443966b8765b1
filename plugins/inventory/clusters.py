"""The inventory plugin ``berth.infra.clusters``."""

from __future__ import annotations

DOCUMENTATION = r"""
name: clusters
short_description: Make a tenant of each Cluster and TenantControlPlane
description:
  - Puts the management cluster's Cluster API Clusters and Kamaji TenantControlPlanes into the group C(tenants).
    The file's name must end in C(.berth.yml) or C(.berth.yaml).
  - Each host gets C(tenant_namespace), C(berth_kind), C(berth_uid), C(berth_labels), C(berth_annotations) and
    C(berth_kubeconfig_secret). Their values are never templated.
  - Clusters of one name in different namespaces give one host with only C(berth_conflict), which fails when served.
  - If the management cluster cannot be read, the command ends with an error.
extends_documentation_fragment:
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
  - berth.infra.common.kubernetes
options:
  plugin:
    description: The name of this plugin.
    type: str
    required: true
    choices: [berth.infra.clusters]
  namespaces:
    description: The namespaces to look in. Without it, all.
    type: list
    elements: str
    default: []
  label_selector:
    description: Take only the clusters with these labels, written as for C(kubectl --selector).
    type: str
  kinds:
    description: V(Cluster), V(TenantControlPlane) or both, which must be installed. Without it, those that are.
    type: list
    elements: str
    default: []
  request_timeout:
    description: Seconds that the management cluster may stay silent.
    type: int
    default: 30
"""

EXAMPLES = r"""
# inventory/clusters.berth.yml
plugin: berth.infra.clusters
label_selector: example.com/served-by=berth
keyed_groups:
  - key: berth_labels.tier
    prefix: tier
groups:
  hosted: berth_kind == 'TenantControlPlane'
compose:
  tenant_protected: berth_labels.tier | default('') == 'gold'
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.utils.display import Display

from ..module_utils._core.errors import as_failure
from ..module_utils._core.kube import names
from ..module_utils._core.kube.connection import KUBE_OPTIONS
from ..module_utils._core.task.context import COMMON_OPTIONS, Context, Mode
from ..module_utils._core.task.options import Options, Params, validate
from ..module_utils._tenants.inventory import clusters
from ..module_utils._tenants.inventory.clusters import TenantCluster
from ..module_utils._tenants.inventory.selection import GROUP
from ..module_utils._tenants.tenant import CONFLICT
from ..plugin_utils._local_action import plain, tracer
from ..plugin_utils._text import as_data

_CONNECTION: Options = KUBE_OPTIONS | {"request_timeout": COMMON_OPTIONS["request_timeout"]}
_SELECTION: Options = {
    "namespaces": {"type": "list", "elements": "str", "default": []},
    "label_selector": {"type": "str"},
    "kinds": {"type": "list", "elements": "str", "default": []},
}
# Ansible checks these itself.
_OF_ANSIBLE: Options = {
    name: {"type": "raw"}
    for name in (
        *("plugin", "strict", "compose", "groups", "keyed_groups", "use_extra_vars", "leading_separator"),
        *("cache", "cache_plugin", "cache_timeout", "cache_connection", "cache_prefix"),
    )
}
_RESERVED_NAMES = ("all", "ungrouped", "localhost", "127.0.0.1", GROUP)


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "berth.infra.clusters"
    inventory: Any

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith((".berth.yml", ".berth.yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        try:
            written = plain(self._read_config_data(path), "The file")
            params = validate(_CONNECTION | _SELECTION | _OF_ANSIBLE, written)
            self._add(self._clusters(params, self.get_cache_key(path), may_use_cache=cache))
        except Exception as error:
            # Ansible would turn any exception into a warning, and go on with the other sources' half of each tenant.
            cause = str(error) if isinstance(error, AnsibleError) else as_failure(error).msg
            Display().error(f"The inventory {path} could not be read. {cause}")
            raise SystemExit(1) from None

    def _clusters(self, params: Params, cache_key: str, *, may_use_cache: bool) -> list[TenantCluster]:
        """The clusters, from the cache if that holds the answer of the same server to the same question."""
        connection = validate(COMMON_OPTIONS | KUBE_OPTIONS, {name: params[name] for name in _CONNECTION})
        kube = Context(connection, Mode(check=True, trace=tracer(no_log=False))).kube
        question = {"server": kube.transport.endpoint.server} | {name: params[name] for name in _SELECTION}
        is_cached = self.get_option("cache")
        remembered = self._cache.get(cache_key) if is_cached and may_use_cache else None
        if remembered and remembered["question"] == question:
            return [TenantCluster(**cluster) for cluster in remembered["clusters"]]

        namespaces = [names.dns_label(name, "namespaces entry") for name in params["namespaces"]]
        found = clusters.read(
            kube, clusters.required_kinds(kube, params["kinds"]), namespaces, params["label_selector"]
        )
        if is_cached:
            self._cache[cache_key] = {"question": question, "clusters": [asdict(cluster) for cluster in found]}
        return found

    def _add(self, found: Iterable[TenantCluster]) -> None:
        self.inventory.add_group(GROUP)
        by_name: dict[str, list[TenantCluster]] = defaultdict(list)
        for cluster in found:
            by_name[cluster.name].append(cluster)
        for name, namesakes in by_name.items():
            if name in _RESERVED_NAMES:
                Display().warning(f"{namesakes[0]} is no tenant, as its name has a meaning of its own in Ansible.")
                continue
            self.inventory.add_host(name, group=GROUP)
            rivals = [*self._from_another_source(name, namesakes), *map(str, namesakes)]
            if len(rivals) > 1:
                self._report_conflict(name, rivals)
            else:
                self._describe(namesakes[0])

    def _from_another_source(self, name: str, namesakes: Sequence[TenantCluster]) -> list[str]:
        """The other cluster, if an earlier file of this plugin has given this host one."""
        known = self.inventory.get_host(name).vars
        if "berth_uid" not in known or known["berth_uid"] in (cluster.uid for cluster in namesakes):
            return []
        return [f"{known['berth_kind']} {known['tenant_namespace']}/{name} of another inventory file"]

    def _report_conflict(self, name: str, rivals: Sequence[str]) -> None:
        """The host stays, so that runs fail for it. Left out, a live tenant would silently go unserved."""
        fix = "Rename one, or leave it out with namespaces or label_selector."
        conflict = f"{' and '.join(rivals)} would be the same tenant {name}. {fix}"
        Display().warning(conflict)
        self._set(name, {CONFLICT: conflict})

    def _describe(self, cluster: TenantCluster) -> None:
        host, strict = cluster.name, self.get_option("strict")
        variables = {
            "tenant_namespace": cluster.namespace,
            "berth_kind": cluster.kind,
            "berth_uid": cluster.uid,
            "berth_labels": cluster.labels,
            "berth_annotations": cluster.annotations,
            "berth_kubeconfig_secret": cluster.kubeconfig_secret,
        }
        self._set(host, variables)
        self._set_composite_vars(self.get_option("compose"), self.inventory.get_host(host).vars, host, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), {}, host, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), {}, host, strict)

    def _set(self, host: str, variables: Mapping[str, Any]) -> None:
        for name, value in variables.items():
            self.inventory.set_variable(host, name, as_data(value))
