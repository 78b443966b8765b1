# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: outputs_config_map
short_description: Publish a tenant's values in a ConfigMap
version_added: 1.0.0
description:
  - Keeps the ConfigMap C(<name>-outputs), as the C(tenant) role does for C(tenant_outputs). Outputs are not secret.
  - The collection's manual has more in C(docs/reference/outputs.md).
author: The Berth maintainers
extends_documentation_fragment:
  - berth.infra.common
  - berth.infra.common.item
  - berth.infra.common.kubernetes
options:
  name:
    description: Whose outputs these are. The ConfigMap's name adds C(-outputs). Required, here or in each item.
    type: str
  namespace:
    description: Namespace of the ConfigMap. Required, here or in each item.
    type: str
  values:
    description:
      - The outputs by name. Required with O(state=present), unless O(keep) is given.
      - A name has up to 63 letters, digits, C(-), C(_) and C(.), and starts and ends with a letter or digit.
      - Text is stored as it is. Whole numbers, booleans, lists and mappings are stored as JSON. Quote a fraction.
      - At most 200 outputs, and 64 KiB in all.
    type: dict
  keep:
    description:
      - Names whose stored value stays, such as those that cannot be read just now.
      - If none is stored, the name gets its entry of O(values), or else is left out.
    type: list
    elements: str
  config_maps:
    description: Many ConfigMaps at once. Each is a dictionary of the options for one; the top-level ones are defaults.
    type: list
    elements: raw
"""

EXAMPLES = r"""
- name: Publish two values in the ConfigMap acme-outputs
  berth.infra.outputs_config_map:
    name: acme
    namespace: acme
    values:
      api_ip: 10.20.0.3
      pod_cidr: 10.64.0.0/20

- name: Change one, and keep the other as it is stored
  berth.infra.outputs_config_map:
    name: acme
    namespace: acme
    values:
      pod_cidr: 10.64.16.0/20
    keep: [api_ip]
  register: published

- name: Use the kept one. Jinja needs the brackets, as every mapping has a method of that name.
  ansible.builtin.debug:
    msg: "{{ published['values'].api_ip }}"
"""

RETURN = r"""
config_maps:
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
    namespace: {description: The ConfigMap's namespace., type: str}
    config_map: {description: The ConfigMap's name., type: str, sample: acme-outputs}
    values:
      description: The outputs as text, the kept ones included. Read it as C(result['values']).
      type: dict
"""

from ..module_utils._core.kube.connection import KUBE_OPTIONS
from ..module_utils._core.task.module import Module
from ..module_utils._outputs.api import CONFIG_MAPS

MODULE = Module.of(CONFIG_MAPS, KUBE_OPTIONS)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
