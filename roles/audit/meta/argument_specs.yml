---
argument_specs:
  main:
    short_description: Report drift, duplicate addresses, usage and expiry, and fail if there is any
    description:
      - Each host of the play is a tenant, with the variables of the role C(berth.infra.tenant). No server is changed.
      - Values may be text, as a survey delivers them. An empty value means the default.
    options:
      audit_usage_threshold:
        type: raw
        description: A pool or NetBox parent that is at least this full, in percent, is a finding. The default is V(80).
      audit_expiry_days:
        type: raw
        description: A certificate or token with at most this many days left is a finding. The default is V(14).
      audit_inventory_is_whole:
        type: raw
        description: Whether the group C(tenants) has every tenant, so that objects of any other are findings.
          The default is V(false). Never set it in a sliced job.
      audit_report_dir:
        type: raw
        description: The folder for the report. The default is V(berth-audit) in the working directory.
