---
- name: Say who holds an address
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    berth_first_tenant: "{{ groups.get('tenants', []) | first | default('localhost') }}"
    berth_connection: "{{ hostvars[berth_first_tenant].get('tenant_connection') or {} }}"
  module_defaults:
    berth.infra.address_info: "{{ berth_connection | dict2items | rejectattr('key', 'match', 'argocd_') | items2dict }}"
  tasks:
    - name: Ask for the address
      ansible.builtin.fail:
        msg: Name an address, as in -e whois_address=10.20.0.3.
      when: not whois_address | default('', true) | string | trim

    - name: Look in NetBox and in the pools
      berth.infra.address_info:
        address: "{{ whois_address }}"
        vrf: "{{ whois_vrf | default('') }}"
        sources: "{{ whois_sources | default('') }}"
      register: whois_result

    - name: Show who holds it
      ansible.builtin.debug:
        msg: "{{ whois_result.lines }}"
