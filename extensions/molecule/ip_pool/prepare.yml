---
- name: Prepare
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Install the resource definitions that are missing
      berth.infra.installation:

    - name: Create the namespace
      ansible.builtin.command:
        cmd: kubectl apply --filename -
        stdin: "{{ {'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': ip_pool_namespace}} | to_json }}"
      changed_when: true
