---
minor_changes:
  - >-
    tenant role - ``tenant_previous_name`` renames a tenant. It keeps its addresses, and its namespace and objects keep
    their names, which ``tenant_named_after`` states from then on.
  - >-
    setup playbook - the cluster role ``berth`` may patch namespaces, which a rename needs for one that Berth made.
