---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-reconcile
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-reconcile-pod
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth-reconcile-pod
subjects:
  - kind: ServiceAccount
    name: berth-reconcile
