---
argument_specs:
  main:
    short_description: Register tenant clusters with Argo CD
    options:
      argocd_cluster_items:
        type: list
        elements: dict
        required: true
        description: The clusters, each with the options of the module berth.infra.argocd_cluster.
      argocd_cluster_argocd_namespace:
        type: str
        description: Argo CD's namespace, for the items that name none. Unset, the REST API is used if it is known.
      argocd_cluster_labels:
        type: raw
        description: Labels for the items that have none.
      argocd_cluster_state:
        type: str
        description: Whether the items are present, as by default, or absent.
      argocd_cluster_wait:
        type: raw
        description: Whether to wait for missing kubeconfig Secrets and unreachable clusters. False by default.
