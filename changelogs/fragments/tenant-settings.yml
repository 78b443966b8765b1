---
minor_changes:
  - tenant - ``tenant_netbox_defaults`` holds options for all NetBox sections.
  - tenant - ``tenant_name_prefix`` lets tenants with the same sections share a namespace.
  - tenant - a ``tenant_*`` variable of your own gives a warning and no longer fails the tenant. ``tenant_own_variables`` silences it.
