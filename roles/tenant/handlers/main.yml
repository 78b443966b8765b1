---
# Fails the run for what is no host's fault. The task that shows the plan cannot, as it has to ignore errors.
- name: Check that the plan was applied whole
  berth.infra.tenant_fleet: {step: verdict}
