# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: netbox_prefix_claim
short_description: Claim a prefix in NetBox
version_added: 1.0.0
description:
  - Gives a named claim the lowest free block of a parent prefix, and the same block on every later run.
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
  prefix_length:
    description: Length of the prefix, such as V(28) or V(/28). Required unless O(prefix) is given.
    type: str
  parent_prefix_selector:
    description:
      - Instead of O(parent_prefix), draw from the first prefix with room that matches all of these.
      - The keys are C(tenant) and C(site) (names), C(family) (V(IPv4) or V(IPv6)), and names of custom fields.
    type: dict
  prefix:
    description: Ask for this block of the parent. If it is already in NetBox, O(adopt) takes that record over.
    type: str
  site:
    description: Name or slug of the site that becomes the prefix's scope.
    type: str
"""

EXAMPLES = r"""
- name: Claim acme's pod network
  berth.infra.netbox_prefix_claim:
    name: pods
    namespace: acme
    parent_prefix: 10.64.0.0/12
    prefix_length: 20
    preserve_in_netbox: true
  register: pods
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
    prefix: {description: The claimed prefix., type: str, sample: 10.64.0.0/20}
    parent_prefix: {description: Where it came from. Null if netbox-operator chose that by a selector., type: str}
"""

from ..module_utils._core.netbox.connection import NETBOX_ONLY_OPTIONS
from ..module_utils._core.task.module import Module
from ..module_utils._netbox.api import PREFIXES

MODULE = Module.of(PREFIXES, NETBOX_ONLY_OPTIONS)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
