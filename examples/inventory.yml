---
# Three tenants. The parent prefixes must exist in NetBox, and Argo CD's namespace in the management cluster.
tenants:
  vars:
    tenant_netbox_addresses:
      api: {parent_prefix: 10.20.0.0/22}
    tenant_netbox_prefixes:
      pods: {parent_prefix: 10.64.0.0/12, prefix_length: 20}
    tenant_ingress:
      hostname: "{{ inventory_hostname }}.k8s.example.test:443"
      service: {name: "{{ inventory_hostname }}", port: 6443}
      ingress_class_name: nginx
      passthrough: nginx
  hosts:
    # In production: it cannot be offboarded by mistake, and its cache wants client certificates.
    acme:
      tenant_protected: true
      tenant_netbox_ranges:
        lb: {parent_prefix: 10.21.0.0/22, size: 8}
      tenant_pools:
        nodes: {addresses: [10.30.0.0/24], prefix: 24, gateway: 10.30.0.1}
      tenant_pool_claims:
        node-0: {pool: nodes}
        node-1: {pool: nodes}
      tenant_argocd:
        kubeconfig_secret: {name: acme-kubeconfig}
        argocd_namespace: argocd
        labels: {tier: gold}
      tenant_memcached:
        tls: {enabled: true}
        instances:
          sessions: {replicas: 3, verify_mode: Require}

    # IPv6. Its API address outlives an offboarding, and Argo CD may deploy to one namespace only.
    globex:
      tenant_namespace: team-globex
      tenant_netbox_addresses:
        api: {parent_prefix: "2001:db8:20::/64", preserve_in_netbox: true}
      tenant_netbox_prefixes:
        pods: {parent_prefix: "2001:db8:6400::/40", prefix_length: 56}
      tenant_pools:
        nodes: {addresses: ["2001:db8:30::10-2001:db8:30::ff"], prefix: 64, gateway: "2001:db8:30::1"}
      tenant_pool_claims:
        node-0: {pool: nodes}
      tenant_argocd:
        kubeconfig_secret: {name: globex-kubeconfig}
        argocd_namespace: argocd
        namespaces: [default]

    # Its cluster is still being built: it gets its addresses now, and waits for its kubeconfig.
    initech:
      tenant_pools:
        nodes: {addresses: [10.31.0.10-10.31.0.20], prefix: 24, gateway: 10.31.0.1}
      tenant_pool_claims:
        node-0: {pool: nodes}
      tenant_argocd:
        kubeconfig_secret: {name: initech-kubeconfig}
        argocd_namespace: argocd
