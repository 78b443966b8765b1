---
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      memcached_set_namespace: molecule-memcached
      memcached_set_backend: native
      memcached_set_tls: {enabled: true}
      memcached_set_items:
        - name: acme
          instances:
            sessions: {replicas: 2, verify_mode: Require}
