---
- name: Set Berth up
  ansible.builtin.import_playbook: berth.infra.setup

- name: Make what a site has before a tenant is onboarded
  hosts: tenants
  gather_facts: false
  tasks:
    - name: Add the parent prefixes
      ansible.builtin.uri:
        url: "{{ lab_netbox }}/prefixes/"
        method: POST
        headers: "{{ lab_login }}"
        body_format: json
        body: [{prefix: 10.240.0.0/24}, {prefix: 10.241.0.0/16}]
        status_code: [201, 400] # An earlier run has left them.

    - name: Put a Service in front of the tenant's API server
      ansible.builtin.command:
        cmd: kubectl apply --filename -
        stdin: |
          apiVersion: v1
          kind: Namespace
          metadata: {name: molecule-job}
          ---
          apiVersion: v1
          kind: Service
          metadata: {name: api, namespace: molecule-job}
          spec: {type: ExternalName, externalName: localhost, ports: [{port: {{ lab_port }}}]}
      changed_when: true

    - name: Make the namespace that Argo CD may deploy to
      ansible.builtin.command:
        cmd: kubectl --kubeconfig {{ lab_kubeconfig }} apply --filename -
        stdin: "{apiVersion: v1, kind: Namespace, metadata: {name: molecule-job}}"
      changed_when: true
