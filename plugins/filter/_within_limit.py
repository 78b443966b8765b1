"""A guard for the playbooks' ``hosts``."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _within_limit
short_description: Refuse a limit on an empty inventory (internal)
description:
  - Ansible fails if C(--limit) matches no host, unless the inventory is empty or does not parse. It then skips every
    play and exits 0, so no task can say what is wrong.
positional: hosts, limit
options:
  _input: {description: The play's host pattern., type: str, required: true}
  hosts: {description: All hosts of the inventory., type: list, elements: str, required: true}
  limit: {description: The value of C(--limit); empty without one., type: str, required: true}
"""

EXAMPLES = r"""
- name: Serve the tenants
  hosts: "{{ 'tenants' | berth.infra._within_limit(groups.all, ansible_limit | default('')) }}"
"""

RETURN = r"""
_value: {description: The same pattern., type: str}
"""

from collections.abc import Callable, Sequence

from ansible.errors import AnsibleFilterError


def within_limit(pattern: str, hosts: Sequence[str], limit: str) -> str:
    if limit and not hosts and "localhost" not in limit:
        fix = "Correct it, or the path after -i."
        raise AnsibleFilterError(f"--limit matches no host, as the inventory is empty or does not parse. {fix}")
    return pattern


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"_within_limit": within_limit}
