---
minor_changes:
  - A tenant's NetBox records store its management cluster. ``onboard`` and ``offboard`` against another are refused
    with ``WrongCluster``, and ``tenant_move`` moves the home. After upgrading, run ``setup``, then ``onboard`` once
    against each management cluster.
  - "``tenant_protected`` is stored, and holds when the inventory does not list the tenant."
  - An offboarding lists every obstacle before its first write. ``offboard_force`` overrides a standing cluster, a
    LoadBalancer Service and Applications.
  - "``tenant_release_after`` and the option ``release_after`` hold a released NetBox value, and give it back to the
    same claim."
bugfixes:
  - A NetBox value is not released while a LoadBalancer Service uses it, unless ``force`` is set, nor a prefix while a
    claim lies inside it.
  - A namespace is not deleted with an object that a cluster-scoped owner controls.
  - An onboarding finishes a namespace that was terminating on Berth's finalizers.
  - An offboarding reports a NetBox record that has lost Berth's line.
  - An edit of ``tenant_namespace`` is refused, where it gave a second address.
  - "``adopt`` refuses a value of another NetBox tenant, and warns of what it takes over."
