# Written by tests/upgrade/capture.py. Do not edit.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: clusterregistrations.core.arlon.io
    uid: ae0f57c1-78a5-4b5c-a175-a8e70945c63d
    labels: {berth.infra/installation: upgrade}
  spec:
    group: core.arlon.io
    names: {plural: clusterregistrations, singular: clusterregistration, kind: ClusterRegistration, listKind: ClusterRegistrationList}
    scope: Namespaced
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: State, type: string, jsonPath: .status.state}
      - {name: Message, type: string, jsonPath: .status.message}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    conversion: {strategy: None}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: globalinclusterippools.ipam.cluster.x-k8s.io
    uid: 2feffbaf-43a8-4d91-9455-f620f2e66cbe
    labels: {berth.infra/installation: upgrade}
  spec:
    group: ipam.cluster.x-k8s.io
    names: {plural: globalinclusterippools, singular: globalinclusterippool, kind: GlobalInClusterIPPool, listKind: GlobalInClusterIPPoolList}
    scope: Cluster
    versions:
    - name: v1alpha2
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Addresses, type: string, jsonPath: .spec.addresses}
      - {name: Total, type: string, jsonPath: .status.ipAddresses.total}
      - {name: Free, type: string, jsonPath: .status.ipAddresses.free}
      - {name: Used, type: string, jsonPath: .status.ipAddresses.used}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    conversion: {strategy: None}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: globalinclusterprefixpools.ipam.cluster.x-k8s.io
    uid: a9144c6e-da58-40fe-af87-0f767a4dfecf
    labels: {berth.infra/installation: upgrade}
  spec:
    group: ipam.cluster.x-k8s.io
    names: {plural: globalinclusterprefixpools, singular: globalinclusterprefixpool, kind: GlobalInClusterPrefixPool, listKind: GlobalInClusterPrefixPoolList}
    scope: Cluster
    versions:
    - name: v1alpha2
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Prefixes, type: string, jsonPath: .spec.prefixes}
      - {name: Total, type: string, jsonPath: .status.ipAddresses.total}
      - {name: Free, type: string, jsonPath: .status.ipAddresses.free}
      - {name: Used, type: string, jsonPath: .status.ipAddresses.used}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    conversion: {strategy: None}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: inclusterippools.ipam.cluster.x-k8s.io
    uid: f0cff412-b9e1-4259-856e-74bcbe0f4a13
    labels: {berth.infra/installation: upgrade}
  spec:
    group: ipam.cluster.x-k8s.io
    names: {plural: inclusterippools, singular: inclusterippool, kind: InClusterIPPool, listKind: InClusterIPPoolList}
    scope: Namespaced
    versions:
    - name: v1alpha2
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Addresses, type: string, jsonPath: .spec.addresses}
      - {name: Total, type: string, jsonPath: .status.ipAddresses.total}
      - {name: Free, type: string, jsonPath: .status.ipAddresses.free}
      - {name: Used, type: string, jsonPath: .status.ipAddresses.used}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    conversion: {strategy: None}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: inclusterprefixpools.ipam.cluster.x-k8s.io
    uid: c95172a6-c81e-438a-bacf-362f96824811
    labels: {berth.infra/installation: upgrade}
  spec:
    group: ipam.cluster.x-k8s.io
    names: {plural: inclusterprefixpools, singular: inclusterprefixpool, kind: InClusterPrefixPool, listKind: InClusterPrefixPoolList}
    scope: Namespaced
    versions:
    - name: v1alpha2
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Prefixes, type: string, jsonPath: .spec.prefixes}
      - {name: Total, type: string, jsonPath: .status.ipAddresses.total}
      - {name: Free, type: string, jsonPath: .status.ipAddresses.free}
      - {name: Used, type: string, jsonPath: .status.ipAddresses.used}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    conversion: {strategy: None}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: ipaddressclaims.ipam.cluster.x-k8s.io
    uid: 178d1bb0-c600-4458-a52c-071ef829db89
    labels: {berth.infra/installation: upgrade}
  spec:
    group: ipam.cluster.x-k8s.io
    names: {plural: ipaddressclaims, singular: ipaddressclaim, kind: IPAddressClaim, listKind: IPAddressClaimList}
    scope: Namespaced
    versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Pool Name, type: string, jsonPath: .spec.poolRef.name}
      - {name: Pool Kind, type: string, jsonPath: .spec.poolRef.kind}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - name: v1beta1
      served: true
      storage: false
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Pool Name, type: string, jsonPath: .spec.poolRef.name}
      - {name: Pool Kind, type: string, jsonPath: .spec.poolRef.kind}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    conversion: {strategy: None}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: ipaddressclaims.netbox.dev
    uid: 50793dc6-5c0b-491c-8985-64ecc379a029
    labels: {berth.infra/installation: upgrade}
  spec:
    group: netbox.dev
    names:
      plural: ipaddressclaims
      singular: ipaddressclaim
      shortNames: [ipac]
      kind: IpAddressClaim
      listKind: IpAddressClaimList
    scope: Namespaced
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: IpAddress, type: string, jsonPath: .status.ipAddress}
      - {name: IPAssigned, type: string, jsonPath: '.status.conditions[?(@.type=="IPAssigned")].status'}
      - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    conversion: {strategy: None}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: ipaddresses.ipam.cluster.x-k8s.io
    uid: ed455a9a-e31d-48a2-bbd3-297f21ed7091
    labels: {berth.infra/installation: upgrade}
  spec:
    group: ipam.cluster.x-k8s.io
    names: {plural: ipaddresses, singular: ipaddress, kind: IPAddress, listKind: IPAddressList}
    scope: Namespaced
    versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources: {}
      additionalPrinterColumns:
      - {name: Address, type: string, jsonPath: .spec.address}
      - {name: Pool Name, type: string, jsonPath: .spec.poolRef.name}
      - {name: Pool Kind, type: string, jsonPath: .spec.poolRef.kind}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - name: v1beta1
      served: true
      storage: false
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources: {}
      additionalPrinterColumns:
      - {name: Address, type: string, jsonPath: .spec.address}
      - {name: Pool Name, type: string, jsonPath: .spec.poolRef.name}
      - {name: Pool Kind, type: string, jsonPath: .spec.poolRef.kind}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    conversion: {strategy: None}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: ipaddresses.netbox.dev
    uid: fc619c19-4e45-40d1-9787-b208bd7442bc
    labels: {berth.infra/installation: upgrade}
  spec:
    group: netbox.dev
    names:
      plural: ipaddresses
      singular: ipaddress
      shortNames: [ipa]
      kind: IpAddress
      listKind: IpAddressList
    scope: Namespaced
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: IpAddress, type: string, jsonPath: .spec.ipAddress}
      - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: ID, type: string, jsonPath: .status.id}
      - {name: URL, type: string, jsonPath: .status.url}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    conversion: {strategy: None}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: iprangeclaims.netbox.dev
    uid: f574b564-282a-4348-9d53-95307bb134c5
    labels: {berth.infra/installation: upgrade}
  spec:
    group: netbox.dev
    names:
      plural: iprangeclaims
      singular: iprangeclaim
      shortNames: [iprc]
      kind: IpRangeClaim
      listKind: IpRangeClaimList
    scope: Namespaced
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: IpRange, type: string, jsonPath: .status.ipRange}
      - {name: IPRangeAssigned, type: string, jsonPath: '.status.conditions[?(@.type=="IPRangeAssigned")].status'}
      - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    conversion: {strategy: None}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: ipranges.netbox.dev
    uid: ac395208-c29a-4efc-a559-58cbec884aaa
    labels: {berth.infra/installation: upgrade}
  spec:
    group: netbox.dev
    names:
      plural: ipranges
      singular: iprange
      shortNames: [ipr]
      kind: IpRange
      listKind: IpRangeList
    scope: Namespaced
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: StartAddress, type: string, jsonPath: .spec.startAddress}
      - {name: EndAddress, type: string, jsonPath: .spec.endAddress}
      - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: ID, type: string, jsonPath: .status.id}
      - {name: URL, type: string, jsonPath: .status.url}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    conversion: {strategy: None}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: prefixclaims.netbox.dev
    uid: 868ce4f6-a467-4b0d-954c-3696eb929fb8
    labels: {berth.infra/installation: upgrade}
  spec:
    group: netbox.dev
    names:
      plural: prefixclaims
      singular: prefixclaim
      shortNames: [pxc]
      kind: PrefixClaim
      listKind: PrefixClaimList
    scope: Namespaced
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Prefix, type: string, jsonPath: .status.prefix}
      - {name: PrefixAssigned, type: string, jsonPath: '.status.conditions[?(@.type=="PrefixAssigned")].status'}
      - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    conversion: {strategy: None}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: prefixes.netbox.dev
    uid: 3d9409e4-8f98-4b13-8b8c-d31738a840fe
    labels: {berth.infra/installation: upgrade}
  spec:
    group: netbox.dev
    names:
      plural: prefixes
      singular: prefix
      shortNames: [px]
      kind: Prefix
      listKind: PrefixList
    scope: Namespaced
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Prefix, type: string, jsonPath: .spec.prefix}
      - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: ID, type: string, jsonPath: .status.id}
      - {name: URL, type: string, jsonPath: .status.url}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    conversion: {strategy: None}
