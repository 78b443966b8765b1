---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: berth-reconcile
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 900
      backoffLimit: 0 # The next run is the retry.
      template:
        metadata:
          labels:
            app.kubernetes.io/name: berth-reconcile
        spec:
          restartPolicy: Never
          serviceAccountName: berth-reconcile
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: berth
              image: localhost/berth:1.0.0
              args:
                - berth.infra.reconcile
                - --extra-vars=@/etc/berth/variables.yml
              envFrom:
                - secretRef: {name: berth-connections, optional: true}
              resources:
                requests: {cpu: 100m, memory: 256Mi}
                limits: {memory: 1Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: variables, mountPath: /etc/berth, readOnly: true}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - name: variables
              configMap: {name: berth-reconcile}
            - name: tmp
              emptyDir: {}
