# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ip_pool_info
short_description: Read in-cluster pools and who holds their addresses
version_added: 1.0.0
description:
  - Lists pools of all four kinds, whoever made them. Counts come from the addresses, not from the pool's status.
author: The Berth maintainers
extends_documentation_fragment:
  - berth.infra.common
  - berth.infra.common.kubernetes
options:
  name:
    description: Only pools of this name.
    type: str
  namespace:
    description: Only pools in this namespace. Ignored with O(scope=cluster).
    type: str
  scope:
    description: Only namespaced pools, or only global ones.
    type: str
    choices: [namespace, cluster]
  holders:
    description: Whether to list each pool's holders. Turn it off to keep the result small.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Read acme's pools
  berth.infra.ip_pool_info:
    namespace: acme
  register: found
"""

RETURN = r"""
pools:
  description: The pools that match, by namespace and name.
  returned: success
  type: list
  elements: dict
  contains:
    name: {description: The pool's name., type: str}
    namespace: {description: Its namespace; null for a global pool., type: str}
    kind: {description: Its Kubernetes kind., type: str}
    scope: {description: V(namespace) or V(cluster)., type: str}
    type: {description: V(address) or V(prefix)., type: str}
    part_of: {description: The Berth tenant that it belongs to., type: str}
    paused: {description: Whether it is paused., type: bool}
    terminating: {description: Whether it is being deleted., type: bool}
    error: {description: What is wrong with its spec. It then has no ranges and no counts., type: str}
    overlap: {description: A sentence that names another listed pool with some of the same addresses., type: str}
    prefix_length: {description: The prefix length that claims get., type: int}
    gateway: {description: The gateway that claims get., type: str}
    ranges:
      description: What it can hand out, held or not, in order.
      type: list
      elements: dict
      contains:
        first: {description: The range's first address., type: str}
        last: {description: Its last address., type: str}
    counts:
      description: The true figures, in blocks for a prefix pool.
      type: dict
      contains:
        total: {description: How many the pool can hand out., type: int}
        used: {description: How many IPAddress objects it has., type: int}
        free: {description: How many more claims fit., type: int}
        out_of_range: {description: How many held addresses it would not hand out today., type: int}
    holders:
      description: Its IPAddress objects, by address.
      type: list
      elements: dict
      contains:
        name: {description: The object's name and that of its claim., type: str}
        namespace: {description: Its namespace., type: str}
        address: {description: The address or block with its prefix length., type: str}
        ip: {description: The address alone; null if it is not valid., type: str}
        pending: {description: Whether it is being confirmed or renamed. Its claim is yet to be told it., type: bool}
        duplicate: {description: Whether another confirmed holder in this pool has the same address., type: bool}
"""

from ..module_utils._core.kube.connection import KUBE_OPTIONS
from ..module_utils._core.task.module import Module
from ..module_utils._pools import info

MODULE = Module(KUBE_OPTIONS | info.OPTIONS, info.run)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
