---
bugfixes:
  - >-
    argocd_cluster - Applications that an ApplicationSet controls no longer stop a removal, and are named in a warning.
  - >-
    argocd_cluster - a removal fails and keeps the entry when the kubeconfig Secret or the Applications cannot be read,
    or when a gateway answers in place of Argo CD's API.
  - >-
    argocd_cluster - an entry that is limited to namespaces is no longer widened by adoption (``ScopeDiffers``), one
    with a controller is not adopted, and a warning names whatever adoption replaces.
  - >-
    argocd_cluster - a proxy that answers 403 to the manager's token gives ``TokenRejected``.
  - >-
    argocd_cluster - a target's invalid replies give ``Malformed``, and its requests and their time are limited
    (``TargetOverLimit``).
  - >-
    reconcile - deleting a ClusterRegistration leaves an entry that it never adopted, and does not use that entry's
    token. An OpenStackControlPlane leaves a Memcached that something else controls.
  - >-
    control_plane_ingress - ``ingress_class_name`` is written with ``passthrough=traefik``.
  - >-
    memcached_set - a set is ``absent`` only once no finalizer holds its objects, and another application's Service or
    disruption budget is not adopted.
  - >-
    memcached_info - a workload that cannot be read fails its own set, with a warning, and no longer the task.
  - >-
    argocd_cluster, memcached_set - Secrets that you name are read by name, where five or more made Berth download
    every Secret in the cluster.
