---
minor_changes:
  - >-
    tenant role - shows with ``?``, and in ``tenant_result.unlisted``, what a tenant holds but no longer lists.
    ``tenant_prune`` removes it. Only items with the role's mark are pruned; the first run after an upgrade writes it.
  - >-
    audit role - reports such items as ``Unlisted``. Those without the role's mark are advisory, and do not fail the
    audit.
