---
bugfixes:
  - >-
    modules and roles - what a mutating admission policy alters is no longer written again on every run.
  - >-
    memcached_set - on OpenShift the pods get the namespace's ids. A Vault, Venafi or external issuer gets a common
    name, and a Certificate keeps a common name, subject or private key settings that someone added.
  - >-
    ip_pool - a grace period that the definition lacks, or a spec that admission alters, fails with ``FieldNotKept``.
  - >-
    NetBox modules - ``tenant`` and ``site`` may be slugs, ``tenant`` tells machines of one name apart, addresses keep
    out of a populated range across the parent's edge, and queries fit NetBox's shipped uWSGI settings.
