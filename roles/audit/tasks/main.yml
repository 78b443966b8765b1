---
# Ansible drops the statistics of a failed task, so one task reports and another fails.
- name: Audit
  run_once: true
  block:
    - name: Audit all tenants and write the report
      berth.infra.tenant_audit:
        usage_threshold: "{{ audit_usage_threshold | default('') }}"
        expiry_days: "{{ audit_expiry_days | default('') }}"
        inventory_is_whole: "{{ audit_inventory_is_whole | default('') }}"
        report_dir: "{{ audit_report_dir | default('') }}"
      register: audit_result

    - name: Fail if anything was found
      ansible.builtin.assert:
        that: audit_result.clean
        fail_msg: "{{ audit_result.msg }} {{ audit_result.help | default('') }}"
        quiet: true
