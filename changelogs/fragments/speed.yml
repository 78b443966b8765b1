---
minor_changes:
  - >-
    onboard - ``tenant_summary_only`` `runs no task for each host <docs/reference/tenants.md#summary-only>`__.
  - >-
    tenant role - a run for a small part of a large cluster reads fewer of the other tenants'
    objects. See `Performance <docs/explanation/performance.md>`__.
  - >-
    The library ``kubernetes`` may be as old as 24.2.
