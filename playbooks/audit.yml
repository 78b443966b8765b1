---
- name: Audit tenants
  # With localhost, the audit also runs when no tenant is left.
  hosts: "{{ 'tenants:localhost' | berth.infra._within_limit(groups.all, ansible_limit | default('')) }}"
  connection: local
  gather_facts: false
  strategy: linear # noqa: run-once[play]
  tasks:
    - name: Audit and report
      ansible.builtin.import_role:
        name: berth.infra.audit
        rolespec_validate: false # The role checks its variables in one go; Ansible would add a task for each host.
