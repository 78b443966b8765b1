---
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      argocd_cluster_argocd_namespace: molecule-argocd
      argocd_cluster_labels: {tier: gold}
      argocd_cluster_items:
        - name: a
          kubeconfig_secret: {name: a-kubeconfig, namespace: molecule-argocd}
        - name: b
          cluster_kubeconfig: "{{ lookup('ansible.builtin.env', 'BERTH_LAB_TENANT_B_KUBECONFIG') }}"
