---
minor_changes:
  - >-
    onboard - ``tenant_summary_only`` `runs no task for each host <docs/reference/tenants.md#summary-only>`__.
  - >-
    tenant role - a run for a part of a large cluster reads fewer of the other tenants'
    objects. See `Performance <docs/explanation/performance.md>`__.
  - >-
    ip_pool_claim - a new claim in a pool of more than 500 addresses lists them once, if the account may watch
    IPAddresses.
  - >-
    The library ``kubernetes`` may be as old as 24.2.
