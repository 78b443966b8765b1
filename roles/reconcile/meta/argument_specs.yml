---
argument_specs:
  main:
    short_description: Serve the custom resources of the controllers that Berth replaces
    description: Lists and numbers may be text, as a survey delivers them. An empty value means the default.
    options:
      reconcile_kinds:
        type: raw
        description: The kinds to serve, as a list or joined by commas. By default all but the opt-in ones.
      reconcile_namespaces:
        type: raw
        description: Serve only these namespaces, as a list or joined by commas.
      reconcile_label_selector:
        type: str
        description: Serve only resources whose labels match.
      reconcile_duration:
        type: raw
        description: Seconds to keep watching. By default the run ends as soon as nothing changes.
      reconcile_argocd_namespace:
        type: str
        description: Namespace of Argo CD, for ClusterRegistrations.
      reconcile_netbox_operator_namespace:
        type: str
        description: Namespace of netbox-operator's Leases. By default netbox-operator-system.
      reconcile_metrics_file:
        type: str
        description: File to replace with Prometheus metrics.
      reconcile_metrics_gateway:
        type: str
        description: URL of a Prometheus push gateway.
      reconcile_metrics_job:
        type: str
        description: The job name at the push gateway. By default berth.
      reconcile_listen:
        type: str
        description: Address and port on which a watch answers with its metrics and to probes.
      reconcile_installation:
        type: str
        description: The name in the ownership marks. By default E(BERTH_INSTALLATION), or else V(default).
      reconcile_concurrency:
        type: raw
        description: How many resources are worked on side by side. By default 16.
      reconcile_request_timeout:
        type: raw
        description: Seconds to wait for a server's answer. By default 30.
