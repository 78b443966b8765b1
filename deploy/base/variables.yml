---
# The variables of the reconcile role. See roles/reconcile/README.md.
reconcile_argocd_namespace: argocd
