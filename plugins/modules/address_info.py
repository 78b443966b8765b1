# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: address_info
short_description: Say who holds an address, in NetBox and in the pools
version_added: 1.0.0
description:
  - Finds the NetBox records, IPAddresses and pools that contain an address, whoever made them. It only reads.
  - A server that cannot be read fails the task.
  - The collection's manual has more in C(docs/how-to/look-up.md).
author: The Berth maintainers
extends_documentation_fragment:
  - berth.infra.common
  - berth.infra.common.kubernetes
  - berth.infra.netbox
options:
  address:
    description: An IPv4 or IPv6 address. A prefix length after it is ignored.
    type: str
    required: true
  vrf:
    description:
      - Only NetBox's records in this VRF, by name or route distinguisher. V(global) is the global table.
      - Pools have no VRF, and are always listed.
    type: str
  sources:
    description: The servers to ask. Without it both are, and one that has no connection is left out with a warning.
    type: list
    elements: str
    choices: [netbox, cluster]
"""

EXAMPLES = r"""
- name: Find out who has an address
  berth.infra.address_info:
    address: 10.20.0.3
  register: found

- name: Show it
  ansible.builtin.debug:
    var: found.lines
"""

RETURN = r"""
address: {description: The address in its usual spelling and without a length., returned: success, type: str}
held:
  description: Whether an IPAddress has it, it is a pool's gateway, or a NetBox record holds it.
  returned: success
  type: bool
tenants: {description: The Berth tenants among its holders., returned: success, type: list, elements: str}
sources: {description: The servers that were asked., returned: success, type: list, elements: str}
lines: {description: The answer in sentences. Their wording may change., returned: success, type: list, elements: str}
netbox:
  description: The records that contain the address, by VRF, the narrowest first.
  returned: success
  type: list
  elements: dict
  contains:
    kind: {description: "V(address), V(range) or V(prefix).", type: str}
    id: {description: The record's id in NetBox., type: int}
    value: {description: "Its address, its two ends or its prefix.", type: str}
    vrf: {description: Name of its VRF. Null for the global table., type: str}
    holds:
      description: False for a prefix, or a range that is not marked populated, that is no claim's.
      type: bool
    owner: {description: "V(claim), V(netbox-operator), V(pool) for a recorded pool's, or V(other).", type: str}
    namespace: {description: The claim's namespace., type: str}
    name: {description: The claim's name. Null for a pool's gateway., type: str}
    pool: {description: The recorded pool., type: str}
    part_of: {description: The Berth tenant., type: str}
    installation: {description: The Berth installation., type: str}
    state: {description: "Of a NetBox claim: V(live), V(unconfirmed), V(held) or V(released).", type: str}
    held_until: {description: When a hold ends., type: str}
    status: {description: Its status in NetBox., type: str}
    tenant: {description: Name of the NetBox tenant., type: str}
    description: {description: Its description., type: str}
    dns_name: {description: An address's DNS name., type: str}
    interface: {description: An address's interface and its device or virtual machine., type: str}
holders:
  description: The IPAddress objects with the address, or with a block around it. Those of any provider count.
  returned: success
  type: list
  elements: dict
  contains:
    namespace: {description: The object's namespace., type: str}
    name: {description: Its name and that of its claim., type: str}
    address: {description: The address or block with its prefix length., type: str}
    pool: {description: Its pool., type: str}
    pool_kind: {description: That pool's kind., type: str}
    part_of: {description: "Its Berth tenant, or else that of its pool.", type: str}
    installation: {description: The Berth installation., type: str}
    cluster: {description: The Cluster that its label names., type: str}
    state: {description: "V(live), V(pending), V(restored) or V(terminating).", type: str}
    previous_name: {description: The holder that it is replacing while a claim is renamed., type: str}
pools:
  description: The in-cluster pools that list the address, or have it as their gateway.
  returned: success
  type: list
  elements: dict
  contains:
    namespace: {description: The pool's namespace; null for a global pool., type: str}
    name: {description: Its name., type: str}
    kind: {description: Its Kubernetes kind., type: str}
    part_of: {description: The Berth tenant., type: str}
    installation: {description: The Berth installation., type: str}
    state: {description: "V(given), V(free), V(gateway), V(kept_back), or V(invalid) for a broken pool.", type: str}
"""

from ..module_utils._core.kube.connection import KUBE_OPTIONS
from ..module_utils._core.netbox.connection import NETBOX_OPTIONS
from ..module_utils._core.task.module import Module
from ..module_utils._whois import api

MODULE = Module(KUBE_OPTIONS | NETBOX_OPTIONS | api.OPTIONS, api.run, needs=("netaddr",))


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
