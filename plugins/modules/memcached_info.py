# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: memcached_info
short_description: Read memcached sets and how to reach them
version_added: 1.0.0
description:
  - Lists the memcached sets of this Berth installation as they are in the cluster. It changes nothing.
author: The Berth maintainers
extends_documentation_fragment:
  - berth.infra.common
  - berth.infra.common.kubernetes
requirements:
  - cryptography >= 42
options:
  name:
    description: Only sets of this name. A control plane's set is called C(OpenStackControlPlane/NAME).
    type: str
  namespace:
    description: Only sets in this namespace.
    type: str
  part_of:
    description: Only this Berth tenant's sets.
    type: str
"""

EXAMPLES = r"""
- name: Read acme's caches
  berth.infra.memcached_info:
    namespace: acme
  register: caches
"""

RETURN = r"""
sets:
  description: The sets, by namespace and name.
  returned: success
  type: list
  elements: dict
  contains:
    name: {description: The set's name., type: str}
    namespace: {description: The set's namespace., type: str}
    part_of: {description: "Its tenant, or null.", type: str}
    status: {description: "V(ready), V(waiting), or V(failed) if a workload cannot be read.", type: str}
    reason: {description: The worst instance's cause in one word., type: str}
    msg: {description: Every instance that is not ready and why., type: str}
    backend: {description: "V(native), V(operator), or null before there is a workload.", type: str}
    certificates_expire_at: {description: "The earliest end of a certificate, in UTC, or null.", type: str}
    ca_rotation: {description: "V(trusting) or V(retiring) while the CA is replaced, or else null.", type: str}
    instances:
      description: For each instance, under its name, the keys that M(berth.infra.memcached_set) returns and these.
      type: dict
      contains:
        image: {description: The workload's image., type: str}
        servers_with_inet:
          description:
            - The servers as python-memcached wants them, C(inet:HOST:PORT) or C(inet6:[HOST]:PORT).
            - The port is the plain one, unless that is closed or the verify mode is V(Require).
          type: list
"""

from ..module_utils._core.kube.connection import KUBE_OPTIONS
from ..module_utils._core.task.module import Module
from ..module_utils._memcached import info

MODULE = Module(KUBE_OPTIONS | info.OPTIONS, info.run, needs=("cryptography",))


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
