---
# What both ways of running share. Build on ../watch or ../cronjob.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - account.yaml
  - role.yaml
configMapGenerator:
  - name: berth-reconcile
    files:
      - variables.yml
