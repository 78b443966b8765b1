---
- name: Serve custom resources
  ansible.builtin.import_playbook: berth.infra.reconcile
  vars:
    reconcile_installation: >-
      {{ (hostvars[groups.get('tenants', []) | first | default('localhost')].get('tenant_connection') or {})
      .get('installation', '') }}
