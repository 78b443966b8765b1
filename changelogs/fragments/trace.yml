---
bugfixes:
  - >-
    modules and roles - under a JSON stdout callback, progress lines go to stderr.
  - >-
    audit - ``no_log`` on any tenant hides the progress lines, not only on the first host.
  - >-
    modules and roles - a write whose reply was lost counts as a change unless the next read shows that it was not made,
    on every kind of server.
  - >-
    netbox_ip_claim, netbox_prefix_claim, netbox_ip_range_claim - check mode with ``on_change=replace`` shows no release
    for a claim that would fail.
  - >-
    reconcile - a Lease that has an original controller's name, but is not believed, gives a warning.
