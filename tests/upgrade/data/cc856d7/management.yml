# Written by tests/upgrade/capture.py. Do not edit.
- apiVersion: v1
  kind: Namespace
  metadata:
    name: berth-system
    uid: b3382377-92e5-4ce9-adbd-cdc955042f74
    labels: {berth.infra/component: installation, berth.infra/installation: upgrade, kubernetes.io/metadata.name: berth-system}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0}}}',
      berth.infra/item: rbac}
  spec:
    finalizers: [kubernetes]
- apiVersion: v1
  kind: Namespace
  metadata:
    name: old-acme
    uid: c5359b85-2edf-4e1d-bdb6-880539394e9b
    labels: {berth.infra/component: namespace, berth.infra/installation: upgrade, berth.infra/tenant: old-acme, kubernetes.io/metadata.name: old-acme}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}}}',
      berth.infra/item: old-acme}
  spec:
    finalizers: [kubernetes]
- apiVersion: v1
  kind: Namespace
  metadata:
    name: old-shared
    uid: 0f77cf1a-f947-4d74-92e6-206a686ee143
    labels: {berth.infra/component: namespace, berth.infra/installation: upgrade, berth.infra/tenant: old-red, kubernetes.io/metadata.name: old-shared}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}}}',
      berth.infra/item: old-shared}
  spec:
    finalizers: [kubernetes]
- apiVersion: v1
  kind: Secret
  metadata:
    name: cluster-127.0.0.1-3058844197
    namespace: argocd
    uid: 160594e1-dafd-4bb3-974f-149fbb6994ed
    labels: {argocd.argoproj.io/secret-type: cluster, berth.infra/component: argocd, berth.infra/installation: upgrade, berth.infra/tenant: old-acme,
      tier: gold}
    annotations: {berth.infra/item: old-acme, berth.infra/registration: '{"account_uid":"a85a8550-e62b-4987-a693-fa4bacd27eef","ca_digest":"<CA
        digest>","generation":1,"holder":"3706a7dfbb","kubeconfig_secret":["old-clusters","old-acme-kubeconfig","value"],"managed":["label:tier"],"namespace":"old-acme","system_namespace":"kube-system","token_secret":"argocd-manager-long-lived-token"}',
      managed-by: argocd.argoproj.io}
  type: Opaque
  stringData: {config: '{"bearerToken":"<token in kube-system>","tlsClientConfig":{"caData":"<CA>","insecure":false}}', name: old-acme,
    server: <server of old-acme>}
- apiVersion: v1
  kind: Secret
  metadata:
    name: cluster-localhost-328042489
    namespace: argocd
    uid: cb8ef7a0-35f5-400a-bbe2-972673bb764c
    labels: {argocd.argoproj.io/secret-type: cluster, berth.infra/component: argocd, berth.infra/installation: upgrade, berth.infra/tenant: old-globex}
    annotations: {berth.infra/item: old-globex, berth.infra/registration: '{"account_uid":"3d2dbd35-ff22-484d-b9c9-dcc73f8738f0","ca_digest":"<CA
        digest>","generation":1,"holder":"89b60c7ff0","kubeconfig_secret":["old-clusters","old-globex-kubeconfig","value"],"namespace":"old-clusters","system_namespace":"apps","token_secret":"argocd-manager-long-lived-token"}',
      managed-by: argocd.argoproj.io}
  type: Opaque
  stringData: {config: '{"bearerToken":"<token in apps>","tlsClientConfig":{"caData":"<CA>","insecure":false}}', name: old-globex,
    namespaces: apps, server: <server of old-globex>}
