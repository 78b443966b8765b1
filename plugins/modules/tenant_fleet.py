# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: tenant_fleet
short_description: The steps of the tenant role (internal)
version_added: 1.0.0
description:
  - Serves all of a play's tenants in one task, and hands each host its own result. It runs on the controller only.
  - This is a part of the role C(berth.infra.tenant) and may change with it. Use the role.
author: The Berth maintainers
options:
  step:
    description: The step to take.
    type: str
    required: true
    choices: [name, stages, serve, table, fleet, verdict]
  tenants:
    description: The tenants to offboard, which V(name) checks.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Serve the play's tenants
  ansible.builtin.import_role:
    name: berth.infra.tenant
"""

RETURN = r"""
tenants:
  description: The checked names.
  returned: from the step V(name)
  type: list
  elements: str
unlisted:
  description: Those of them that the inventory does not list.
  returned: from the step V(name)
  type: list
  elements: str
stages:
  description: The stages that the run's tags select.
  returned: from the step V(stages)
  type: list
  elements: str
"""

from ..module_utils._core.task.options import Options

OPTIONS: Options = {
    "step": {"type": "str", "required": True, "choices": ["name", "stages", "serve", "table", "fleet", "verdict"]},
    "tenants": {"type": "list", "elements": "str"},
}
