---
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      tenant_port: "{{ lookup('ansible.builtin.env', 'BERTH_LAB_TENANT_A_PORT') }}"
      control_plane_ingress_namespace: molecule-ingress
      control_plane_ingress_class_name: nginx
      control_plane_ingress_passthrough: nginx
      control_plane_ingress_items:
        - name: acme
          hostname: molecule.k8s.example.test:443
          service: {name: acme, port: "{{ tenant_port }}"}