- apiVersion: v1
  kind: Secret
  metadata:
    name: cert-sessions-mtls
    namespace: old-acme
    uid: 257b00a2-8d9b-48db-984a-06cfd47997f0
    labels: {berth.infra/component: memcached, berth.infra/installation: upgrade, berth.infra/instance: sessions, berth.infra/tenant: old-acme}
    annotations: {berth.infra/fields: '{"data":{"ca.crt":0,"tls.crt":0,"tls.key":0},"metadata":{"annotations":{"berth.infra/item":0,"berth.infra/tls-digest":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/instance":0,"berth.infra/tenant":0}},"type":0}',
      berth.infra/item: old-acme, berth.infra/tls-digest: 30d12c62abaab6b0}
  type: kubernetes.io/tls
  stringData: {ca.crt: '-----BEGIN CERTIFICATE-----

      MIIBnjCCAUOgAwIBAgIUNOfuF+uZnlQGSpFKcVKIOTvrSakwCgYIKoZIzj0EAwIw

      KjEoMCYGA1UEAwwfQmVydGggbWVtY2FjaGVkIENBIDkyZjE5NjI2Y2I4YTAgFw0y

      NjEyMjYxMTI2MzRaGA8yMTI2MTIwMjExMzEzNFowKjEoMCYGA1UEAwwfQmVydGgg

      bWVtY2FjaGVkIENBIDkyZjE5NjI2Y2I4YTBZMBMGByqGSM49AgEGCCqGSM49AwEH

      A0IABGxzSpILSSQa3HT6bYd+93uuHJYY79tifN3JL9wc9ueljiCvaT5+KcVXv4/V

      H0cmR4WVw2KB7C5ZNJkKqiKx+e+jRTBDMA4GA1UdDwEB/wQEAwIChDAdBgNVHQ4E

      FgQURR2mMx56Ytiosyr5PLfT7yV8+UowEgYDVR0TAQH/BAgwBgEB/wIBADAKBggq

      hkjOPQQDAgNJADBGAiEAhclKqFrKpcQ4Sp2GoFFLWC1YxFzyj1XTHkFgaRAIkqQC

      IQC2vUX9iGE7NaxbmlfRmN90MOYZ+LM/yUqDOvZXwnWqyQ==

      -----END CERTIFICATE-----

      ', tls.crt: '-----BEGIN CERTIFICATE-----

      MIIB4jCCAYegAwIBAgIUc3kXzCFIqVwVTB+eKbKaz4+d9vEwCgYIKoZIzj0EAwIw

      KjEoMCYGA1UEAwwfQmVydGggbWVtY2FjaGVkIENBIDkyZjE5NjI2Y2I4YTAgFw0y

      NjEyMjYxMTI2MzRaGA8yMTI2MTIwMjExMzEzNFowADBZMBMGByqGSM49AgEGCCqG

      SM49AwEHA0IABNDxseSKn9T3lTF9TXXTbEF0fk5N4B5m8cijS5XSIV/nd2ErgdF7

      23jl+V09cLnKX+W1Z3qbKOhRTNsqYWBUXHCjgbIwga8wDgYDVR0PAQH/BAQDAgWg

      MB0GA1UdDgQWBBRHHYeoa/nbjO3eCMh5bhABNNXuoDAMBgNVHRMBAf8EAjAAMBMG

      A1UdJQQMMAoGCCsGAQUFBwMCMDoGA1UdEQEB/wQwMC6CDioub2xkLWFjbWUuc3Zj

      ghwqLm9sZC1hY21lLnN2Yy5jbHVzdGVyLmxvY2FsMB8GA1UdIwQYMBaAFEUdpjMe

      emLYqLMq+Ty30+8lfPlKMAoGCCqGSM49BAMCA0kAMEYCIQDyd0btGMIaQxtKmu3Z

      d36A7iDPx6KfQHARZfAENxV8kwIhAKLx2WQ8Hmyt9aMRNeHF4drmUetl6sCT+gXj

      JA02LKkZ

      -----END CERTIFICATE-----

      ', tls.key: '-----BEGIN PRIVATE KEY-----

      MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgfO27bgl/femzjinw

      ZbSePl51npbZJ45dgMdxOVhTJBWhRANCAATQ8bHkip/U95UxfU1102xBdH5OTeAe

      ZvHIo0uV0iFf53dhK4HRe9t45fldPXC5yl/ltWd6myjoUUzbKmFgVFxw

      -----END PRIVATE KEY-----

      '}
- apiVersion: v1
  kind: Secret
  metadata:
    name: cert-sessions-svc
    namespace: old-acme
    uid: a84c3532-b1fd-4752-b3cc-397fdb389d1f
    labels: {berth.infra/component: memcached, berth.infra/installation: upgrade, berth.infra/instance: sessions, berth.infra/tenant: old-acme}
    annotations: {berth.infra/fields: '{"data":{"ca.crt":0,"tls.crt":0,"tls.key":0},"metadata":{"annotations":{"berth.infra/item":0,"berth.infra/tls-digest":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/instance":0,"berth.infra/tenant":0}},"type":0}',
      berth.infra/item: old-acme, berth.infra/tls-digest: 107d4367c04e9906}
  type: kubernetes.io/tls
  stringData: {ca.crt: '-----BEGIN CERTIFICATE-----

      MIIBnjCCAUOgAwIBAgIUNOfuF+uZnlQGSpFKcVKIOTvrSakwCgYIKoZIzj0EAwIw

      KjEoMCYGA1UEAwwfQmVydGggbWVtY2FjaGVkIENBIDkyZjE5NjI2Y2I4YTAgFw0y

      NjEyMjYxMTI2MzRaGA8yMTI2MTIwMjExMzEzNFowKjEoMCYGA1UEAwwfQmVydGgg

      bWVtY2FjaGVkIENBIDkyZjE5NjI2Y2I4YTBZMBMGByqGSM49AgEGCCqGSM49AwEH

      A0IABGxzSpILSSQa3HT6bYd+93uuHJYY79tifN3JL9wc9ueljiCvaT5+KcVXv4/V

      H0cmR4WVw2KB7C5ZNJkKqiKx+e+jRTBDMA4GA1UdDwEB/wQEAwIChDAdBgNVHQ4E

      FgQURR2mMx56Ytiosyr5PLfT7yV8+UowEgYDVR0TAQH/BAgwBgEB/wIBADAKBggq

      hkjOPQQDAgNJADBGAiEAhclKqFrKpcQ4Sp2GoFFLWC1YxFzyj1XTHkFgaRAIkqQC

      IQC2vUX9iGE7NaxbmlfRmN90MOYZ+LM/yUqDOvZXwnWqyQ==

      -----END CERTIFICATE-----

      ', tls.crt: '-----BEGIN CERTIFICATE-----

      MIICMTCCAdegAwIBAgIUX6ty70HKrl9orJkkKyFxZZbWo8YwCgYIKoZIzj0EAwIw

      KjEoMCYGA1UEAwwfQmVydGggbWVtY2FjaGVkIENBIDkyZjE5NjI2Y2I4YTAgFw0y

      NjEyMjYxMTI2MzRaGA8yMTI2MTIwMjExMzEzNFowADBZMBMGByqGSM49AgEGCCqG

      SM49AwEHA0IABLz3gdyhr0l54fMEHZa04AooD2QoWJUmdvNQ5WUofPByrPLSGzOP

      R8LaVXiC/drhSbS148QjSeP2gTbXbai0FOGjggEBMIH+MA4GA1UdDwEB/wQEAwIF

      oDAdBgNVHQ4EFgQUh80fA6XU5cOGsFYwoys3F/zVCgcwDAYDVR0TAQH/BAIwADAT

      BgNVHSUEDDAKBggrBgEFBQcDATCBiAYDVR0RAQH/BH4wfIIXKi5zZXNzaW9ucy5v

      bGQtYWNtZS5zdmOCJSouc2Vzc2lvbnMub2xkLWFjbWUuc3ZjLmNsdXN0ZXIubG9j

      YWyCFXNlc3Npb25zLm9sZC1hY21lLnN2Y4Ijc2Vzc2lvbnMub2xkLWFjbWUuc3Zj

      LmNsdXN0ZXIubG9jYWwwHwYDVR0jBBgwFoAURR2mMx56Ytiosyr5PLfT7yV8+Uow

      CgYIKoZIzj0EAwIDSAAwRQIgLQldCPtl05m/Gi7y0UtTtoRK/ms6O1yCWyXbDKFp

      aVECIQCzp6OKgkPa527ceyq8UtpU5rYPbVLVHC2mE7jk2QBUkw==

      -----END CERTIFICATE-----

      ', tls.key: '-----BEGIN PRIVATE KEY-----

      MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgeTfqTW7LYRh2edbw

      c16xH65umpnHmxttM7BLX/Hl0kuhRANCAAS894Hcoa9JeeHzBB2WtOAKKA9kKFiV

      JnbzUOVlKHzwcqzy0hszj0fC2lV4gv3a4Um0tePEI0nj9oE2122otBTh

      -----END PRIVATE KEY-----

      '}
- apiVersion: v1
  kind: Secret
  metadata:
    name: old-acme-memcached-ca
    namespace: old-acme
    uid: 4f8784b2-e94e-4793-8218-222941bf50ec
    labels: {berth.infra/component: memcached, berth.infra/installation: upgrade, berth.infra/tenant: old-acme}
    annotations: {berth.infra/fields: '{"data":{"tls.crt":0,"tls.key":0},"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}},"type":0}',
      berth.infra/item: old-acme}
  type: Opaque
  stringData: {tls.crt: '-----BEGIN CERTIFICATE-----

      MIIBnjCCAUOgAwIBAgIUNOfuF+uZnlQGSpFKcVKIOTvrSakwCgYIKoZIzj0EAwIw

      KjEoMCYGA1UEAwwfQmVydGggbWVtY2FjaGVkIENBIDkyZjE5NjI2Y2I4YTAgFw0y

      NjEyMjYxMTI2MzRaGA8yMTI2MTIwMjExMzEzNFowKjEoMCYGA1UEAwwfQmVydGgg

      bWVtY2FjaGVkIENBIDkyZjE5NjI2Y2I4YTBZMBMGByqGSM49AgEGCCqGSM49AwEH

      A0IABGxzSpILSSQa3HT6bYd+93uuHJYY79tifN3JL9wc9ueljiCvaT5+KcVXv4/V

      H0cmR4WVw2KB7C5ZNJkKqiKx+e+jRTBDMA4GA1UdDwEB/wQEAwIChDAdBgNVHQ4E

      FgQURR2mMx56Ytiosyr5PLfT7yV8+UowEgYDVR0TAQH/BAgwBgEB/wIBADAKBggq

      hkjOPQQDAgNJADBGAiEAhclKqFrKpcQ4Sp2GoFFLWC1YxFzyj1XTHkFgaRAIkqQC

      IQC2vUX9iGE7NaxbmlfRmN90MOYZ+LM/yUqDOvZXwnWqyQ==

      -----END CERTIFICATE-----

      ', tls.key: '-----BEGIN PRIVATE KEY-----

      MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQglm5APuNVcSTqVwQi

      WoNdzx+yN1ghcQAwwof0/0rYMkuhRANCAARsc0qSC0kkGtx0+m2Hfvd7rhyWGO/b

      YnzdyS/cHPbnpY4gr2k+finFV7+P1R9HJkeFlcNigewuWTSZCqoisfnv

      -----END PRIVATE KEY-----

      '}
- apiVersion: v1
  kind: Secret
  metadata:
    name: old-acme-memcached-trust
    namespace: old-acme
    uid: a4b043b8-1111-4779-8d89-f7a0fff27b11
    labels: {berth.infra/component: memcached, berth.infra/installation: upgrade, berth.infra/tenant: old-acme}
    annotations: {berth.infra/fields: '{"data":{"ca.crt":0,"tls-ca-bundle.pem":0},"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}},"type":0}',
      berth.infra/item: old-acme}
  type: Opaque
  stringData: {ca.crt: '-----BEGIN CERTIFICATE-----

      MIIBnjCCAUOgAwIBAgIUNOfuF+uZnlQGSpFKcVKIOTvrSakwCgYIKoZIzj0EAwIw

      KjEoMCYGA1UEAwwfQmVydGggbWVtY2FjaGVkIENBIDkyZjE5NjI2Y2I4YTAgFw0y

      NjEyMjYxMTI2MzRaGA8yMTI2MTIwMjExMzEzNFowKjEoMCYGA1UEAwwfQmVydGgg

      bWVtY2FjaGVkIENBIDkyZjE5NjI2Y2I4YTBZMBMGByqGSM49AgEGCCqGSM49AwEH

      A0IABGxzSpILSSQa3HT6bYd+93uuHJYY79tifN3JL9wc9ueljiCvaT5+KcVXv4/V

      H0cmR4WVw2KB7C5ZNJkKqiKx+e+jRTBDMA4GA1UdDwEB/wQEAwIChDAdBgNVHQ4E

      FgQURR2mMx56Ytiosyr5PLfT7yV8+UowEgYDVR0TAQH/BAgwBgEB/wIBADAKBggq

      hkjOPQQDAgNJADBGAiEAhclKqFrKpcQ4Sp2GoFFLWC1YxFzyj1XTHkFgaRAIkqQC

      IQC2vUX9iGE7NaxbmlfRmN90MOYZ+LM/yUqDOvZXwnWqyQ==

      -----END CERTIFICATE-----

      ', tls-ca-bundle.pem: '-----BEGIN CERTIFICATE-----

      MIIBnjCCAUOgAwIBAgIUNOfuF+uZnlQGSpFKcVKIOTvrSakwCgYIKoZIzj0EAwIw

      KjEoMCYGA1UEAwwfQmVydGggbWVtY2FjaGVkIENBIDkyZjE5NjI2Y2I4YTAgFw0y

      NjEyMjYxMTI2MzRaGA8yMTI2MTIwMjExMzEzNFowKjEoMCYGA1UEAwwfQmVydGgg

      bWVtY2FjaGVkIENBIDkyZjE5NjI2Y2I4YTBZMBMGByqGSM49AgEGCCqGSM49AwEH

      A0IABGxzSpILSSQa3HT6bYd+93uuHJYY79tifN3JL9wc9ueljiCvaT5+KcVXv4/V

      H0cmR4WVw2KB7C5ZNJkKqiKx+e+jRTBDMA4GA1UdDwEB/wQEAwIChDAdBgNVHQ4E

      FgQURR2mMx56Ytiosyr5PLfT7yV8+UowEgYDVR0TAQH/BAgwBgEB/wIBADAKBggq

      hkjOPQQDAgNJADBGAiEAhclKqFrKpcQ4Sp2GoFFLWC1YxFzyj1XTHkFgaRAIkqQC

      IQC2vUX9iGE7NaxbmlfRmN90MOYZ+LM/yUqDOvZXwnWqyQ==

      -----END CERTIFICATE-----

      '}
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: berth
    namespace: berth-system
    uid: 5bac2f4b-471e-47ba-974c-e95482bac53a
    labels: {berth.infra/component: installation, berth.infra/installation: upgrade}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0}}}',
      berth.infra/item: rbac}
