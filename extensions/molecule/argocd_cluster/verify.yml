---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: List the registered clusters
      berth.infra.argocd_cluster_info:
        argocd_namespace: molecule-argocd
      register: found
      failed_when: found.clusters | map(attribute='name') | list != ['a', 'b']

    - name: Read the Secrets as Argo CD does
      ansible.builtin.command:
        cmd: kubectl get secrets --namespace molecule-argocd --selector argocd.argoproj.io/secret-type=cluster -o json
      register: stored
      changed_when: false

    - name: Use each stored token on its cluster
      ansible.builtin.uri:
        url: "{{ item.data.server | b64decode }}/api/v1/nodes"
        headers:
          Authorization: Bearer {{ (item.data.config | b64decode | from_json).bearerToken }}
        validate_certs: false
      loop: "{{ (stored.stdout | from_json)['items'] }}"
      loop_control:
        label: "{{ item.metadata.name }}"
