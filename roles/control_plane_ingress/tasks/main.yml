---
- name: Keep the control-plane ingresses
  berth.infra.control_plane_ingress:
    ingresses: "{{ control_plane_ingress_items }}"
    namespace: "{{ control_plane_ingress_namespace | default(omit) }}"
    ingress_class_name: "{{ control_plane_ingress_class_name | default(omit) }}"
    passthrough: "{{ control_plane_ingress_passthrough | default(omit) }}"
    state: "{{ control_plane_ingress_state | default(omit) }}"
    wait: "{{ control_plane_ingress_wait | default(omit) }}"
  register: control_plane_ingress_result
