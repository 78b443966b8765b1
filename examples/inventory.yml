---
# The parent prefixes must exist in NetBox, and the namespace argocd in the management cluster.
tenants:
  # What every tenant gets. NetBox feeds the pool, and the outputs reach a ConfigMap and Argo CD.
  vars:
    tenant_netbox_defaults: {tenant: "{{ inventory_hostname }}", create_tenant: true}
    tenant_netbox_addresses:
      api: {parent_prefix: 10.20.0.0/22}
    tenant_netbox_prefixes:
      nodes: {parent_prefix: 10.100.0.0/16, prefix_length: 24}
      pods: {parent_prefix: 10.64.0.0/12, prefix_length: 20}
    tenant_netbox_ranges:
      lb: {parent_prefix: 10.21.0.0/22, size: 8}
    tenant_pools:
      nodes: {addresses: ["${netbox_prefixes.nodes.prefix}"], gateway: first, reserve_first: 9, record_in_netbox: true}
    tenant_argocd:
      kubeconfig_secret: {name: "{{ inventory_hostname }}-kubeconfig"}
    tenant_outputs:
      api_ip: "${netbox_addresses.api.ip}"
      pod_cidr: "${netbox_prefixes.pods.prefix}"
      lb_range: "${netbox_ranges.lb.start_ip}-${netbox_ranges.lb.end_ip}"

  hosts:
    # In production, with more: it cannot be offboarded by mistake, and its cache wants client certificates.
    acme:
      tenant_protected: true
      tenant_pool_claims:
        node-0: {pool: nodes}
        node-1: {pool: nodes}
      tenant_ingress:
        hostname: acme.k8s.example.test:443
        service: {name: acme, port: 6443}
        ingress_class_name: nginx
        passthrough: nginx
      tenant_memcached:
        tls: {enabled: true}
        instances:
          sessions: {replicas: 3, verify_mode: Require}

    # A host's section replaces the group's. This one is on IPv6, its API address outlives an offboarding,
    # and Argo CD may deploy to one namespace only.
    globex:
      tenant_namespace: team-globex
      tenant_netbox_addresses:
        api: {parent_prefix: "2001:db8:20::/64", preserve_in_netbox: true}
      tenant_netbox_prefixes:
        nodes: {parent_prefix: "2001:db8:30::/48", prefix_length: 64}
        pods: {parent_prefix: "2001:db8:6400::/40", prefix_length: 56}
      tenant_pool_claims:
        node-0: {pool: nodes}
      tenant_argocd:
        kubeconfig_secret: {name: globex-kubeconfig}
        namespaces: [default]

    # A new tenant is one line. It gets its addresses now, and its Argo CD entry once its cluster is built.
    initech: {}
