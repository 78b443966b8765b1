---
- name: Verify
  hosts: tenants
  gather_facts: false
  tasks:
    - name: Find the tenant's one address in NetBox
      ansible.builtin.uri:
        url: "{{ lab_netbox }}/ip-addresses/?parent=10.240.0.0/24"
        headers: "{{ lab_login }}"
      register: addresses
      failed_when: addresses.json.results | map(attribute='address') != ['10.240.0.1/32']

    - name: Read what the management cluster holds for the tenant
      ansible.builtin.command:
        cmd: >-
          kubectl --namespace molecule-job get secrets,statefulsets,ipaddresses.ipam.cluster.x-k8s.io --output json
      register: listing
      changed_when: false
      no_log: true

    - name: Check and use it
      vars:
        objects: "{{ (listing.stdout | from_json)['items'] }}"
        entry: "{{ objects | selectattr('data.config', 'defined') | first }}"
      block:
        - name: Check the pool address and the cache
          ansible.builtin.assert:
            that:
              - objects | selectattr('kind', 'eq', 'IPAddress') | map(attribute='spec.address') == ['10.242.0.2']
              - objects | selectattr('kind', 'eq', 'StatefulSet') | map(attribute='spec.replicas') == [2]

        - name: Log in through Traefik with Argo CD's token
          ansible.builtin.command:
            argv:
              - kubectl
              - --kubeconfig={{ lab_kubeconfig }}
              - --token={{ (entry.data.config | b64decode | from_json).bearerToken }}
              - --server=https://127.0.0.1:{{ lookup('ansible.builtin.env', 'BERTH_LAB_TRAEFIK_PORT') }}
              - --tls-server-name=molecule-job.k8s.example.test
              - auth
              - whoami
          register: login
          until: "'system:serviceaccount:molecule-job:argocd-manager' in login.stdout"
          retries: 60
          delay: 1
          changed_when: false
          no_log: true
