---
minor_changes:
  - >-
    tenant role - ``tenant_plan_out`` saves the plan of a preview, and ``tenant_plan`` applies exactly that, for
    ``onboard`` and ``offboard``. A tenant whose inventory or servers have moved fails with ``PlanChanged``.
