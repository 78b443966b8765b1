---
- name: Keep the claimed prefixes
  berth.infra.netbox_prefix_claim:
    claims: "{{ netbox_claims_prefixes | default([]) }}"
    namespace: "{{ netbox_claims_namespace | default(omit) }}"
    state: "{{ netbox_claims_state | default(omit) }}"
  register: netbox_claims_prefixes_result

- name: Keep the claimed ranges
  berth.infra.netbox_ip_range_claim:
    claims: "{{ netbox_claims_ranges | default([]) }}"
    namespace: "{{ netbox_claims_namespace | default(omit) }}"
    state: "{{ netbox_claims_state | default(omit) }}"
  register: netbox_claims_ranges_result

- name: Keep the claimed addresses
  berth.infra.netbox_ip_claim:
    claims: "{{ netbox_claims_addresses | default([]) }}"
    namespace: "{{ netbox_claims_namespace | default(omit) }}"
    state: "{{ netbox_claims_state | default(omit) }}"
  register: netbox_claims_addresses_result
