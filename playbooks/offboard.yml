---
# Removes the tenants in offboard_tenants. The role reads offboard_force and the tenant_* variables.
- name: Choose the tenants to offboard
  # With all, the names are checked whatever --limit leaves.
  hosts: "{{ 'localhost:all' | berth.infra._within_limit(groups.all, ansible_limit | default('')) }}"
  connection: local
  gather_facts: false
  strategy: linear # noqa: run-once[play]
  tags: [always]
  tasks:
    - name: Check offboard_tenants
      berth.infra.tenant_fleet:
        step: name
        tenants: "{{ offboard_tenants | default([]) }}"
      run_once: true # noqa: run-once[task]
      register: berth_named
      vars:
        tenant_state: absent # As below, to see whether anything overrides it.

    - name: Select them, also those that have left the inventory
      ansible.builtin.add_host:
        name: "{{ item }}"
        groups: [tenants, berth_offboarding]
        _berth_unlisted: "{{ true if item in berth_named.unlisted else omit }}" # Their stored protection decides.
      loop: "{{ berth_named.tenants }}"
      changed_when: false

- name: Offboard tenants
  hosts: berth_offboarding
  connection: local
  gather_facts: false
  strategy: linear # noqa: run-once[play]
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Remove the tenants
      ansible.builtin.import_role:
        name: berth.infra.tenant
        rolespec_validate: false
      vars:
        tenant_state: absent