- apiVersion: v1
  kind: Service
  metadata:
    name: sessions
    namespace: old-acme
    uid: 20a8b582-476b-4f60-b9d0-a8d888adcdda
    labels: {berth.infra/component: memcached, berth.infra/installation: upgrade, berth.infra/instance: sessions, berth.infra/tenant: old-acme}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/instance":0,"berth.infra/tenant":0}},"spec":{"clusterIP":0,"ports":"83cfebe0","selector":{"app":0,"service":0}}}',
      berth.infra/item: old-acme}
  spec:
    ports:
    - {name: memcached-tls, protocol: TCP, port: 11212, targetPort: 11212}
    selector: {app: sessions, service: sessions}
    clusterIP: None
    clusterIPs: [None]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
- apiVersion: v1
  kind: Service
  metadata:
    name: old-blue-cache
    namespace: old-shared
    uid: 836a568d-b21e-4948-b698-acb9ff846a2d
    labels: {berth.infra/component: memcached, berth.infra/installation: upgrade, berth.infra/instance: old-blue-cache, berth.infra/tenant: old-blue}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/instance":0,"berth.infra/tenant":0}},"spec":{"clusterIP":0,"ports":"83cfebe0","selector":{"app":0,"service":0}}}',
      berth.infra/item: old-blue}
  spec:
    ports:
    - {name: memcached, protocol: TCP, port: 11211, targetPort: 11211}
    selector: {app: old-blue-cache, service: old-blue-cache}
    clusterIP: None
    clusterIPs: [None]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
