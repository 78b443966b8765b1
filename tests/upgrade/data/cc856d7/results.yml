# Written by tests/upgrade/capture.py. Do not edit.
old-acme:
  argocd: {backend: secret, changed: false, msg: '', name: old-acme, reason: Ready, secret: cluster-127.0.0.1-3058844197,
    server: <server of old-acme>, status: ready, token_expires_at: null}
  changed: false
  failed: false
  ingress:
    addresses: []
    changed: false
    endpoint: https://old-acme.example.test:443
    host: old-acme.example.test
    kind: Ingress
    load_balancer: []
    msg: ''
    name: old-acme
    namespace: old-acme
    reason: Ready
    status: ready
  memcached:
    backend: native
    ca_rotation: null
    certificates_expire_at: '2126-12-02T11:31:34Z'
    changed: false
    image_match: false
    instances:
      sessions:
        ca_secret: old-acme-memcached-trust
        client_secret: cert-sessions-mtls
        plain_port: null
        ready_replicas: 0
        reason: NoPodStarted
        server_secret: cert-sessions-svc
        servers: ['sessions-0.sessions.old-acme.svc:11212', 'sessions-1.sessions.old-acme.svc:11212', 'sessions-2.sessions.old-acme.svc:11212']
        status: waiting
        tls_port: 11212
        verify_mode: Require
    msg: 'sessions: no pod has started yet (3 wanted).'
    name: old-acme
    namespace: old-acme
    reason: NoPodStarted
    status: waiting
  msg: 'tenant_memcached: sessions: no pod has started yet (3 wanted).'
  name: old-acme
  namespace: old-acme
  netbox_addresses:
    api: {address: 198.18.0.1/32, changed: false, id: 82, ip: 198.18.0.1, msg: '', name: api, namespace: old-acme, prefix_length: 24,
      reason: Ready, status: ready, vrf: null}
  netbox_prefixes:
    pods: {changed: false, id: 118, msg: '', name: pods, namespace: old-acme, parent_prefix: 198.18.16.0/20, prefix: 198.18.16.0/24,
      reason: Ready, status: ready, vrf: null}
  netbox_ranges:
    lb: {changed: false, end_address: 198.18.1.4/32, end_ip: 198.18.1.4, id: 34, msg: '', name: lb, namespace: old-acme, prefix_length: 24,
      reason: Ready, size: 4, start_address: 198.18.1.1/32, start_ip: 198.18.1.1, status: ready, vrf: null}
  pool_claims:
    node-0: {address: 198.19.0.2/24, changed: false, gateway: 198.19.0.1, ip: 198.19.0.2, msg: '', name: node-0, namespace: old-acme,
      pool: nodes, prefix_length: 24, reason: Ready, status: ready}
    node-1: {address: 198.19.0.3/24, changed: false, gateway: 198.19.0.1, ip: 198.19.0.3, msg: '', name: node-1, namespace: old-acme,
      pool: nodes, prefix_length: 24, reason: Ready, status: ready}
  pools:
    nodes:
      changed: false
      counts: {free: 251, out_of_range: 0, total: 253, used: 2}
      kind: InClusterIPPool
      msg: ''
      name: nodes
      namespace: old-acme
      reason: Ready
      status: ready
  reason: NoPodStarted
  status: waiting
