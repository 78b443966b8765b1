---
bugfixes:
  - >-
    tenant and audit roles - each tenant gets its own ``environment``, not the first host's. In the tenant role the same
    holds for ``check_mode``, ``diff`` and ``no_log``.
  - >-
    tenant role - ``when`` is honoured for every host, also on ``import_role`` and when it is false for the first host.
  - >-
    tenant role - it serves its tenants under ``strategy=free`` and ``--start-at-task``, and in a ``rescue`` or a looped
    include it serves only the hosts that get there.
  - >-
    tenant role - a tenant whose sections the tags all leave out is ``waiting`` with ``StageNotSelected``, not
    ``ready``. A near miss of a stage's tag gives a warning.
  - >-
    tenant and audit roles - a variable that cannot be templated, or passes a limit of size, nesting, time or memory,
    fails only its tenant. Long messages are cut.
  - >-
    tenant role and modules - ``--diff`` shows what was written beside a failed item.
  - >-
    offboard - warns of a name that the inventory does not list or that ``--limit`` leaves out. It refuses a listed
    tenant while an inventory source does not parse, and an extra variable ``tenant_state`` that would override it.
  - >-
    onboard - fails when it has no tenant because the inventory does not parse or has no group ``tenants``.
  - >-
    audit - an inventory that does not parse is a finding, and under ``serial`` the last report covers all batches.
