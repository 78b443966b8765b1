---
- name: Serve custom resources
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Reconcile
      ansible.builtin.import_role:
        name: berth.infra.reconcile

    - name: Leave the counts as an artifact of the job
      ansible.builtin.set_stats:
        data:
          berth_reconcile: "{{ reconcile_result.kinds }}"
        aggregate: false
