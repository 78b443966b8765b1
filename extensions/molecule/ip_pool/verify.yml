---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Wait for the claims as a Cluster API user would
      ansible.builtin.command:
        cmd: kubectl --namespace {{ ip_pool_namespace }} wait --for condition=Ready --all ipaddressclaims.ipam.cluster.x-k8s.io
      changed_when: false

    - name: Read the pools
      berth.infra.ip_pool_info:
        namespace: "{{ ip_pool_namespace }}"
      register: found

    - name: Check who holds what
      ansible.builtin.assert:
        that: >-
          found.pools | map(attribute='holders') | flatten | map(attribute='address') | list
          == ['10.39.0.2/24', '10.39.0.10/24', 'fd00:39::/64']
