# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: netbox_ip_claim
short_description: Claim an IP address in NetBox
version_added: 1.0.0
description:
  - Gives a named claim the lowest free address of a prefix or range, and the same address on every later run.
  - The collection's manual has more in C(docs/reference/netbox.md).
author: The Berth maintainers
extends_documentation_fragment:
  - berth.infra.common
  - berth.infra.common.item
  - berth.infra.netbox
  - berth.infra.netbox.only
  - berth.infra.netbox.claim
  - berth.infra.netbox.ip
options:
  parent_range:
    description: An IP range in NetBox to draw from instead of O(parent_prefix), such as V(10.20.0.10-10.20.0.50).
    type: str
  address:
    description: Ask for this address of the parent. If it is already in NetBox, O(adopt) takes that record over.
    type: str
  reserve_first:
    description:
      - Keep back this many of the parent's first usable addresses. With V(9), the first claim in a /24 gets C(.10).
      - A claim that has an address keeps it, and O(address) may ask for one that is kept back.
      - Nothing is stored, so give every claim of the parent the same value.
    type: int
  mask:
    description:
      - Store the address with a host mask (/32 or /128), or with its parent's.
      - If not set, a new record gets the mask in O(address) or else a host mask, and an existing one keeps its own.
    type: str
    choices: [host, parent]
  dns_name:
    description: The address's DNS name.
    type: str
  interface:
    description: The interface to assign the address to. Of several machines with one name, O(tenant)'s is meant.
    type: dict
    suboptions:
      name:
        description: The interface's name.
        type: str
        required: true
      device:
        description: Name of its device.
        type: str
      virtual_machine:
        description: Name of its virtual machine, instead of a device.
        type: str
"""

EXAMPLES = r"""
- name: Claim the address of acme's API server
  berth.infra.netbox_ip_claim:
    name: api
    namespace: acme
    parent_prefix: 10.20.0.0/22
    dns_name: acme.k8s.example.test
  register: api

- name: Claim many addresses in one task
  berth.infra.netbox_ip_claim:
    namespace: acme
    parent_prefix: 10.20.0.0/22
    claims: [{name: node-0}, {name: node-1, description: Spare}]

- name: Release one
  berth.infra.netbox_ip_claim:
    name: node-1
    namespace: acme
    state: absent
"""

RETURN = r"""
claims:
  description: One entry for each claim, in the order given. A single claim's keys are also at the top level.
  returned: always
  type: list
  elements: dict
  contains:
    name: {description: The claim's name., type: str}
    status: {description: "V(ready), V(waiting), V(absent) or V(failed).", type: str}
    changed: {description: Whether anything was written., type: bool}
    reason: {description: The cause in one word., type: str}
    msg: {description: The cause in a sentence., type: str}
    namespace: {description: The claim's namespace., type: str}
    id: {description: The record's id in NetBox. Null for one that check mode would create., type: int}
    held_until: {description: When the hold on a released value ends., type: str, sample: "2027-01-09T12:00:00Z"}
    vrf: {description: Name of the record's VRF. Null for the global table., type: str}
    address: {description: The address with the mask that NetBox stores., type: str, sample: 10.20.0.1/32}
    ip: {description: The address alone., type: str, sample: 10.20.0.1}
    prefix_length: {description: The parent's prefix length., type: int, sample: 22}
"""

from ..module_utils._core.netbox.connection import NETBOX_ONLY_OPTIONS
from ..module_utils._core.task.module import Module
from ..module_utils._netbox.api import ADDRESSES

MODULE = Module.of(ADDRESSES, NETBOX_ONLY_OPTIONS)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
