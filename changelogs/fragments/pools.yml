---
bugfixes:
  - >-
    ip_pool - adopting a pool without repeating its gateway, exclusions or other settings is refused
    (``AdoptionIncomplete``) instead of dropping them. Other changes that an adoption makes get a warning.
  - >-
    ip_pool_claim - addresses that were restored without owner references are released with their claims, so their pool
    no longer stays ``PoolInUse``.
  - >-
    ip_pool_claim, ip_pool - nothing is released or deleted while the cluster does not serve claims, addresses or the
    pool's kind.
  - >-
    ip_pool_claim, ip_pool - a malformed claim or address fails only its own item.
  - >-
    ip_pool_claim, reconcile - Leases and grace periods are judged by the API server's clock, and a Lease in a tenant's
    namespace is not taken for an original controller.
  - >-
    setup, ip_pool_claim - pool definitions and claims carry the labels that ``clusterctl move`` needs, so the target
    does not hand out live addresses again.
  - >-
    tenant role - in check mode, a claim on a missing pool and a missing definition are reported as in the real run.
