---
minor_changes:
  - ip_pool_claim - ``previous_name`` renames a claim. It keeps its address and its record in NetBox, also when the run
    is killed half-way.