- apiVersion: v1
  kind: Service
  metadata:
    name: old-red-cache
    namespace: old-shared
    uid: 6c4e7803-9a36-4513-96a2-565b129d38b6
    labels: {berth.infra/component: memcached, berth.infra/installation: upgrade, berth.infra/instance: old-red-cache, berth.infra/tenant: old-red}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/instance":0,"berth.infra/tenant":0}},"spec":{"clusterIP":0,"ports":"83cfebe0","selector":{"app":0,"service":0}}}',
      berth.infra/item: old-red}
  spec:
    ports:
    - {name: memcached, protocol: TCP, port: 11211, targetPort: 11211}
    selector: {app: old-red-cache, service: old-red-cache}
    clusterIP: None
    clusterIPs: [None]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: sessions
    namespace: old-acme
    uid: 1b901c4d-2af5-42b5-b372-d77036b0aa4f
    labels: {berth.infra/component: memcached, berth.infra/installation: upgrade, berth.infra/instance: sessions, berth.infra/tenant: old-acme}
    annotations: {berth.infra/access: '{"ca_secret":"old-acme-memcached-trust","client_secret":"cert-sessions-mtls","plain_port":null,"server_secret":"cert-sessions-svc","tls_port":11212,"verify_mode":"Require"}',
      berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/access":0,"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/instance":0,"berth.infra/tenant":0}},"spec":{"replicas":0,"selector":{"matchLabels":{"app":0,"cr":0,"owner":0,"service":0}},"serviceName":0,"template":{"metadata":{"annotations":{"berth.infra/tls-digest":0},"labels":{"app":0,"cr":0,"memcached/name":0,"memcached/namespace":0,"owner":0,"service":0}},"spec":{"affinity":{"podAntiAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":"847c0a60"}},"automountServiceAccountToken":0,"containers":"9e9822b5","securityContext":{"fsGroup":0,"runAsGroup":0,"runAsNonRoot":0,"runAsUser":0,"seccompProfile":{"type":0}},"volumes":"c7a6f006"}}}}',
      berth.infra/item: old-acme}
  spec:
    replicas: 3
    selector:
      matchLabels: {app: sessions, cr: sessions, owner: infra-operator, service: sessions}
    template:
      metadata:
        labels: {app: sessions, cr: sessions, memcached/name: sessions, memcached/namespace: old-acme, owner: infra-operator,
          service: sessions}
        annotations: {berth.infra/tls-digest: 1875518ac6eca268}
      spec:
        volumes:
        - name: server
          secret:
            secretName: cert-sessions-svc
            items:
            - {key: tls.crt, path: tls.crt}
            - {key: tls.key, path: tls.key}
            defaultMode: 288
        - name: trust
          secret:
            secretName: old-acme-memcached-trust
            items:
            - {key: tls-ca-bundle.pem, path: ca.crt}
            defaultMode: 288
        containers:
        - name: memcached
          image: docker.io/library/memcached:1.6-alpine
          command: [memcached]
          args: [-m, '64', -c, '1024', -p, '11212', -Z, -o, 'ssl_chain_cert=/etc/memcached/server/tls.crt,ssl_key=/etc/memcached/server/tls.key,ssl_ca_cert=/etc/memcached/trust/ca.crt,ssl_verify_mode=2']
          ports:
          - {name: memcached-tls, containerPort: 11212, protocol: TCP}
          resources:
            limits: {memory: 166Mi}
            requests: {memory: 166Mi}
          volumeMounts:
          - {name: server, readOnly: true, mountPath: /etc/memcached/server}
          - {name: trust, readOnly: true, mountPath: /etc/memcached/trust}
          livenessProbe:
            tcpSocket: {port: memcached-tls}
            initialDelaySeconds: 10
            timeoutSeconds: 5
            periodSeconds: 10
            successThreshold: 1
            failureThreshold: 3
          readinessProbe:
            tcpSocket: {port: memcached-tls}
            timeoutSeconds: 5
            periodSeconds: 5
            successThreshold: 1
            failureThreshold: 3
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          imagePullPolicy: IfNotPresent
          securityContext:
            capabilities:
              drop: [ALL]
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
        restartPolicy: Always
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        automountServiceAccountToken: false
        securityContext:
          runAsUser: 11211
          runAsGroup: 11211
          runAsNonRoot: true
          fsGroup: 11211
          seccompProfile: {type: RuntimeDefault}
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                labelSelector:
                  matchExpressions:
                  - key: service
                    operator: In
                    values: [sessions]
                topologyKey: kubernetes.io/hostname
        schedulerName: default-scheduler
    serviceName: sessions
    podManagementPolicy: OrderedReady
    updateStrategy:
      type: RollingUpdate
      rollingUpdate: {partition: 0}
    revisionHistoryLimit: 10
    persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: old-blue-cache
    namespace: old-shared
    uid: 17b8e634-fb5a-4e74-9b34-5cb39f8b7eba
    labels: {berth.infra/component: memcached, berth.infra/installation: upgrade, berth.infra/instance: old-blue-cache, berth.infra/tenant: old-blue}
    annotations: {berth.infra/access: '{"ca_secret":null,"client_secret":null,"plain_port":11211,"server_secret":null,"tls_port":null,"verify_mode":"None"}',
      berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/access":0,"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/instance":0,"berth.infra/tenant":0}},"spec":{"replicas":0,"selector":{"matchLabels":{"app":0,"cr":0,"owner":0,"service":0}},"serviceName":0,"template":{"metadata":{"annotations":{},"labels":{"app":0,"cr":0,"memcached/name":0,"memcached/namespace":0,"owner":0,"service":0}},"spec":{"affinity":{"podAntiAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":"847c0a60"}},"automountServiceAccountToken":0,"containers":"054f4935","securityContext":{"fsGroup":0,"runAsGroup":0,"runAsNonRoot":0,"runAsUser":0,"seccompProfile":{"type":0}}}}}}',
      berth.infra/item: old-blue}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: old-blue-cache, cr: old-blue-cache, owner: infra-operator, service: old-blue-cache}
    template:
      metadata:
        labels: {app: old-blue-cache, cr: old-blue-cache, memcached/name: old-blue-cache, memcached/namespace: old-shared,
          owner: infra-operator, service: old-blue-cache}
      spec:
        containers:
        - name: memcached
          image: docker.io/library/memcached:1.6-alpine
          command: [memcached]
          args: [-m, '64', -c, '1024', -p, '11211']
          ports:
          - {name: memcached, containerPort: 11211, protocol: TCP}
          resources:
            limits: {memory: 166Mi}
            requests: {memory: 166Mi}
          livenessProbe:
            tcpSocket: {port: memcached}
            initialDelaySeconds: 10
            timeoutSeconds: 5
            periodSeconds: 10
            successThreshold: 1
            failureThreshold: 3
          readinessProbe:
            tcpSocket: {port: memcached}
            timeoutSeconds: 5
            periodSeconds: 5
            successThreshold: 1
            failureThreshold: 3
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          imagePullPolicy: IfNotPresent
          securityContext:
            capabilities:
              drop: [ALL]
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
        restartPolicy: Always
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        automountServiceAccountToken: false
        securityContext:
          runAsUser: 11211
          runAsGroup: 11211
          runAsNonRoot: true
          fsGroup: 11211
          seccompProfile: {type: RuntimeDefault}
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                labelSelector:
                  matchExpressions:
                  - key: service
                    operator: In
                    values: [old-blue-cache]
                topologyKey: kubernetes.io/hostname
        schedulerName: default-scheduler
    serviceName: old-blue-cache
    podManagementPolicy: OrderedReady
    updateStrategy:
      type: RollingUpdate
      rollingUpdate: {partition: 0}
    revisionHistoryLimit: 10
    persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: old-red-cache
    namespace: old-shared
    uid: 30efabf9-8a3f-49db-aaf8-57d9e2f998de
    labels: {berth.infra/component: memcached, berth.infra/installation: upgrade, berth.infra/instance: old-red-cache, berth.infra/tenant: old-red}
    annotations: {berth.infra/access: '{"ca_secret":null,"client_secret":null,"plain_port":11211,"server_secret":null,"tls_port":null,"verify_mode":"None"}',
      berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/access":0,"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/instance":0,"berth.infra/tenant":0}},"spec":{"replicas":0,"selector":{"matchLabels":{"app":0,"cr":0,"owner":0,"service":0}},"serviceName":0,"template":{"metadata":{"annotations":{},"labels":{"app":0,"cr":0,"memcached/name":0,"memcached/namespace":0,"owner":0,"service":0}},"spec":{"affinity":{"podAntiAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":"847c0a60"}},"automountServiceAccountToken":0,"containers":"054f4935","securityContext":{"fsGroup":0,"runAsGroup":0,"runAsNonRoot":0,"runAsUser":0,"seccompProfile":{"type":0}}}}}}',
      berth.infra/item: old-red}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: old-red-cache, cr: old-red-cache, owner: infra-operator, service: old-red-cache}
    template:
      metadata:
        labels: {app: old-red-cache, cr: old-red-cache, memcached/name: old-red-cache, memcached/namespace: old-shared, owner: infra-operator,
          service: old-red-cache}
      spec:
        containers:
        - name: memcached
          image: docker.io/library/memcached:1.6-alpine
          command: [memcached]
          args: [-m, '64', -c, '1024', -p, '11211']
          ports:
          - {name: memcached, containerPort: 11211, protocol: TCP}
          resources:
            limits: {memory: 166Mi}
            requests: {memory: 166Mi}
          livenessProbe:
            tcpSocket: {port: memcached}
            initialDelaySeconds: 10
            timeoutSeconds: 5
            periodSeconds: 10
            successThreshold: 1
            failureThreshold: 3
          readinessProbe:
            tcpSocket: {port: memcached}
            timeoutSeconds: 5
            periodSeconds: 5
            successThreshold: 1
            failureThreshold: 3
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
          imagePullPolicy: IfNotPresent
          securityContext:
            capabilities:
              drop: [ALL]
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
        restartPolicy: Always
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        automountServiceAccountToken: false
        securityContext:
          runAsUser: 11211
          runAsGroup: 11211
          runAsNonRoot: true
          fsGroup: 11211
          seccompProfile: {type: RuntimeDefault}
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                labelSelector:
                  matchExpressions:
                  - key: service
                    operator: In
                    values: [old-red-cache]
                topologyKey: kubernetes.io/hostname
        schedulerName: default-scheduler
    serviceName: old-red-cache
    podManagementPolicy: OrderedReady
    updateStrategy:
      type: RollingUpdate
      rollingUpdate: {partition: 0}
    revisionHistoryLimit: 10
    persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata:
    name: old-acme
    namespace: old-acme
    uid: b22b2f97-8d02-4b8d-96f1-104ec3f64b41
    labels: {berth.infra/component: ingress, berth.infra/installation: upgrade, berth.infra/tenant: old-acme}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0,"nginx.ingress.kubernetes.io/ssl-passthrough":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}},"spec":{"ingressClassName":0,"rules":"2c541b82"}}',
      berth.infra/item: old-acme, nginx.ingress.kubernetes.io/ssl-passthrough: 'true'}
  spec:
    ingressClassName: nginx
    rules:
    - host: old-acme.example.test
      http:
        paths:
        - path: /
          pathType: Prefix
          backend:
            service:
              name: old-acme
              port: {number: 6443}
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata:
    name: old-globex
    namespace: old-clusters
    uid: fd5ee604-85ea-4a40-af3e-3e4a602f6cdd
    labels: {berth.infra/component: ingress, berth.infra/installation: upgrade, berth.infra/tenant: old-globex}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}},"spec":{"ingressClassName":0,"rules":"2c541b82"}}',
      berth.infra/item: old-globex}
  spec:
    ingressClassName: nginx
    rules:
    - host: old-globex.example.test
      http:
        paths:
        - path: /
          pathType: Prefix
          backend:
            service:
              name: old-globex
              port: {number: 6443}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: sessions
    namespace: old-acme
    uid: dca20ea1-a065-409e-adab-16ffe8f35462
    labels: {berth.infra/component: memcached, berth.infra/installation: upgrade, berth.infra/instance: sessions, berth.infra/tenant: old-acme}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/instance":0,"berth.infra/tenant":0}},"spec":{"maxUnavailable":0,"selector":{"matchLabels":{"app":0,"cr":0,"owner":0,"service":0}}}}',
      berth.infra/item: old-acme}
  spec:
    selector:
      matchLabels: {app: sessions, cr: sessions, owner: infra-operator, service: sessions}
    maxUnavailable: 1
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: old-blue-cache
    namespace: old-shared
    uid: a0734fb7-5997-418a-ab37-2844747ad28a
    labels: {berth.infra/component: memcached, berth.infra/installation: upgrade, berth.infra/instance: old-blue-cache, berth.infra/tenant: old-blue}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/instance":0,"berth.infra/tenant":0}},"spec":{"maxUnavailable":0,"selector":{"matchLabels":{"app":0,"cr":0,"owner":0,"service":0}}}}',
      berth.infra/item: old-blue}
  spec:
    selector:
      matchLabels: {app: old-blue-cache, cr: old-blue-cache, owner: infra-operator, service: old-blue-cache}
    maxUnavailable: 1
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: old-red-cache
    namespace: old-shared
    uid: d45ab575-a7f6-4af0-b295-714b16760fe1
    labels: {berth.infra/component: memcached, berth.infra/installation: upgrade, berth.infra/instance: old-red-cache, berth.infra/tenant: old-red}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/instance":0,"berth.infra/tenant":0}},"spec":{"maxUnavailable":0,"selector":{"matchLabels":{"app":0,"cr":0,"owner":0,"service":0}}}}',
      berth.infra/item: old-red}
  spec:
    selector:
      matchLabels: {app: old-red-cache, cr: old-red-cache, owner: infra-operator, service: old-red-cache}
    maxUnavailable: 1
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: berth-reconcile-upgrade
    uid: 00680b37-18af-47de-8973-c2c023095fda
    labels: {berth.infra/component: installation, berth.infra/installation: upgrade}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0}},"roleRef":{"apiGroup":0,"kind":0,"name":0},"subjects":"5e55e09d"}',
      berth.infra/item: rbac}
  subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-reconcile-upgrade}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: berth-upgrade
    uid: da70bb5b-85ad-4bcf-9932-9c201a0e0a92
    labels: {berth.infra/component: installation, berth.infra/installation: upgrade}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0}},"roleRef":{"apiGroup":0,"kind":0,"name":0},"subjects":"5e55e09d"}',
      berth.infra/item: rbac}
  subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-upgrade}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: berth-reconcile-upgrade
    uid: 6c324c09-159c-423c-978d-951e8932a7ce
    labels: {berth.infra/component: installation, berth.infra/installation: upgrade}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0}},"rules":"2f9792a9"}',
      berth.infra/item: rbac}
  rules:
  - verbs: [create]
    apiGroups: ['']
    resources: [events]
  - verbs: [create, delete, get, list, patch]
    apiGroups: ['']
    resources: [secrets]
  - verbs: [list]
    apiGroups: [argoproj.io]
    resources: [applications]
  - verbs: [create, delete, get, list, patch, watch]
    apiGroups: [cert-manager.io]
    resources: [certificates]
  - verbs: [get, list]
    apiGroups: [cert-manager.io]
    resources: [issuers]
  - verbs: [get, list, watch]
    apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
  - verbs: [create, get, list, patch]
    apiGroups: [coordination.k8s.io]
    resources: [leases]
  - verbs: [get, list, patch, watch]
    apiGroups: [core.arlon.io]
    resources: [clusterregistrations]
  - verbs: [patch]
    apiGroups: [core.arlon.io]
    resources: [clusterregistrations/status]
  - verbs: [get, list, watch]
    apiGroups: [core.openstack.org]
    resources: [openstackcontrolplanes]
  - verbs: [update]
    apiGroups: [core.openstack.org]
    resources: [openstackcontrolplanes/finalizers]
  - verbs: [patch]
    apiGroups: [core.openstack.org]
    resources: [openstackcontrolplanes/status]
  - verbs: [get, list, watch]
    apiGroups: [core.openstack.org]
    resources: [openstackversions]
  - verbs: [get, list, patch, watch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [globalinclusterippools]
  - verbs: [update]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [globalinclusterippools/finalizers]
  - verbs: [patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [globalinclusterippools/status]
  - verbs: [get, list, patch, watch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [globalinclusterprefixpools]
  - verbs: [update]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [globalinclusterprefixpools/finalizers]
  - verbs: [patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [globalinclusterprefixpools/status]
  - verbs: [get, list, patch, watch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [inclusterippools]
  - verbs: [update]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [inclusterippools/finalizers]
  - verbs: [patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [inclusterippools/status]
  - verbs: [get, list, patch, watch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [inclusterprefixpools]
  - verbs: [update]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [inclusterprefixpools/finalizers]
  - verbs: [patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [inclusterprefixpools/status]
  - verbs: [get, list, patch, watch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims]
  - verbs: [update]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims/finalizers]
  - verbs: [patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims/status]
  - verbs: [create, delete, list, patch, watch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddresses]
  - verbs: [get, list, watch]
    apiGroups: [kamaji.clastix.io]
    resources: [tenantcontrolplanes]
  - verbs: [update]
    apiGroups: [kamaji.clastix.io]
    resources: [tenantcontrolplanes/finalizers]
  - verbs: [patch]
    apiGroups: [kamaji.clastix.io]
    resources: [tenantcontrolplanes/status]
  - verbs: [create, delete, get, list, patch, watch]
    apiGroups: [memcached.openstack.org]
    resources: [memcacheds]
  - verbs: [get, list, patch, watch]
    apiGroups: [netbox.dev]
    resources: [ipaddressclaims]
  - verbs: [update]
    apiGroups: [netbox.dev]
    resources: [ipaddressclaims/finalizers]
  - verbs: [patch]
    apiGroups: [netbox.dev]
    resources: [ipaddressclaims/status]
  - verbs: [create, delete, get, list, patch, watch]
    apiGroups: [netbox.dev]
    resources: [ipaddresses]
  - verbs: [patch]
    apiGroups: [netbox.dev]
    resources: [ipaddresses/status]
  - verbs: [get, list, patch, watch]
    apiGroups: [netbox.dev]
    resources: [iprangeclaims]
  - verbs: [update]
    apiGroups: [netbox.dev]
    resources: [iprangeclaims/finalizers]
  - verbs: [patch]
    apiGroups: [netbox.dev]
    resources: [iprangeclaims/status]
  - verbs: [create, delete, get, list, patch, watch]
    apiGroups: [netbox.dev]
    resources: [ipranges]
  - verbs: [patch]
    apiGroups: [netbox.dev]
    resources: [ipranges/status]
  - verbs: [get, list, patch, watch]
    apiGroups: [netbox.dev]
    resources: [prefixclaims]
  - verbs: [update]
    apiGroups: [netbox.dev]
    resources: [prefixclaims/finalizers]
  - verbs: [patch]
    apiGroups: [netbox.dev]
    resources: [prefixclaims/status]
  - verbs: [create, delete, get, list, patch, watch]
    apiGroups: [netbox.dev]
    resources: [prefixes]
  - verbs: [patch]
    apiGroups: [netbox.dev]
    resources: [prefixes/status]
  - verbs: [create, delete, get, list, patch, watch]
    apiGroups: [networking.k8s.io]
    resources: [ingresses]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: berth-upgrade
    uid: f4f6e73a-95d8-4a03-bd26-6d4dddaa7faf
    labels: {berth.infra/component: installation, berth.infra/installation: upgrade}
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0}},"rules":"79139b6c"}',
      berth.infra/item: rbac}
  rules:
  - verbs: [create, delete, get, list]
    apiGroups: ['']
    resources: [namespaces]
  - verbs: [create, delete, get, list, patch]
    apiGroups: ['']
    resources: [secrets]
  - verbs: [create, delete, get, list, patch]
    apiGroups: ['']
    resources: [services]
  - verbs: [create, delete, get, list, patch]
    apiGroups: [apps]
    resources: [statefulsets]
  - verbs: [list]
    apiGroups: [argoproj.io]
    resources: [applications]
  - verbs: [create, delete, get, list, patch]
    apiGroups: [cert-manager.io]
    resources: [certificates]
  - verbs: [get, list]
    apiGroups: [cert-manager.io]
    resources: [clusterissuers]
  - verbs: [get, list]
    apiGroups: [cert-manager.io]
    resources: [issuers]
  - verbs: [get, list]
    apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
  - verbs: [create, get, list, patch]
    apiGroups: [coordination.k8s.io]
    resources: [leases]
  - verbs: [get, list]
    apiGroups: [gateway.networking.k8s.io]
    resources: [gateways]
  - verbs: [create, delete, get, list, patch]
    apiGroups: [gateway.networking.k8s.io]
    resources: [tlsroutes]
  - verbs: [create, delete, get, list, patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [globalinclusterippools]
  - verbs: [update]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [globalinclusterippools/finalizers]
  - verbs: [patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [globalinclusterippools/status]
  - verbs: [create, delete, get, list, patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [globalinclusterprefixpools]
  - verbs: [update]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [globalinclusterprefixpools/finalizers]
  - verbs: [patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [globalinclusterprefixpools/status]
  - verbs: [create, delete, get, list, patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [inclusterippools]
  - verbs: [update]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [inclusterippools/finalizers]
  - verbs: [patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [inclusterippools/status]
  - verbs: [create, delete, get, list, patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [inclusterprefixpools]
  - verbs: [update]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [inclusterprefixpools/finalizers]
  - verbs: [patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [inclusterprefixpools/status]
  - verbs: [create, delete, get, list, patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims]
  - verbs: [update]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims/finalizers]
  - verbs: [patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims/status]
  - verbs: [create, delete, list, patch]
    apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddresses]
  - verbs: [create, delete, get, list, patch]
    apiGroups: [memcached.openstack.org]
    resources: [memcacheds]
  - verbs: [create, delete, get, list, patch]
    apiGroups: [networking.k8s.io]
    resources: [ingresses]
  - verbs: [create, delete, get, list, patch]
    apiGroups: [policy]
    resources: [poddisruptionbudgets]
  - verbs: [get, list]
    apiGroups: [topology.openstack.org]
    resources: [topologies]
  - verbs: [create, delete, get, list, patch]
    apiGroups: [traefik.io]
    resources: [ingressroutetcps]
- apiVersion: ipam.cluster.x-k8s.io/v1alpha2
  kind: InClusterIPPool
  metadata:
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}},"spec":{"addresses":"d0bca111","gateway":0,"prefix":0}}',
      berth.infra/item: nodes}
    finalizers: [ipam.cluster.x-k8s.io/ProtectPool]
    labels: {berth.infra/component: pool, berth.infra/installation: upgrade, berth.infra/tenant: old-acme}
    name: nodes
    namespace: old-acme
    uid: fc6a6026-7a68-4ec8-9d61-307e331f8925
  spec:
    addresses: [198.19.0.0/24]
    gateway: 198.19.0.1
    prefix: 24
  status:
    ipAddresses: {free: 251, outOfRange: 0, total: 253, used: 2}
- apiVersion: ipam.cluster.x-k8s.io/v1alpha2
  kind: InClusterIPPool
  metadata:
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}},"spec":{"addresses":"d0bca111","prefix":0}}',
      berth.infra/item: old-blue}
    finalizers: [ipam.cluster.x-k8s.io/ProtectPool]
    labels: {berth.infra/component: pool, berth.infra/installation: upgrade, berth.infra/tenant: old-blue}
    name: old-blue
    namespace: old-shared
    uid: 4ff46936-15ab-49ee-8bc7-b34994307ae3
  spec:
    addresses: [198.19.1.16/28]
    prefix: 28
  status:
    ipAddresses: {free: 13, outOfRange: 0, total: 14, used: 1}
- apiVersion: ipam.cluster.x-k8s.io/v1alpha2
  kind: InClusterIPPool
  metadata:
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}},"spec":{"addresses":"d0bca111","prefix":0}}',
      berth.infra/item: old-red}
    finalizers: [ipam.cluster.x-k8s.io/ProtectPool]
    labels: {berth.infra/component: pool, berth.infra/installation: upgrade, berth.infra/tenant: old-red}
    name: old-red
    namespace: old-shared
    uid: 3c231207-4767-47f9-8448-cf952d134dbb
  spec:
    addresses: [198.19.1.0/28]
    prefix: 28
  status:
    ipAddresses: {free: 13, outOfRange: 0, total: 14, used: 1}
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddressClaim
  metadata:
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}}}',
      berth.infra/item: node-0}
    finalizers: [ipam.cluster.x-k8s.io/ReleaseAddress]
    labels: {berth.infra/component: pool-claim, berth.infra/installation: upgrade, berth.infra/tenant: old-acme}
    name: node-0
    namespace: old-acme
    uid: de27a8f7-8ad2-4e4a-887b-69726d48ad0f
  spec:
    poolRef: {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: nodes}
  status:
    addressRef: {name: node-0}
    conditions:
    - {lastTransitionTime: '2026-12-26T11:31:33Z', message: The address is allocated., observedGeneration: 1, reason: Ready,
      status: 'True', type: Ready}
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddressClaim
  metadata:
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}}}',
      berth.infra/item: node-1}
    finalizers: [ipam.cluster.x-k8s.io/ReleaseAddress]
    labels: {berth.infra/component: pool-claim, berth.infra/installation: upgrade, berth.infra/tenant: old-acme}
    name: node-1
    namespace: old-acme
    uid: 4cc9d1ee-9e00-40e9-a372-16546dc0fd3e
  spec:
    poolRef: {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: nodes}
  status:
    addressRef: {name: node-1}
    conditions:
    - {lastTransitionTime: '2026-12-26T11:31:33Z', message: The address is allocated., observedGeneration: 1, reason: Ready,
      status: 'True', type: Ready}
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddressClaim
  metadata:
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}}}',
      berth.infra/item: old-blue-0}
    finalizers: [ipam.cluster.x-k8s.io/ReleaseAddress]
    labels: {berth.infra/component: pool-claim, berth.infra/installation: upgrade, berth.infra/tenant: old-blue}
    name: old-blue-0
    namespace: old-shared
    uid: fe158f07-97bc-4669-b2a6-d5465180ff91
  spec:
    poolRef: {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: old-blue}
  status:
    addressRef: {name: old-blue-0}
    conditions:
    - {lastTransitionTime: '2026-12-26T11:31:33Z', message: The address is allocated., observedGeneration: 1, reason: Ready,
      status: 'True', type: Ready}
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddressClaim
  metadata:
    annotations: {berth.infra/fields: '{"metadata":{"annotations":{"berth.infra/item":0},"labels":{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}}}',
      berth.infra/item: old-red-0}
    finalizers: [ipam.cluster.x-k8s.io/ReleaseAddress]
    labels: {berth.infra/component: pool-claim, berth.infra/installation: upgrade, berth.infra/tenant: old-red}
    name: old-red-0
    namespace: old-shared
    uid: 1fb05d19-6d59-48c5-8b88-d42f98d971b9
  spec:
    poolRef: {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: old-red}
  status:
    addressRef: {name: old-red-0}
    conditions:
    - {lastTransitionTime: '2026-12-26T11:31:33Z', message: The address is allocated., observedGeneration: 1, reason: Ready,
      status: 'True', type: Ready}
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddress
  metadata:
    finalizers: [ipam.cluster.x-k8s.io/ProtectAddress]
    labels: {berth.infra/component: pool-address, berth.infra/installation: upgrade, berth.infra/tenant: old-acme}
    name: node-0
    namespace: old-acme
    ownerReferences:
    - {apiVersion: ipam.cluster.x-k8s.io/v1beta2, blockOwnerDeletion: true, controller: true, kind: IPAddressClaim, name: node-0,
      uid: de27a8f7-8ad2-4e4a-887b-69726d48ad0f}
    - {apiVersion: ipam.cluster.x-k8s.io/v1alpha2, blockOwnerDeletion: true, controller: false, kind: InClusterIPPool, name: nodes,
      uid: fc6a6026-7a68-4ec8-9d61-307e331f8925}
    uid: 4f999d32-79ea-40f7-a771-1c77cb8e226b
  spec:
    address: 198.19.0.2
    claimRef: {name: node-0}
    gateway: 198.19.0.1
    poolRef: {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: nodes}
    prefix: 24
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddress
  metadata:
    finalizers: [ipam.cluster.x-k8s.io/ProtectAddress]
    labels: {berth.infra/component: pool-address, berth.infra/installation: upgrade, berth.infra/tenant: old-acme}
    name: node-1
    namespace: old-acme
    ownerReferences:
    - {apiVersion: ipam.cluster.x-k8s.io/v1beta2, blockOwnerDeletion: true, controller: true, kind: IPAddressClaim, name: node-1,
      uid: 4cc9d1ee-9e00-40e9-a372-16546dc0fd3e}
    - {apiVersion: ipam.cluster.x-k8s.io/v1alpha2, blockOwnerDeletion: true, controller: false, kind: InClusterIPPool, name: nodes,
      uid: fc6a6026-7a68-4ec8-9d61-307e331f8925}
    uid: 0de595bc-3824-4830-a766-9b2bb3a4312d
  spec:
    address: 198.19.0.3
    claimRef: {name: node-1}
    gateway: 198.19.0.1
    poolRef: {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: nodes}
    prefix: 24
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddress
  metadata:
    finalizers: [ipam.cluster.x-k8s.io/ProtectAddress]
    labels: {berth.infra/component: pool-address, berth.infra/installation: upgrade, berth.infra/tenant: old-blue}
    name: old-blue-0
    namespace: old-shared
    ownerReferences:
    - {apiVersion: ipam.cluster.x-k8s.io/v1beta2, blockOwnerDeletion: true, controller: true, kind: IPAddressClaim, name: old-blue-0,
      uid: fe158f07-97bc-4669-b2a6-d5465180ff91}
    - {apiVersion: ipam.cluster.x-k8s.io/v1alpha2, blockOwnerDeletion: true, controller: false, kind: InClusterIPPool, name: old-blue,
      uid: 4ff46936-15ab-49ee-8bc7-b34994307ae3}
    uid: 9a7b225d-f2f5-489c-a10d-be8af6db3f1c
  spec:
    address: 198.19.1.17
    claimRef: {name: old-blue-0}
    poolRef: {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: old-blue}
    prefix: 28
- apiVersion: ipam.cluster.x-k8s.io/v1beta2
  kind: IPAddress
  metadata:
    finalizers: [ipam.cluster.x-k8s.io/ProtectAddress]
    labels: {berth.infra/component: pool-address, berth.infra/installation: upgrade, berth.infra/tenant: old-red}
    name: old-red-0
    namespace: old-shared
    ownerReferences:
    - {apiVersion: ipam.cluster.x-k8s.io/v1beta2, blockOwnerDeletion: true, controller: true, kind: IPAddressClaim, name: old-red-0,
      uid: 1fb05d19-6d59-48c5-8b88-d42f98d971b9}
    - {apiVersion: ipam.cluster.x-k8s.io/v1alpha2, blockOwnerDeletion: true, controller: false, kind: InClusterIPPool, name: old-red,
      uid: 3c231207-4767-47f9-8448-cf952d134dbb}
    uid: 820bc7ab-8936-441b-93b9-acf9d619fce2
  spec:
    address: 198.19.1.1
    claimRef: {name: old-red-0}
    poolRef: {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: old-red}
    prefix: 28
