---
- name: Keep the pools
  berth.infra.ip_pool: &pools
    pools: "{{ ip_pool_pools | default([]) }}"
    namespace: "{{ ip_pool_namespace | default(omit) }}"
    state: "{{ ip_pool_state | default('present', true) }}"
  when: ip_pool_state | default('') != 'absent'
  register: ip_pool_result

- name: Keep the claims
  berth.infra.ip_pool_claim:
    claims: "{{ ip_pool_claims | default([]) }}"
    namespace: "{{ ip_pool_namespace | default(omit) }}"
    state: "{{ ip_pool_state | default('present', true) }}"
    wait: "{{ ip_pool_wait | default(omit) }}"
  register: ip_pool_claim_result

- name: Remove the pools, after their claims
  berth.infra.ip_pool: *pools
  when: ip_pool_state | default('') == 'absent'
  register: ip_pool_removal
  # A preview has released nothing, so it still finds the claims' addresses in use.
  failed_when: >-
    ip_pool_removal.failed | default(false) and not (ansible_check_mode and 'pools' in ip_pool_removal
    and ip_pool_removal.pools | selectattr('status', '==', 'failed') | rejectattr('reason', '==', 'PoolInUse') | list == [])
