---
# Replace these with your tenants. The parent prefixes must exist in NetBox.
all:
  vars:
    tenant_connection:
      installation: default # Every template takes its name from here, also while there is no tenant.
tenants:
  vars:
    tenant_netbox_addresses:
      api: {parent_prefix: 10.20.0.0/22}
    tenant_netbox_prefixes:
      pods: {parent_prefix: 10.64.0.0/12, prefix_length: 20}
    tenant_argocd:
      kubeconfig_secret: {name: "{{ inventory_hostname }}-kubeconfig"}
      argocd_namespace: argocd
  hosts:
    acme:
      tenant_protected: true
    globex:
