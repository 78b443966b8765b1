---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the claims
      berth.infra.netbox_claim_info:
        namespace: "{{ netbox_claims_namespace }}"
        parent_prefixes: [10.250.0.0/24]
      register: held

    - name: Check that each got the lowest free value
      ansible.builtin.assert:
        that:
          - held.claims | map(attribute='name') | list == ['api', 'pods', 'lb']
          - held.claims[0].address == '10.250.0.9/32'
          - held.claims[1].prefix == '10.251.0.0/20'
          - held.claims[2].end_ip == '10.250.0.8'
          - held.usage[0].used == 9
