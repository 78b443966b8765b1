---
- name: Converge
  hosts: localhost
  gather_facts: false
  roles:
    - berth.infra.netbox_claims
