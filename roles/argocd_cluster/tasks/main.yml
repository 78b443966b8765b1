---
- name: Keep the clusters in Argo CD
  berth.infra.argocd_cluster:
    clusters: "{{ argocd_cluster_items }}"
    argocd_namespace: "{{ argocd_cluster_argocd_namespace | default(omit) }}"
    labels: "{{ argocd_cluster_labels | default(omit) }}"
    state: "{{ argocd_cluster_state | default(omit) }}"
    wait: "{{ argocd_cluster_wait | default(omit) }}"
  register: argocd_cluster_result
