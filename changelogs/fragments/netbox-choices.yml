---
minor_changes:
  - netbox_ip_claim, netbox_prefix_claim, netbox_ip_range_claim - ``create_tenant`` creates a missing NetBox tenant.
  - netbox_ip_claim - ``reserve_first`` keeps back the parent's lowest addresses.
  - tenant - check mode predicts no NetBox value twice, and a predicted prefix can be another claim's parent.
