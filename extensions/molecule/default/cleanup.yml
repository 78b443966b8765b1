---
- name: Offboard
  ansible.builtin.import_playbook: berth.infra.offboard
  vars:
    offboard_tenants: [molecule-job]
