---
breaking_changes:
  - >-
    Run ``setup`` and then ``onboard`` once after upgrading. A Traefik route's class, a proxy in front of NetBox and
    ``${...}`` in an inventory need a look first. See `Coming from 1.0.0 <docs/how-to/upgrade.md#coming-from-100>`__.
