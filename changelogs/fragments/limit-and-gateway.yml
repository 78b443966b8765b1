---
minor_changes:
  - ip_pool - returns the pool's ``gateway`` and ``prefix_length``, so that references can name them.
bugfixes:
  - onboard, offboard, audit - fail with ``--limit`` if the inventory is empty or does not parse. They exited 0.
