---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: See that the claim has the first address and that the pool counts it
      ansible.builtin.command:
        cmd: kubectl --namespace molecule-reconcile wait --timeout=30s {{ item.resource }} --for=jsonpath={{ item.holds }}
      loop:
        - {resource: ipaddressclaims.ipam.cluster.x-k8s.io/node-0, holds: "{.status.addressRef.name}=node-0"}
        - {resource: ipaddresses.ipam.cluster.x-k8s.io/node-0, holds: "{.spec.address}=10.39.0.10"}
        - {resource: inclusterippools/nodes, holds: "{.status.ipAddresses.used}=1"}
      changed_when: false
