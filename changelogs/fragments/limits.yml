---
bugfixes:
  - >-
    A gateway's own 404, sign-on page or empty reply is ``WrongServer``. It was taken for a missing object, an empty
    list or a finished write.
  - >-
    An unexpected exception fails only the item that caused it, as ``InternalError``, and its writes are reported.
    ``reconcile`` reported it as ``Malformed``.
  - >-
    When two tenants list one name in a shared namespace, the tenant that holds it is served and only the other fails.
  - >-
    A secret that YAML takes for part of a key, as in ``{netbox_token:SECRET}``, is no longer printed.
  - >-
    A kubeconfig's ``as`` and ``as-groups`` may hold any Unicode text.
  - >-
    A removed ``allowPrivilegeEscalation``, ``automountServiceAccountToken`` or other false that Kubernetes stores is
    restored.
