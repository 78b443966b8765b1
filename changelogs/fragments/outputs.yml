---
minor_changes:
  - >-
    outputs_config_map - new module that keeps the ConfigMap ``<tenant>-outputs``, as the ``tenant`` role does for
    ``tenant_outputs``. Run ``setup`` again before you use either, as the cluster role ``berth`` needs ConfigMaps.
  - The examples show a tenant of one line, a Cluster API Cluster and an ApplicationSet that use its outputs.
