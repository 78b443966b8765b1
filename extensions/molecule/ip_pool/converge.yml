---
- name: Converge
  hosts: localhost
  gather_facts: false
  roles:
    - berth.infra.ip_pool
