---
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      netbox_api: "{{ lookup('ansible.builtin.env', 'NETBOX_URL') }}/api"
      netbox_headers:
        Authorization: Bearer {{ lookup('ansible.builtin.env', 'NETBOX_TOKEN') }}
      netbox_claims_namespace: molecule-netbox
      netbox_claims_prefixes:
        - {name: pods, parent_prefix: 10.251.0.0/16, prefix_length: /20}
      netbox_claims_ranges:
        - {name: lb, parent_prefix: 10.250.0.0/24, size: 8}
      netbox_claims_addresses:
        - {name: api, parent_prefix: 10.250.0.0/24, dns_name: molecule.k8s.example.test}
