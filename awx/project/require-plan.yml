---
# An approval also follows a plan job that was cancelled, or that broke before it had a plan.
- name: Check that there is a plan
  hosts: localhost:all # So that it is checked whatever the limit leaves.
  connection: local
  gather_facts: false
  strategy: linear # noqa: run-once[play]
  tags: [always]
  tasks:
    - name: Look for the plan job's artifact
      ansible.builtin.assert:
        that: berth_plan is defined
        fail_msg: No plan job has passed berth_plan on, so nothing was changed. Launch the workflow again.
        quiet: true
      run_once: true # noqa: run-once[task]
