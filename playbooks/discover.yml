---
- name: Discover tenants
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Read the servers and write the inventory
      berth.infra.tenant_discover:
        out: "{{ discover_out | default('') }}"
        namespaces: "{{ discover_namespaces | default('') }}"
        overwrite: "{{ discover_overwrite | default('') }}"
