---
- name: Onboard tenants
  ansible.builtin.import_playbook: berth.infra.onboard
