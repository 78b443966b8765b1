---
- name: Clean up
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Delete the claim and the pool
      ansible.builtin.command:
        cmd: >-
          kubectl --namespace molecule-reconcile delete --wait=false --ignore-not-found
          ipaddressclaims.ipam.cluster.x-k8s.io/node-0 inclusterippools/nodes
      changed_when: true

    - name: Release them
      ansible.builtin.import_role:
        name: berth.infra.reconcile
