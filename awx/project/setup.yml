---
- name: Prepare NetBox and the management cluster
  ansible.builtin.import_playbook: berth.infra.setup