old-blue:
  changed: false
  failed: false
  memcached:
    backend: native
    ca_rotation: null
    certificates_expire_at: null
    changed: false
    image_match: false
    instances:
      old-blue-cache:
        ca_secret: null
        client_secret: null
        plain_port: 11211
        ready_replicas: 0
        reason: NoPodStarted
        server_secret: null
        servers: ['old-blue-cache-0.old-blue-cache.old-shared.svc:11211']
        status: waiting
        tls_port: null
        verify_mode: None
    msg: 'old-blue-cache: no pod has started yet (1 wanted).'
    name: old-blue
    namespace: old-shared
    reason: NoPodStarted
    status: waiting
  msg: 'tenant_memcached: old-blue-cache: no pod has started yet (1 wanted).'
  name: old-blue
  namespace: old-shared
  netbox_addresses:
    old-blue-api: {address: 198.18.0.4/32, changed: false, id: 85, ip: 198.18.0.4, msg: '', name: old-blue-api, namespace: old-shared,
      prefix_length: 24, reason: Ready, status: ready, vrf: null}
  pool_claims:
    old-blue-0: {address: 198.19.1.17/28, changed: false, gateway: null, ip: 198.19.1.17, msg: '', name: old-blue-0, namespace: old-shared,
      pool: old-blue, prefix_length: 28, reason: Ready, status: ready}
  pools:
    old-blue:
      changed: false
      counts: {free: 13, out_of_range: 0, total: 14, used: 1}
      kind: InClusterIPPool
      msg: ''
      name: old-blue
      namespace: old-shared
      reason: Ready
      status: ready
  reason: NoPodStarted
  status: waiting
old-globex:
  argocd: {backend: secret, changed: false, msg: '', name: old-globex, reason: Ready, secret: cluster-localhost-328042489,
    server: <server of old-globex>, status: ready, token_expires_at: null}
  changed: false
  failed: false
  ingress:
    addresses: []
    changed: false
    endpoint: https://old-globex.example.test:443
    host: old-globex.example.test
    kind: Ingress
    load_balancer: []
    msg: ''
    name: old-globex
    namespace: old-clusters
    reason: Ready
    status: ready
  msg: ''
  name: old-globex
  namespace: old-clusters
  netbox_addresses:
    api: {address: '2001:db8:cc85::1/128', changed: false, id: 86, ip: '2001:db8:cc85::1', msg: '', name: api, namespace: old-clusters,
      prefix_length: 64, reason: Ready, status: ready, vrf: null}
  netbox_prefixes:
    pods: {changed: false, id: 119, msg: '', name: pods, namespace: old-clusters, parent_prefix: 198.18.16.0/20, prefix: 198.18.17.0/24,
      reason: Ready, status: ready, vrf: null}
  reason: Ready
  status: ready
old-initech:
  changed: false
  failed: false
  msg: ''
  name: old-initech
  namespace: old-initech
  netbox_addresses:
    api: {address: 198.18.0.2/32, changed: false, id: 83, ip: 198.18.0.2, msg: '', name: api, namespace: old-initech, prefix_length: 24,
      reason: Ready, status: ready, vrf: null}
  reason: Ready
  status: ready
old-red:
  changed: false
  failed: false
  memcached:
    backend: native
    ca_rotation: null
    certificates_expire_at: null
    changed: false
    image_match: false
    instances:
      old-red-cache:
        ca_secret: null
        client_secret: null
        plain_port: 11211
        ready_replicas: 0
        reason: NoPodStarted
        server_secret: null
        servers: ['old-red-cache-0.old-red-cache.old-shared.svc:11211']
        status: waiting
        tls_port: null
        verify_mode: None
    msg: 'old-red-cache: no pod has started yet (1 wanted).'
    name: old-red
    namespace: old-shared
    reason: NoPodStarted
    status: waiting
  msg: 'tenant_memcached: old-red-cache: no pod has started yet (1 wanted).'
  name: old-red
  namespace: old-shared
  netbox_addresses:
    old-red-api: {address: 198.18.0.3/32, changed: false, id: 84, ip: 198.18.0.3, msg: '', name: old-red-api, namespace: old-shared,
      prefix_length: 24, reason: Ready, status: ready, vrf: null}
  pool_claims:
    old-red-0: {address: 198.19.1.1/28, changed: false, gateway: null, ip: 198.19.1.1, msg: '', name: old-red-0, namespace: old-shared,
      pool: old-red, prefix_length: 28, reason: Ready, status: ready}
  pools:
    old-red:
      changed: false
      counts: {free: 13, out_of_range: 0, total: 14, used: 1}
      kind: InClusterIPPool
      msg: ''
      name: old-red
      namespace: old-shared
      reason: Ready
      status: ready
  reason: NoPodStarted
  status: waiting
