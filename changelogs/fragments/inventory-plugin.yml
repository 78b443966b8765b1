---
minor_changes:
  - clusters - the new inventory plugin makes a tenant of each Cluster and TenantControlPlane.
