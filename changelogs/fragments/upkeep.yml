---
minor_changes:
  - >-
    tenant role - with ``tenant_maintain_only``, a run renews Argo CD's tokens and memcached's certificates, and only
    reports every other change.
  - >-
    AWX - the import file has two workflows that plan, wait for an approval and apply, and the scheduled template
    ``Berth maintain``. Copy the new playbooks from ``awx/project`` into your project before you import it again.
