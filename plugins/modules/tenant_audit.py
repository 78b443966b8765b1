# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: tenant_audit
short_description: The work of the audit role (internal)
version_added: 1.0.0
description:
  - Audits all of a play's tenants in one task, prints a table and writes the report. It runs on the controller only.
  - It sends no write to any server, and it writes the report in check mode too.
  - This is a part of the role C(berth.infra.audit), which also fails on findings. Use the role.
author: The Berth maintainers
options:
  usage_threshold:
    description: A pool or NetBox parent that is at least this full, in percent, is a finding.
    type: int
    default: 80
  expiry_days:
    description: A certificate or token with at most this many days left is a finding.
    type: int
    default: 14
  inventory_is_whole:
    description: Whether the group C(tenants) has every tenant, so that objects of any other are findings.
    type: bool
    default: false
  report_dir:
    description: The folder for C(audit.json), C(audit.prom) and C(audit.html). It is made if missing.
    type: path
    default: berth-audit
"""

EXAMPLES = r"""
- name: Audit the play's tenants
  ansible.builtin.import_role:
    name: berth.infra.audit
"""

RETURN = r"""
clean:
  description: Whether nothing was found, or only what is advisory.
  returned: success
  type: bool
findings:
  description: The number of findings.
  returned: success
  type: int
advisory:
  description: The number of findings that do not fail the audit.
  returned: success
  type: int
counts:
  description: The number of findings of each kind.
  returned: success
  type: dict
tenants:
  description: The number of tenants that were audited.
  returned: success
  type: int
skipped_checks:
  description: What was left out, and why.
  returned: success
  type: list
  elements: str
started_at:
  description: When the audit started, in UTC.
  returned: success
  type: str
help:
  description: Where the manual explains the findings' reasons.
  returned: unless clean
  type: str
files:
  description: The paths of the report's files, under C(json), C(prom) and C(html).
  returned: success
  type: dict
"""

from ..module_utils._audit.model import OPTIONS

__all__ = ["OPTIONS"]
