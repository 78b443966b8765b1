---
# Ansible charges for every host of every task, so only one task runs for each host. The first host to reach it serves
# all tenants. A run_once task could not do that: its `when` and `environment` are the first host's alone.
- name: Serve and report
  block:
    - name: Choose the stages # This puts their tags into --list-tags. The next task reads the run's tags itself.
      berth.infra.tenant_fleet: {step: stages}
      run_once: true
      ignore_errors: true # noqa: ignore-errors (one host's broken keyword would fail them all)
      tags: [addresses, netbox, pools, ingress, argocd, memcached, offboard]

    - name: Serve all tenants
      berth.infra.tenant_fleet: {step: serve}
      register: tenant_result
      tags: [always]
  always:
    - name: Show what each tenant has
      berth.infra.tenant_fleet: {step: table}
      run_once: true
      ignore_errors: true # noqa: ignore-errors (as above)
      tags: [always]
