---
- name: Stop without a plan
  ansible.builtin.import_playbook: require-plan.yml

- name: Onboard tenants as planned
  ansible.builtin.import_playbook: berth.infra.onboard
  vars:
    tenant_plan: "{{ berth_plan }}"
