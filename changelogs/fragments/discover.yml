---
minor_changes:
  - discover - the new playbook writes an inventory of the tenants that exist, whoever made them.
  - ip_pool_claim - giving a claim the ``address`` that it has already is no longer a change.
