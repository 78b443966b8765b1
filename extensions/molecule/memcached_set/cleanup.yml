---
- name: Clean up
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.infra.memcached_set
      vars:
        memcached_set_state: absent
