---
argument_specs:
  main:
    short_description: Expose tenants' API servers under host names
    options:
      control_plane_ingress_items:
        type: list
        elements: dict
        required: true
        description: The ingresses, each with the options of the module berth.infra.control_plane_ingress.
      control_plane_ingress_namespace:
        type: str
        description: Namespace for the items that name none.
      control_plane_ingress_class_name:
        type: str
        description: IngressClass for the items that name none.
      control_plane_ingress_passthrough:
        type: str
        description: The proxy for the items that name none, one of nginx, haproxy, traefik and gateway.
      control_plane_ingress_state:
        type: str
        description: Whether the items are present, as by default, or absent.
      control_plane_ingress_wait:
        type: raw
        description: Whether to wait for a load-balancer address. False by default.
