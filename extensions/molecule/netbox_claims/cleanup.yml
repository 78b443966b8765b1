---
- name: Clean up
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.infra.netbox_claims
      vars:
        netbox_claims_state: absent
