---
- name: Audit tenants
  ansible.builtin.import_playbook: berth.infra.audit
