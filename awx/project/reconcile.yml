---
- name: Serve custom resources
  ansible.builtin.import_playbook: berth.infra.reconcile
