---
minor_changes:
  - >-
    ip_pool - ``prefix`` defaults to the length of a single CIDR, ``gateway`` may be ``first`` or ``last``, and
    ``reserve_first`` keeps back the lowest addresses.
