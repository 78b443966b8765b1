---
# The whole job. The tenant's cluster is the lab's tenant "a".
all:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    lab_kubeconfig: "{{ lookup('ansible.builtin.env', 'BERTH_LAB_TENANT_A_KUBECONFIG') }}"
    lab_port: "{{ lookup('ansible.builtin.env', 'BERTH_LAB_TENANT_A_PORT') }}"
    lab_netbox: "{{ lookup('ansible.builtin.env', 'NETBOX_URL') }}/api/ipam"
    lab_login:
      Authorization: Bearer {{ lookup('ansible.builtin.env', 'NETBOX_TOKEN') }}
tenants:
  hosts:
    molecule-job:
      tenant_netbox_addresses:
        api: {parent_prefix: 10.240.0.0/24}
      tenant_netbox_prefixes:
        pods: {parent_prefix: 10.241.0.0/16, prefix_length: 20}
      tenant_pools:
        nodes: {addresses: [10.242.0.0/24], prefix: 24, gateway: 10.242.0.1}
      tenant_pool_claims:
        node-0: {pool: nodes}
      tenant_argocd:
        cluster_kubeconfig: "{{ lab_kubeconfig }}"
        argocd_namespace: molecule-job
        system_namespace: molecule-job
        namespaces: [molecule-job]
      tenant_memcached:
        tls: {enabled: true}
        instances:
          sessions: {replicas: 2}
      tenant_ingress:
        hostname: molecule-job.k8s.example.test:443
        service: {name: api, port: "{{ lab_port }}"}
        ingress_class_name: nginx
        passthrough: nginx
