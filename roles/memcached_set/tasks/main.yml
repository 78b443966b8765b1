---
- name: Keep the memcached sets
  berth.infra.memcached_set:
    sets: "{{ memcached_set_items }}"
    namespace: "{{ memcached_set_namespace | default(omit) }}"
    backend: "{{ memcached_set_backend | default(omit) }}"
    tls: "{{ memcached_set_tls | default(omit) }}"
    state: "{{ memcached_set_state | default(omit) }}"
    wait: "{{ memcached_set_wait | default(omit) }}"
  register: memcached_set_result
