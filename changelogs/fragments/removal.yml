---
bugfixes:
  - >-
    A NetBox value is not released while a LoadBalancer Service uses it, unless ``force`` is set, nor a prefix while a
    claim lies inside it.
  - >-
    A namespace is not deleted with an object that a cluster-scoped owner controls.
  - >-
    An onboarding finishes a namespace that was terminating on Berth's finalizers.
  - >-
    An offboarding reports a NetBox record that has lost Berth's line.
  - >-
    An edit of ``tenant_namespace`` is refused, where it gave a second address.
  - >-
    ``adopt`` refuses a value of another NetBox tenant, and warns of what it takes over.
