---
# Extra variables that serve inventory.yml without NetBox: -e @examples/without-netbox.yml
# Each node network is then planned by hand.
node_networks:
  acme: 10.100.0.0/24
  globex: 2001:db8:30::/64
  initech: 10.100.1.0/24

tenant_netbox_addresses: null
tenant_netbox_prefixes: null
tenant_netbox_ranges: null
tenant_pools:
  nodes: {addresses: ["{{ node_networks[inventory_hostname] }}"], gateway: first, reserve_first: 9}
tenant_outputs:
  node_cidr: "{{ node_networks[inventory_hostname] }}"
  node_pool: "${pools.nodes.name}"
