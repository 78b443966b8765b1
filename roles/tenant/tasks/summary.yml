---
# What the onboard playbook runs with tenant_summary_only. No task runs for more than one host.
- name: Serve and report, without a task for each host
  run_once: true
  block: # A tag here would select every stage.
    - name: Serve the fleet
      berth.infra.tenant_fleet: {step: fleet}
      tags: [always]

    - name: Check that no tenant failed # Ansible drops the artifact of a task that fails.
      berth.infra.tenant_fleet: {step: verdict}
      tags: [always]

    - name: Skip the tasks for each host
      ansible.builtin.meta: end_play
      tags: [always]
