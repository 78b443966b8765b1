---
- name: Stop without a plan
  ansible.builtin.import_playbook: require-plan.yml

- name: Offboard tenants as planned
  ansible.builtin.import_playbook: berth.infra.offboard
  vars:
    tenant_plan: "{{ berth_plan }}"
