---
minor_changes:
  - >-
    tenant role - ``tenant_adopt`` takes over the listed objects and records that have no mark of Berth's. The plan says
    for each whether only marks change, and what a controller still owns is left to it. Run ``setup`` again, as the
    cluster role ``berth`` may now list netbox-operator's children and Arlon's registrations.
