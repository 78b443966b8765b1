---
minor_changes:
  - >-
    tenant lookup - reads what a tenant holds from NetBox and the management cluster, in the shape of
    ``tenant_result``, whether or not the inventory lists it.
  - >-
    address_info module, whois playbook - say who holds an address, in NetBox and in the pools.
