---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: tenant-network
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - clusters:
        selector:
          matchExpressions:
            - {key: berth.infra/tenant, operator: Exists}
  template:
    metadata:
      name: "{{ .nameNormalized }}-network"
    spec:
      project: default
      destination:
        server: "{{ .server }}"
        namespace: kube-system
      source:
        repoURL: https://git.example.com/platform/addons.git
        targetRevision: main
        path: network
        helm:
          valuesObject:
            apiAddress: "{{ .metadata.annotations.api_ip }}"
            podNetwork: "{{ .metadata.annotations.pod_cidr }}"
            loadBalancerRange: "{{ .metadata.annotations.lb_range }}"
