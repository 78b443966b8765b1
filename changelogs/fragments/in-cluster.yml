minor_changes:
  - >-
    reconcile - with ``listen``, a watch answers ``/metrics``, ``/healthz`` and ``/readyz``. The folder ``deploy`` has a
    container file, and Kustomize bases for a CronJob and a Deployment.
