---
- name: Clean up
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.infra.ip_pool
      vars:
        ip_pool_state: absent
