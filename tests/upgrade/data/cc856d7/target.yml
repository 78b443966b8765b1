# Written by tests/upgrade/capture.py. Do not edit.
- apiVersion: v1
  kind: Secret
  metadata:
    name: argocd-manager-long-lived-token
    namespace: apps
    uid: d1726527-900b-465e-aec3-cd5cd4f6bfc8
    labels: {berth.infra/component: argocd-manager, kubernetes.io/legacy-token-last-used: '2026-12-26'}
    annotations: {berth.infra/generation: '1', berth.infra/holder: 89b60c7ff0, kubernetes.io/service-account.name: argocd-manager,
      kubernetes.io/service-account.uid: 3d2dbd35-ff22-484d-b9c9-dcc73f8738f0}
  type: kubernetes.io/service-account-token
- apiVersion: v1
  kind: Secret
  metadata:
    name: argocd-manager-long-lived-token
    namespace: kube-system
    uid: 96ca3cb6-bcb4-4d8e-a7d6-6328115346b5
    labels: {berth.infra/component: argocd-manager, kubernetes.io/legacy-token-last-used: '2026-12-26'}
    annotations: {berth.infra/generation: '1', berth.infra/holder: 3706a7dfbb, kubernetes.io/service-account.name: argocd-manager,
      kubernetes.io/service-account.uid: a85a8550-e62b-4987-a693-fa4bacd27eef}
  type: kubernetes.io/service-account-token
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: argocd-manager
    namespace: apps
    uid: 3d2dbd35-ff22-484d-b9c9-dcc73f8738f0
    labels: {berth.infra/component: argocd-manager}
    annotations: {berth.infra/holder-89b60c7ff0: apps}
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: argocd-manager
    namespace: kube-system
    uid: a85a8550-e62b-4987-a693-fa4bacd27eef
    labels: {berth.infra/component: argocd-manager}
    annotations: {berth.infra/holder-3706a7dfbb: '*'}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: argocd-manager-role-binding
    uid: c3d2b476-b5e7-4325-aa25-d9acc0bc14b7
    labels: {berth.infra/component: argocd-manager}
  subjects:
  - {kind: ServiceAccount, name: argocd-manager, namespace: kube-system}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: argocd-manager-role}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: argocd-manager-role
    uid: 83313340-1cd4-4ec4-a90f-c65e612ed87f
    labels: {berth.infra/component: argocd-manager}
  rules:
  - verbs: ['*']
    apiGroups: ['*']
    resources: ['*']
  - verbs: ['*']
    nonResourceURLs: ['*']
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: argocd-manager-role-binding
    namespace: apps
    uid: 1c0add61-0246-4cbd-b9f6-1dca9ba7fdce
    labels: {berth.infra/component: argocd-manager}
  subjects:
  - {kind: ServiceAccount, name: argocd-manager, namespace: apps}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: argocd-manager-role}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: argocd-manager-role
    namespace: apps
    uid: 2c234f88-3283-442e-bb1d-a7a68d1059df
    labels: {berth.infra/component: argocd-manager}
  rules:
  - verbs: ['*']
    apiGroups: ['*']
    resources: ['*']
