---
argument_specs:
  main:
    short_description: Keep sets of memcached instances and their certificates
    options:
      memcached_set_items:
        type: list
        elements: dict
        required: true
        description: The sets, each with the options of the module berth.infra.memcached_set.
      memcached_set_namespace:
        type: str
        description: Namespace for the items that name none.
      memcached_set_backend:
        type: str
        description: Backend for the items that name none, one of auto, native and operator.
      memcached_set_tls:
        type: raw
        description: The module's tls option, for the items that have none.
      memcached_set_state:
        type: str
        description: Whether the items are present, as by default, or absent.
      memcached_set_wait:
        type: raw
        description: Whether to wait until the pods are ready. False by default.
