# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ip_pool
short_description: Keep a pool of addresses or IPv6 prefixes in a cluster
version_added: 1.0.0
description:
  - Keeps one of the pools of Cluster API's in-cluster IPAM. No controller is needed.
  - Give O(addresses) for an address pool, or O(prefixes) for a pool of IPv6 blocks.
  - A pool cannot be deleted or shrunk while that would drop an address in use.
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
    description: Name of the pool. Required, here or in each item.
    type: str
  namespace:
    description: Namespace of the pool. Required, unless O(scope=cluster), which ignores it.
    type: str
  scope:
    description: Whether the pool serves its own namespace or, as a global pool, all of them.
    type: str
    choices: [namespace, cluster]
    default: namespace
  addresses:
    description: What to hand out, as single addresses, ranges like V(10.0.0.10-10.0.0.20) and CIDRs of one family.
    type: list
    elements: str
  prefix:
    description:
      - Prefix length of the subnet that holds all O(addresses), as V(24) or V(/24).
      - Required with them, unless they are one CIDR, whose length is then the default.
    type: raw
  gateway:
    description:
      - The gateway that claims are told. An address pool never hands it out.
      - With O(addresses), V(first) or V(last) is the subnet's first or last address that a host can have.
    type: str
  reserve_first:
    description:
      - How many of the lowest usable O(addresses) to keep back. A gateway or an exclusion among them counts.
      - They are stored as excluded addresses.
    type: int
    default: 0
  excluded_addresses:
    description: What not to hand out, written like O(addresses).
    type: list
    elements: str
  allocate_reserved_addresses:
    description: Also hand out the subnet's first address and, in IPv4, its last.
    type: bool
    default: false
  reuse_grace_period:
    description: Seconds for which a released address stays held. A run after that time frees it.
    type: int
    default: 0
  prefixes:
    description: IPv6 CIDRs to cut into blocks, in place of O(addresses).
    type: list
    elements: str
  allocation_prefix_length:
    description: Prefix length of each block of O(prefixes), 64 if left out. It cannot be changed later.
    type: raw
  excluded_prefixes:
    description: Addresses, ranges and CIDRs. A block that touches one is not handed out.
    type: list
    elements: str
  paused:
    description: A paused pool neither allocates nor releases. If left out, a pause that someone else set stays.
    type: bool
  record_in_netbox:
    description:
      - Keep an IP address in NetBox for the gateway and for every address that the pool has given, until its release.
      - The pool then gives out nothing that NetBox has for others, and a pool that was lost gets its addresses back.
      - Turning it off removes the records. With O(state=absent), keep it set to remove those of a pool that is gone.
    type: bool
    default: false
  netbox_tenant:
    description: Name of the NetBox tenant of the records. If left out, each record keeps the one that it has.
    type: str
  create_tenant:
    description: Create O(netbox_tenant) if NetBox lacks it. Berth never deletes one.
    type: bool
    default: false
  netbox_vrf:
    description:
      - The VRF of the records, by name or route distinguisher, or V(global).
      - The default is that of the narrowest prefix around the pool when its first record is made.
    type: str
  move:
    description:
      - Count the pool as new, and its records from another cluster as its own. Each recorded address is restored.
      - Set it for one run after a move, the loss of the cluster, or a restore of etcd. The role has C(tenant_move).
    type: bool
    default: false
  pools:
    description: Many pools at once. Each is a dictionary of the options for one; the top-level ones are defaults.
    type: list
    elements: raw
"""

EXAMPLES = r"""
- name: Keep a pool for acme's nodes
  berth.infra.ip_pool:
    name: nodes
    namespace: acme
    addresses: [10.30.0.0/24, 10.30.1.10-10.30.1.20]
    prefix: 23
    gateway: 10.30.0.1

- name: Keep a pool whose addresses NetBox shows
  berth.infra.ip_pool:
    name: workers
    namespace: acme
    addresses: [10.31.0.0/24]
    gateway: first
    record_in_netbox: true

- name: Keep a pool of /64 blocks for all namespaces
  berth.infra.ip_pool:
    name: pod-networks
    scope: cluster
    prefixes: ["fd00:30::/48"]
"""

RETURN = r"""
pools:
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
    namespace: {description: The pool's namespace; null for a global pool., type: str}
    kind: {description: The pool's Kubernetes kind., type: str}
    gateway: {description: The gateway that the pool gives its claims., type: str}
    prefix_length: {description: The prefix length that the pool gives its claims., type: int}
    counts:
      description: The true figures, in blocks for a prefix pool.
      type: dict
      contains:
        total: {description: How many the pool can hand out., type: int}
        used: {description: How many IPAddress objects it has., type: int}
        free: {description: How many more claims fit., type: int}
        out_of_range: {description: How many held addresses it would not hand out today., type: int}
"""

from ..module_utils._core.kube.connection import KUBE_OPTIONS
from ..module_utils._core.netbox.connection import NETBOX_OPTIONS
from ..module_utils._core.task.module import Module
from ..module_utils._pool_records.api import POOLS

MODULE = Module.of(POOLS, KUBE_OPTIONS | NETBOX_OPTIONS)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
