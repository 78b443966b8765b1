# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: netbox_ip_range_claim
short_description: Claim consecutive IP addresses in NetBox
version_added: 1.0.0
description:
  - Gives a named claim a run of free addresses as an IP range, and the same range on every later run.
  - The range is marked populated, so NetBox gives none of its addresses to anyone else.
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
  size:
    description: How many addresses, from 2 to 65536. netbox-operator allows at most 50.
    type: int
  start_address:
    description: Ask for the range that starts here. If it is already in NetBox, O(adopt) takes that record over.
    type: str
"""

EXAMPLES = r"""
- name: Claim addresses for acme's load balancers
  berth.infra.netbox_ip_range_claim:
    name: lb
    namespace: acme
    parent_prefix: 10.21.0.0/22
    size: 8
  register: lb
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
    start_address: {description: The first address with its stored mask., type: str, sample: 10.21.0.1/32}
    end_address: {description: The last address with its stored mask., type: str, sample: 10.21.0.8/32}
    start_ip: {description: The first address alone., type: str, sample: 10.21.0.1}
    end_ip: {description: The last address alone., type: str, sample: 10.21.0.8}
    size: {description: The number of addresses., type: int}
    prefix_length: {description: The parent's prefix length., type: int, sample: 22}
"""

from ..module_utils._core.netbox.connection import NETBOX_ONLY_OPTIONS
from ..module_utils._core.task.module import Module
from ..module_utils._netbox.api import RANGES

MODULE = Module.of(RANGES, NETBOX_ONLY_OPTIONS)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
