---
- name: Onboard tenants
  hosts: >- # With no tenants, localhost says so.
    {{ ('tenants' if groups.get('tenants') else 'localhost')
    | berth.infra._within_limit(groups.all, ansible_limit | default('')) }}
  connection: local
  gather_facts: false
  strategy: linear # noqa: run-once[play]
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Look at tenant_summary_only
      ansible.builtin.include_role:
        name: berth.infra.tenant
        tasks_from: summary
        rolespec_validate: false
      when: tenant_summary_only | default(false) | string | trim | lower in ['true', 'yes', 'on', '1']
      run_once: true # noqa: run-once[task]
      tags: [always]
      vars:
        _berth_group_expected: true

    - name: Serve the tenants
      ansible.builtin.import_role:
        name: berth.infra.tenant
        rolespec_validate: false # The role checks its variables in one go; Ansible would add a task for each host.
      vars:
        _berth_group_expected: true
