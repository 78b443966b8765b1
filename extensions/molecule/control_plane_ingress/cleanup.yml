---
- name: Clean up
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.infra.control_plane_ingress
      vars:
        control_plane_ingress_state: absent
