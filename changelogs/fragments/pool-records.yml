---
minor_changes:
  - ip_pool - ``record_in_netbox`` keeps a NetBox record of the gateway and of every address that the pool has given.
    A claim that has lost its objects, or a pool that has lost its cluster, gets its addresses back from them.
