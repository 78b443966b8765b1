---
- name: Offboard tenants
  ansible.builtin.import_playbook: berth.infra.offboard
