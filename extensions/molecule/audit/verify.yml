---
- name: Verify
  hosts: tenants
  gather_facts: false
  vars:
    report: "{{ lookup('ansible.builtin.file', audit_report_dir ~ '/audit.json') | from_json }}"
    drift: "{{ report.findings | selectattr('kind', 'eq', 'drift') | map(attribute='objects') | flatten | join(' ') }}"
  tasks:
    - name: Find the missing Ingress in the second audit's report, so the first did not make it
      ansible.builtin.assert:
        that: "'Ingress molecule-audit/molecule-audit' in drift"
