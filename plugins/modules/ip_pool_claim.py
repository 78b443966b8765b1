# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ip_pool_claim
short_description: Claim an address or an IPv6 prefix from an in-cluster pool
version_added: 1.0.0
description:
  - Keeps an IPAddressClaim and gives it the lowest free address of its pool, which stays with it until it is released.
  - The collection's manual has more in C(docs/reference/pools.md).
author: The Berth maintainers
extends_documentation_fragment:
  - berth.infra.common
  - berth.infra.common.item
  - berth.infra.common.kubernetes
  - berth.infra.common.metadata
  - berth.infra.netbox
notes:
  - NetBox, its options and its requirements matter only for a pool with C(record_in_netbox).
options:
  name:
    description: Name of the claim. Required, here or in each item.
    type: str
  namespace:
    description: Namespace of the claim. Required, here or in each item.
    type: str
  pool:
    description: Name of the pool. Required with O(state=present). A claim cannot move to another pool.
    type: str
  pool_scope:
    description: Whether the pool is in the claim's namespace or global.
    type: str
    choices: [namespace, cluster]
    default: namespace
  pool_type:
    description: Needed only to choose a prefix pool where an address pool has the same name.
    type: str
    choices: [address, prefix]
  address:
    description: Ask for this address or block. The claim gets it, or fails and leaves nothing behind.
    type: str
  cluster_name:
    description: A Cluster API Cluster in the same namespace. The claim waits while that is missing or paused.
    type: str
  previous_name:
    description:
      - The claim's earlier name, in the same namespace and pool. It takes over its address, and that claim goes.
      - The option does nothing once that is done, or with O(state=absent). The provider must not be running.
    type: str
  force:
    description: Release the address even though a LoadBalancer Service in the claim's namespace uses it.
    type: bool
    default: false
  claims:
    description: Many claims at once. Each is a dictionary of the options for one; the top-level ones are defaults.
    type: list
    elements: raw
"""

EXAMPLES = r"""
- name: Keep the pool
  berth.infra.ip_pool:
    name: nodes
    namespace: acme
    addresses: [10.30.0.0/24, 10.30.1.10-10.30.1.20]
    prefix: 23
    gateway: 10.30.0.1

- name: Claim addresses for two nodes, and a given one for the API
  berth.infra.ip_pool_claim:
    namespace: acme
    pool: nodes
    claims:
      - name: node-0
      - name: node-1
      - {name: api, address: 10.30.1.10}
  register: nodes

- name: Rename one, and keep its address
  berth.infra.ip_pool_claim:
    name: control-0
    previous_name: node-0
    namespace: acme
    pool: nodes

- name: Release one
  berth.infra.ip_pool_claim:
    name: node-1
    namespace: acme
    state: absent
"""

RETURN = r"""
claims:
  description: One entry for each item, in the order given. A single item's keys are also at the top level.
  returned: always
  type: list
  elements: dict
  contains:
    name: {description: The item's name., type: str}
    status: {description: "V(ready), V(waiting), V(absent) or V(failed).", type: str}
    changed: {description: Whether anything was written., type: bool}
    reason: {description: The cause in one word., type: str}
    msg: {description: The cause in a sentence., type: str}
    namespace: {description: The claim's namespace., type: str}
    pool: {description: Name of its pool., type: str}
    address: {description: The address or block with its prefix length., type: str, sample: 10.30.0.2/23}
    ip: {description: The address alone., type: str, sample: 10.30.0.2}
    prefix_length: {description: The prefix length alone., type: int, sample: 23}
    gateway: {description: The pool's gateway when the address was given out., type: str}
"""

from ..module_utils._core.kube.connection import KUBE_OPTIONS
from ..module_utils._core.netbox.connection import NETBOX_OPTIONS
from ..module_utils._core.task.module import Module
from ..module_utils._pool_records.api import CLAIMS

MODULE = Module.of(CLAIMS, KUBE_OPTIONS | NETBOX_OPTIONS)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
