---
argument_specs:
  main:
    short_description: Claim addresses, prefixes and ranges in NetBox
    options:
      netbox_claims_prefixes:
        type: list
        elements: dict
        description: Claims with the options of the module berth.infra.netbox_prefix_claim.
      netbox_claims_ranges:
        type: list
        elements: dict
        description: Claims with the options of the module berth.infra.netbox_ip_range_claim.
      netbox_claims_addresses:
        type: list
        elements: dict
        description: Claims with the options of the module berth.infra.netbox_ip_claim.
      netbox_claims_namespace:
        type: str
        description: Namespace for the claims that name none.
      netbox_claims_state:
        type: str
        description: Whether the claims are present, as by default, or absent.
