---
- name: Converge
  hosts: localhost
  gather_facts: false
  roles:
    - berth.infra.control_plane_ingress
