---
- name: Prepare
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Install the resource definitions
      berth.infra.installation:
        parts: [definitions]

    - name: Make a pool and a claim, as Cluster API would
      ansible.builtin.command:
        cmd: kubectl apply --filename -
        stdin: |
          apiVersion: v1
          kind: Namespace
          metadata: {name: molecule-reconcile}
          ---
          apiVersion: ipam.cluster.x-k8s.io/v1alpha2
          kind: InClusterIPPool
          metadata: {name: nodes, namespace: molecule-reconcile}
          spec: {addresses: [10.39.0.10-10.39.0.19], prefix: 24}
          ---
          apiVersion: ipam.cluster.x-k8s.io/v1beta2
          kind: IPAddressClaim
          metadata: {name: node-0, namespace: molecule-reconcile}
          spec:
            poolRef: {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: nodes}
      changed_when: true
