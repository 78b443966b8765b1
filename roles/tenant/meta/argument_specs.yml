---
# The types are raw because the role reads the forms that INI inventories and surveys deliver, and checks them itself.
argument_specs:
  main:
    short_description: Give each host of the play, a tenant, its addresses, Argo CD entry, memcached and ingress
    description:
      - A section that is left out is not managed; it is never deleted.
      - What a tenant got is in its variable C(tenant_result) afterwards.
    options:
      tenant_namespace:
        type: raw
        description: The tenant's namespace, made if missing. The default is the host's name.
      tenant_state:
        type: raw
        description: V(present), the default, or V(absent) to offboard the tenant.
      tenant_protected:
        type: raw
        description: Whether offboarding refuses this tenant. It is stored too. The default is V(false).
      tenant_move:
        type: raw
        description: Make the connected cluster the tenant's home, after a move or a restore. The default is V(false).
      tenant_release_after:
        type: raw
        description: How long NetBox values that the tenant gives up are held, such as V(14d). The default is V(none).
      offboard_force:
        type: raw
        description: Offboard despite a standing cluster, a LoadBalancer Service or Applications. The default is V(false).
      tenant_fail_on_waiting:
        type: raw
        description: Whether a tenant that is still waiting fails. The default is V(false).
      tenant_connection:
        type: raw
        description: Connection options for Kubernetes, NetBox and Argo CD. The default is the environment.
      tenant_netbox_addresses:
        type: raw
        description: Options of M(berth.infra.netbox_ip_claim), by claim name.
      tenant_netbox_prefixes:
        type: raw
        description: Options of M(berth.infra.netbox_prefix_claim), by claim name.
      tenant_netbox_ranges:
        type: raw
        description: Options of M(berth.infra.netbox_ip_range_claim), by claim name.
      tenant_pools:
        type: raw
        description: Options of M(berth.infra.ip_pool), by pool name.
      tenant_pool_claims:
        type: raw
        description: Options of M(berth.infra.ip_pool_claim), by claim name.
      tenant_argocd:
        type: raw
        description: Options of M(berth.infra.argocd_cluster).
      tenant_memcached:
        type: raw
        description: Options of M(berth.infra.memcached_set).
      tenant_ingress:
        type: raw
        description: Options of M(berth.infra.control_plane_ingress).
