---
bugfixes:
  - >-
    onboard, offboard, audit - fail with ``--limit`` if the inventory is empty or does not parse. They exited 0.
