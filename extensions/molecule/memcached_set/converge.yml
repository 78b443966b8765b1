---
- name: Converge
  hosts: localhost
  gather_facts: false
  roles:
    - berth.infra.memcached_set
