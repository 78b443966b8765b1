---
minor_changes:
  - >-
    tenant role - every run, previewed or real, ends with its plan, which has one line for each item that changes, fails
    or waits. The same is in ``tenant_result.plan``. The table of all that the tenants have is now printed under ``-v``.
  - tenant role - ``tenant_plan_out=plan.md`` writes the plan as Markdown for a pull request.
