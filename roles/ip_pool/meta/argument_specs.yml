---
argument_specs:
  main:
    short_description: Keep in-cluster address pools and claims on them
    options:
      ip_pool_pools:
        type: list
        elements: dict
        description: The pools, each with the options of the module berth.infra.ip_pool.
      ip_pool_claims:
        type: list
        elements: dict
        description: The claims, each with the options of the module berth.infra.ip_pool_claim.
      ip_pool_namespace:
        type: str
        description: Namespace for the pools and claims that name none.
      ip_pool_state:
        type: str
        choices: [present, absent, ""]
        description: Whether they are present, as by default, or absent.
      ip_pool_wait:
        type: raw
        description: Whether to wait for claims that cannot be served yet. False by default.
