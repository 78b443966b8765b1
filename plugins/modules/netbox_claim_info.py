# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: netbox_claim_info
short_description: Read claims and the use of prefixes from NetBox
version_added: 1.0.0
description:
  - Lists the claims of this installation and of netbox-operator, and changes nothing.
  - A record that lost a race or is not yet confirmed is never listed.
author: The Berth maintainers
extends_documentation_fragment:
  - berth.infra.common
  - berth.infra.netbox
  - berth.infra.netbox.only
options:
  kinds:
    description: Which claims to list. All kinds if not set; an empty list reads only the use of O(parent_prefixes).
    type: list
    elements: str
    choices: [address, prefix, range]
  namespace:
    description: Only claims in this namespace.
    type: str
  name:
    description: Only claims of this name.
    type: str
  part_of:
    description: Only claims of this Berth tenant.
    type: str
  vrf:
    description: Only claims and prefixes in this VRF, by name or route distinguisher. V(global) is the global table.
    type: str
  parent_prefixes:
    description: Prefixes whose use to report.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Read acme's claims, and see how full their parent is
  berth.infra.netbox_claim_info:
    namespace: acme
    parent_prefixes: [10.20.0.0/22]
  register: held
"""

RETURN = r"""
claims:
  description:
    - The claims, sorted by kind, namespace and name.
    - Each also has the values that its kind's module returns, such as C(address), C(prefix) or C(start_address).
      C(prefix_length) is the stored mask's, as a record does not name its parent.
  returned: success
  type: list
  elements: dict
  contains:
    kind: {description: "V(address), V(prefix) or V(range).", type: str}
    namespace: {description: The claim's namespace., type: str}
    name: {description: The claim's name., type: str}
    state: {description: "V(live), V(released) for a record that was preserved, or V(held).", type: str}
    held_until: {description: When a hold ends., type: str}
    installation: {description: The Berth installation. Null for a record of netbox-operator's., type: str}
    part_of: {description: The Berth tenant., type: str}
    preserve_in_netbox: {description: Whether a release leaves the record in NetBox., type: bool}
    hash: {description: The restoration hash., type: str}
    tenant: {description: Name of the NetBox tenant., type: str}
    id: {description: The record's id in NetBox., type: int}
    vrf: {description: Name of the record's VRF. Null for the global table., type: str}
usage:
  description: One entry for each of O(parent_prefixes) in each VRF that has it, counted in addresses.
  returned: success
  type: list
  elements: dict
  contains:
    prefix: {description: The prefix., type: str}
    vrf: {description: Name of its VRF., type: str}
    size: {description: Its usable addresses. All of them if it has child prefixes., type: int}
    used: {description: "Those taken by addresses, populated ranges and child prefixes.", type: int}
    free: {description: The rest., type: int}
"""

from ..module_utils._core.netbox.connection import NETBOX_ONLY_OPTIONS
from ..module_utils._core.task.module import Module
from ..module_utils._netbox import info

MODULE = Module(NETBOX_ONLY_OPTIONS | info.OPTIONS, info.run)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
