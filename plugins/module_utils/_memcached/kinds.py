"""The kinds that a memcached set touches, and the names that it stores."""

from __future__ import annotations

from .._core.kube.kinds import SERVICE, Kind

STATEFUL_SET = Kind("apps", "v1", "statefulsets", "StatefulSet")
BUDGET = Kind("policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget")
MEMCACHED = Kind("memcached.openstack.org", "v1beta1", "memcacheds", "Memcached")
TOPOLOGY = Kind("topology.openstack.org", "v1beta1", "topologies", "Topology")
CERTIFICATE = Kind("cert-manager.io", "v1", "certificates", "Certificate")
ISSUER = Kind("cert-manager.io", "v1", "issuers", "Issuer")
CLUSTER_ISSUER = Kind("cert-manager.io", "v1", "clusterissuers", "ClusterIssuer", namespaced=False)
CONTROL_PLANE = Kind("core.openstack.org", "v1beta1", "openstackcontrolplanes", "OpenStackControlPlane")
VERSION = Kind("core.openstack.org", "v1beta1", "openstackversions", "OpenStackVersion")
CONSTRAINTS = Kind(
    "security.openshift.io", "v1", "securitycontextconstraints", "SecurityContextConstraints", namespaced=False
)

NATIVE_KINDS = (STATEFUL_SET, BUDGET, SERVICE)

WHOLE_SET = ""  # In place of an instance's name, for what the instances share.

COMPONENT = "memcached"
INSTANCE = "berth.infra/instance"
ACCESS = "berth.infra/access"
TLS_DIGEST = "berth.infra/tls-digest"
ROTATION = "berth.infra/rotation"
ROTATION_SINCE = "berth.infra/rotation-since"
TIMINGS = "berth.infra/timings"

IMAGE_KEY = "infraMemcachedImage"
BUNDLE_KEY = "tls-ca-bundle.pem"
PLAIN_PORT = 11211
TLS_PORT = 11212
