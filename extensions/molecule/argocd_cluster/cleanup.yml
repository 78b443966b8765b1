---
- name: Clean up
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.infra.argocd_cluster
      vars:
        argocd_cluster_state: absent
