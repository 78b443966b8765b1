---
ancestor: null
releases:
  1.0.0:
    release_date: "2026-12-25"
    changes:
      release_summary: >-
        The first release: NetBox claims, Cluster API pools, Argo CD registration, memcached and control-plane ingress
        as modules and roles, with playbooks to set up, onboard, offboard, reconcile and audit.
