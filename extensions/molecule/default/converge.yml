---
- name: Onboard
  ansible.builtin.import_playbook: berth.infra.onboard
