---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Reach the tenant through Traefik by its host name
      ansible.builtin.command:
        argv:
          - kubectl
          - --kubeconfig={{ lookup('ansible.builtin.env', 'BERTH_LAB_TENANT_A_KUBECONFIG') }}
          - --server=https://127.0.0.1:{{ lookup('ansible.builtin.env', 'BERTH_LAB_TRAEFIK_PORT') }}
          - --tls-server-name=molecule.k8s.example.test
          - get
          - namespace/kube-system
      register: answer
      until: answer.rc == 0
      retries: 60
      delay: 1
      changed_when: false
