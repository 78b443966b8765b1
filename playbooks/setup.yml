---
- name: Prepare NetBox and the management cluster for Berth
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    berth_first_tenant: "{{ groups.get('tenants', []) | first | default('localhost') }}"
  module_defaults:
    berth.infra.installation: "{{ hostvars[berth_first_tenant].get('tenant_connection') or {} }}"
  tasks:
    - name: Make the hash field, the missing resource definitions and the cluster roles
      berth.infra.installation:
        service_account: "{{ setup_service_account | default('') }}"
        parts: "{{ setup_parts | default('') }}"
      register: berth_installed

    - name: Show what changed
      ansible.builtin.debug:
        msg: "{{ berth_installed.objects | selectattr('changed') | map(attribute='name') | join(', ') or 'Nothing' }}"
