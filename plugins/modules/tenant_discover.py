# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: tenant_discover
short_description: The work of the discover playbook (internal)
version_added: 1.1.0
description:
  - Reads NetBox and the management cluster, and writes an inventory of their tenants. It runs on the controller only.
  - It sends no write to any server. In check mode it writes no file either.
  - This is a part of the playbook C(berth.infra.discover). Use the playbook.
author: The Berth maintainers
options:
  out:
    description: The file to write. Its name ends with C(.yml) or C(.yaml).
    type: path
  namespaces:
    description: Only the tenants in these namespaces. By default, all.
    type: list
    elements: str
  overwrite:
    description: Whether a file that exists is replaced.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Write an inventory of what exists
  ansible.builtin.import_playbook: berth.infra.discover
  vars:
    discover_out: found.yml
"""

RETURN = r"""
path:
  description: The file.
  returned: success
  type: str
tenants:
  description: The number of tenants in it.
  returned: success
  type: int
comments:
  description: The number of its comments on what is doubtful or left out.
  returned: success
  type: int
"""

from ..module_utils._discover.settings import OPTIONS

__all__ = ["OPTIONS"]
