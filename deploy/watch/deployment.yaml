---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-reconcile
spec:
  replicas: 1 # Two may overlap in a rollout, and need no leader.
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-reconcile
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth-reconcile
    spec:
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
            - --extra-vars=reconcile_duration=315360000 # Ten years.
            - --extra-vars=reconcile_listen=0.0.0.0:8080
            - --extra-vars=@/etc/berth/variables.yml
          envFrom:
            - secretRef: {name: berth-connections, optional: true}
          ports:
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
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
