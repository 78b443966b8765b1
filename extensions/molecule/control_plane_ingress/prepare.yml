---
- name: Prepare
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Put a Service in front of a tenant's API server
      ansible.builtin.command:
        cmd: kubectl apply --filename -
        stdin: |
          apiVersion: v1
          kind: Namespace
          metadata: {name: molecule-ingress}
          ---
          apiVersion: v1
          kind: Service
          metadata: {name: acme, namespace: molecule-ingress}
          spec: {type: ExternalName, externalName: localhost, ports: [{port: {{ tenant_port }}}]}
      changed_when: true
