---
minor_changes:
  - >-
    modules - a failed task has ``help``, which points to `the cause and next step of its reason
    <docs/reference/reasons.md>`__. The wheel now includes the manual, which is `arranged by task <docs/README.md>`__.
  - >-
    modules and roles - ``-vvv`` shows `each request and decision <docs/how-to/troubleshoot.md>`__.
  - >-
    modules and roles - what a tenant controls has `limits <docs/reference/limits.md>`__ on size, nesting and time. Past
    one, only that item fails.
  - >-
    modules and roles - new `connection options <docs/reference/connections.md>`__ ``netbox_client_cert``,
    ``netbox_client_key`` and ``netbox_headers``. The system's CAs are trusted, as is a CA without keyUsage.
  - >-
    modules and roles - a `login plugin <docs/reference/connections.md#login-plugins>`__ has its prompt shown, runs once
    for all threads, and has a time limit. An empty kubeconfig in the environment names no cluster, as for kubectl.
  - >-
    requirements - ``pysocks`` and ``requests`` 2.32.5 are needed.
  - >-
    NetBox claims - new options ``create_tenant`` and, for addresses, ``reserve_first``. A preview predicts no value
    twice. See `NetBox claims <docs/reference/netbox.md>`__.
  - >-
    ip_pool - ``record_in_netbox`` `records a pool's addresses <docs/reference/pools.md#recording-in-netbox>`__, from
    which they can be `recovered <docs/how-to/recover.md>`__.
  - >-
    ip_pool - new `shorthands <docs/reference/pools.md#what-a-pool-hands-out>`__ for ``prefix``, ``gateway`` and
    ``reserve_first``. It returns ``gateway`` and ``prefix_length``.
  - >-
    ip_pool_claim, reconcile - an address that a LoadBalancer Service uses is `not released
    <docs/reference/pools.md#releasing>`__ without ``force``.
  - >-
    ip_pool_claim - asking for the ``address`` that a claim has already is no longer a change. When a claim is left to
    the provider, the message names its Lease.
  - >-
    memcached_set - new options for `tolerations and ids <docs/reference/clusters.md#pod-security-and-openshift>`__, and
    for `external issuers <docs/reference/memcached.md#issuers>`__. It warns of what adoption replaces.
  - >-
    control_plane_ingress - writes a TLSRoute in the version that the cluster serves, and `warns
    <docs/reference/ingress.md>`__ of a missing class, a doubtful port and what adoption replaces.
  - >-
    reconcile - serves the ``gateway`` section of a TenantControlPlane.
  - >-
    reconcile - with ``listen``, a watch answers probes and scrapes. The folder ``deploy`` `runs it in the cluster
    <docs/how-to/run-in-the-cluster.md>`__.
