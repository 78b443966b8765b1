---
- name: Serve the custom resources
  berth.infra.reconcile:
    kinds: "{{ reconcile_kinds | default(omit) }}"
    namespaces: "{{ reconcile_namespaces | default(omit) }}"
    label_selector: "{{ reconcile_label_selector | default(omit) }}"
    duration: "{{ reconcile_duration | default(omit) }}"
    argocd_namespace: "{{ reconcile_argocd_namespace | default(omit) }}"
    netbox_operator_namespace: "{{ reconcile_netbox_operator_namespace | default(omit) }}"
    metrics_file: "{{ reconcile_metrics_file | default(omit) }}"
    metrics_gateway: "{{ reconcile_metrics_gateway | default(omit) }}"
    metrics_job: "{{ reconcile_metrics_job | default(omit) }}"
    listen: "{{ reconcile_listen | default(omit) }}"
    installation: "{{ reconcile_installation | default(omit) }}"
    concurrency: "{{ reconcile_concurrency | default(omit) }}"
    request_timeout: "{{ reconcile_request_timeout | default(omit) }}"
  register: reconcile_result

- name: Show what was served
  ansible.builtin.debug:
    msg:
      summary: "{{ reconcile_result.msg }}"
      skipped: "{{ reconcile_result.skipped_kinds | map(attribute='msg') | list }}"

- name: Show each resource that changed or waits # One event for each, as AWX cuts a long one.
  ansible.builtin.debug:
    msg: "{{ berth_resource }}"
  loop: "{{ reconcile_result.resources }}"
  loop_control:
    loop_var: berth_resource
    label: "{{ berth_resource.kind }} {{ berth_resource.name }}"
