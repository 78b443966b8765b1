---
- name: Prepare
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Create the hash field and the parents, unless an earlier run has
      ansible.builtin.uri:
        url: "{{ netbox_api }}/{{ item.path }}/"
        method: POST
        headers: "{{ netbox_headers }}"
        body_format: json
        body: "{{ item.body }}"
        status_code: [201, 400]
        timeout: 120
      loop:
        - path: extras/custom-fields
          body:
            name: netboxOperatorRestorationHash
            type: text
            filter_logic: exact
            object_types: [ipam.ipaddress, ipam.iprange, ipam.prefix]
        - {path: ipam/prefixes, body: {prefix: 10.250.0.0/24}}
        - {path: ipam/prefixes, body: {prefix: 10.251.0.0/16}}
