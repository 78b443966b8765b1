---
minor_changes:
  - >-
    tenant - a section can use another's values with a reference such as ``${netbox_prefixes.nodes.prefix}``.
    Text that only looks like one needs ``$${``.
  - tenant - a NetBox claim in a network that the tenant's pool covers draws only from what the pool keeps back.
