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
    - name: Serve the tenants
      ansible.builtin.import_role:
        name: berth.infra.tenant
        rolespec_validate: false # The role checks its variables in one go; Ansible would add a task for each host.
      vars:
        _berth_group_expected: true
