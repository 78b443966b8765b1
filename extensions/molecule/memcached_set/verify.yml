---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the set
      berth.infra.memcached_info:
        namespace: "{{ memcached_set_namespace }}"
      register: found

    - name: Ask kubectl for the workload and the Secrets that the set names
      ansible.builtin.command:
        cmd: >-
          kubectl get --namespace {{ memcached_set_namespace }} statefulset/sessions service/sessions pdb/sessions
          secret/{{ sessions.server_secret }} secret/{{ sessions.client_secret }} secret/{{ sessions.ca_secret }}
      vars:
        sessions: "{{ found.sets[0].instances.sessions }}"
      changed_when: false

    - name: Check what a client is told
      ansible.builtin.assert:
        that:
          - found.sets[0].instances.sessions.servers[1] == 'sessions-1.sessions.molecule-memcached.svc:11212'
          - found.sets[0].instances.sessions.plain_port is none
          - found.sets[0].certificates_expire_at is string
          - found.sets[0].reason == 'NoPodStarted'
