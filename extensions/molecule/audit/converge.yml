---
- name: Converge
  hosts: tenants
  gather_facts: false
  tasks:
    - name: Audit, which fails on its findings
      block:
        - name: Audit
          ansible.builtin.import_role:
            name: berth.infra.audit
      rescue:
        - name: Check that findings are the cause
          ansible.builtin.assert:
            that: audit_result.counts.drift > 0
