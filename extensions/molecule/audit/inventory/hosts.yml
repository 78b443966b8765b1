---
# A tenant that was never onboarded, so there is drift to find.
all:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    audit_report_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/report"
tenants:
  hosts:
    molecule-audit:
      tenant_connection: {installation: molecule-audit}
      tenant_ingress: {hostname: molecule-audit.k8s.example.test, service: {name: api}}
