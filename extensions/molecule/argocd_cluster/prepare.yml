---
- name: Prepare
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Make a namespace for Argo CD, and keep a tenant's kubeconfig in it
      ansible.builtin.command:
        cmd: kubectl apply --filename -
        stdin: |
          apiVersion: v1
          kind: Namespace
          metadata: {name: molecule-argocd}
          ---
          apiVersion: v1
          kind: Secret
          metadata: {name: a-kubeconfig, namespace: molecule-argocd}
          data: {value: {{ lookup('ansible.builtin.file', path) | b64encode }}}
      vars:
        path: "{{ lookup('ansible.builtin.env', 'BERTH_LAB_TENANT_A_KUBECONFIG') }}"
      changed_when: true
