---
- name: Onboard
  ansible.builtin.import_playbook: berth.infra.onboard

- name: Write each tenant's Cluster from its outputs
  hosts: tenants
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    clusters_folder: "{{ lookup('ansible.builtin.env', 'PWD') }}/clusters"
  tasks:
    - name: Make the folder # noqa: run-once[task]
      ansible.builtin.file:
        path: "{{ clusters_folder }}"
        state: directory
        mode: "0755"
      run_once: true

    - name: Write the manifest of each tenant that has its values
      ansible.builtin.template:
        src: cluster.yml.j2
        dest: "{{ clusters_folder }}/{{ inventory_hostname }}.yml"
        mode: "0644"
      when:
        - tenant_result.outputs.api_ip is defined
        - tenant_result.outputs.pod_cidr is defined
