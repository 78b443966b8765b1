---
- name: Prepare
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Make the namespace
      ansible.builtin.command:
        cmd: kubectl apply --filename -
        stdin: "{{ {'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': memcached_set_namespace}} | to_json }}"
      changed_when: true
