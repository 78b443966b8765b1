---
major_changes:
  - >-
    tenant role - every run ends with a plan, one line for each change, which is also in ``tenant_result.plan``.
    ``tenant_plan_out`` saves it as JSON or Markdown, and ``tenant_plan`` applies exactly that. See `Review a change
    <docs/how-to/review-a-change.md>`__.
  - >-
    tenant role - a section can use another's values through `references <docs/reference/references.md>`__, and
    ``tenant_outputs`` and the new module ``outputs_config_map`` publish them as `outputs
    <docs/reference/outputs.md>`__.
  - >-
    discover playbook, tenant role - ``discover`` writes an inventory from the servers, and ``tenant_adopt`` takes over
    what it lists. See `Adopt a fleet <docs/how-to/adopt-a-fleet.md>`__.
minor_changes:
  - >-
    tenant role - the table of all that the tenants have is printed only under ``-v``.
  - >-
    tenant role - new `settings <docs/reference/tenants.md#settings>`__ ``tenant_netbox_defaults``,
    ``tenant_name_prefix`` and ``tenant_own_variables``. An unknown ``tenant_*`` variable gives a warning, where it
    failed the tenant.
  - >-
    tenant role - ``tenant_maintain_only`` `renews tokens and certificates
    <docs/how-to/schedule.md#renew-without-applying-edits>`__, and only reports other changes.
  - >-
    tenant role, ip_pool_claim - ``tenant_previous_name`` and ``previous_name`` `rename <docs/how-to/rename.md>`__ a
    tenant or a pool claim, which keeps its addresses.
  - >-
    tenant role, audit - items that the inventory no longer lists are reported, and ``tenant_prune`` `removes them
    <docs/reference/removal.md#pruning-what-is-no-longer-listed>`__.
  - >-
    offboard - lists every `obstacle <docs/reference/removal.md#obstacles>`__ before its first write. ``offboard_force``
    overrides some.
  - >-
    onboard, offboard - refuse another management cluster than `the tenant's own
    <docs/reference/removal.md#the-home>`__, unless ``tenant_move`` is set.
  - >-
    tenant role - ``tenant_protected``, or `protection <docs/reference/removal.md#protection>`__, also holds when the
    inventory does not list the tenant.
  - >-
    tenant role, NetBox claims - ``tenant_release_after`` and ``release_after`` `hold a released value
    <docs/reference/removal.md#hold-and-undo>`__, so that a release can be undone.
  - >-
    clusters - the new `inventory plugin <docs/reference/inventory-plugin.md>`__ makes a tenant of each Cluster and
    TenantControlPlane.
  - >-
    whois playbook, address_info module, tenant lookup - `say who holds an address, and what a tenant has
    <docs/how-to/look-up.md>`__.
  - >-
    AWX - new `workflows <docs/how-to/awx.md>`__ that plan, wait for an approval and apply, and the template ``Berth
    maintain``. The survey of ``Berth offboard`` asks for ``offboard_force``.
