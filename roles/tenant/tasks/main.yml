---
# Ansible charges for every host of every task. So tags only switch stages on, one task serves all tenants, and one
# more hands each host its result.
- name: Choose the stages
  run_once: true
  block:
    - name: Include NetBox claims
      berth.infra.tenant_fleet: {step: select, stage: netbox}
      tags: [addresses, netbox]

    - name: Include pools and their claims
      berth.infra.tenant_fleet: {step: select, stage: pools}
      tags: [addresses, pools]

    - name: Include the control-plane ingress
      berth.infra.tenant_fleet: {step: select, stage: ingress}
      tags: [ingress]

    - name: Include the Argo CD registration
      berth.infra.tenant_fleet: {step: select, stage: argocd}
      tags: [argocd]

    - name: Include memcached
      berth.infra.tenant_fleet: {step: select, stage: memcached}
      tags: [memcached]

    - name: Include the removal of absent tenants
      berth.infra.tenant_fleet: {step: select, stage: offboard}
      tags: [offboard]

- name: Serve and report
  tags: [always]
  block:
    - name: Serve all tenants
      berth.infra.tenant_fleet: {step: serve}
      run_once: true

    - name: Hand each tenant its result
      berth.infra.tenant_fleet: {step: result}
      register: tenant_result
  always:
    - name: Show what each tenant has
      berth.infra.tenant_fleet: {step: table}
      run_once: true
