# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: installation
short_description: Prepare NetBox and a management cluster for Berth
version_added: 1.0.0
description:
  - Makes NetBox's hash field, the resource definitions that the cluster lacks, and the cluster roles C(berth) and
    C(berth-reconcile) with the least rights that Berth needs. The playbook C(berth.infra.setup) runs it.
  - A resource definition that is already there is never changed.
  - It needs an administrator's credentials. It takes all of C(tenant_connection), and ignores Argo CD's part.
  - The collection's manual has more in C(docs/how-to/set-up.md).
author: The Berth maintainers
extends_documentation_fragment:
  - berth.infra.common
  - berth.infra.common.kubernetes
  - berth.infra.netbox
  - berth.infra.argocd
options:
  parts:
    description: What to prepare. The default is everything for which a connection is configured.
    type: list
    elements: str
    choices: [netbox, definitions, rbac]
  service_account:
    description: An account to bind both cluster roles to, as C(namespace/name). It is made if it is missing.
    type: str
"""

EXAMPLES = r"""
- name: Prepare everything, with an account for scheduled runs
  berth.infra.installation:
    service_account: berth-system/berth
"""

RETURN = r"""
objects:
  description: One entry for the hash field, one for each resource definition and one for the cluster roles.
  returned: always
  type: list
  elements: dict
  contains:
    name: {description: What the entry is about., type: str}
    status: {description: V(ready) or V(failed)., type: str}
    changed: {description: Whether anything was written., type: bool}
    reason: {description: The cause in one word., type: str}
    msg: {description: The cause in a sentence., type: str}
"""

from ..module_utils._core.task.module import Module
from ..module_utils._installation import api
from ..module_utils._tenants.sections import CONNECTION_OPTIONS

MODULE = Module(CONNECTION_OPTIONS | api.OPTIONS, api.run)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
