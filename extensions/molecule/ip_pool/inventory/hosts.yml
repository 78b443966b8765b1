---
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      ip_pool_namespace: molecule-pools
      ip_pool_pools:
        - {name: nodes, addresses: [10.39.0.0/24], prefix: 24, gateway: 10.39.0.1}
        - {name: pods, prefixes: ["fd00:39::/48"]}
      ip_pool_claims:
        - {name: node-0, pool: nodes}
        - {name: api, pool: nodes, address: 10.39.0.10}
        - {name: pods-0, pool: pods}
