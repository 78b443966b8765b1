---
requires_ansible: ">=2.16.0"
action_groups:
  k8s:
    - argocd_cluster
    - argocd_cluster_info
    - control_plane_ingress
    - installation
    - ip_pool
    - ip_pool_claim
    - ip_pool_info
    - memcached_info
    - memcached_set
    - reconcile
  netbox:
    - netbox_claim_info
    - netbox_ip_claim
    - netbox_ip_range_claim
    - netbox_prefix_claim
