# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: memcached_set
short_description: Keep a set of memcached instances and their certificates
version_added: 1.0.0
description:
  - Keeps the listed instances in a namespace, and removes those that the set made earlier and no longer lists.
  - Certificates come from a built-in CA or from cert-manager. Pods restart when their certificate changes.
  - The collection's manual has more in C(docs/reference/memcached.md).
author: The Berth maintainers
extends_documentation_fragment:
  - berth.infra.common
  - berth.infra.common.item
  - berth.infra.common.kubernetes
requirements:
  - cryptography >= 42
options:
  name:
    description: Name of the set. Required, here or in each item.
    type: str
  namespace:
    description: Namespace of the set. Required, here or in each item.
    type: str
  enabled:
    description: V(false) removes all that the set owns, and O(instances) can stay as it is.
    type: bool
    default: true
  backend:
    description:
      - V(native) makes a StatefulSet, a headless Service and a disruption budget for each instance.
      - V(operator) makes a Memcached resource for infra-operator.
      - V(auto) keeps the backend that the set already has. A new set gets V(operator) if the cluster has the Memcached
        kind, or else V(native).
    type: str
    choices: [auto, native, operator]
    default: auto
  instances:
    description:
      - The instances by name. A name is a DNS label of at most 52 characters that starts with a letter. Each value is
        a dictionary of the keys below, and may be empty.
      - C(replicas) is from 1 to 32, and 1 by default.
      - C(cache_size) is in MiB, and 64 by default. C(max_connections) is 1024 by default.
      - C(resources) has C(requests) and C(limits) as in a container. If neither names memory, both get an amount that
        fits the cache and the connections.
      - C(verify_mode) is V(None), V(Request) or V(Require). The last two need TLS and get a client certificate.
      - C(plain_port) opens the plain port beside TLS. With the operator backend that port is always open.
      - C(server_secret) names a Secret of your own with C(tls.crt) and C(tls.key), which turns TLS on and replaces the
        set's certificates for this instance. With it, C(ca_secret) names the CAs (key C(tls-ca-bundle.pem), or for the
        native backend C(ca.crt)) and C(client_secret) a client certificate.
      - C(image), C(node_selector), C(topology), C(tolerations), C(run_as_user), C(run_as_group) and C(fs_group) replace
        the set's. An empty C(node_selector) or C(tolerations) means none.
    type: dict
  allow_empty:
    description: Accept an empty O(instances), which removes every instance.
    type: bool
    default: false
  image:
    description:
      - The instances' image. The default is C(docker.io/library/memcached:1.6-alpine) for the native backend, and
        C(quay.io/podified-antelope-centos9/openstack-memcached:current-podified) for the operator.
    type: str
  node_selector:
    description: Node labels for the instances that give none of their own.
    type: dict
  topology:
    description: Name of an OpenStack Topology in the namespace, whose placement replaces the default anti-affinity.
    type: str
  tolerations:
    description: The pods' tolerations, written as in a pod's manifest. For the native backend only.
    type: list
    elements: raw
  run_as_user:
    description:
      - The pods' user id. The default is 11211, except on OpenShift, which gives one from the namespace's range.
      - For the native backend only.
    type: int
  run_as_group:
    description: The pods' group id, with the same default as O(run_as_user).
    type: int
  fs_group:
    description: The group that may read the mounted certificates, with the same default as O(run_as_user).
    type: int
  tls:
    description: Certificates for the instances. Without this option they speak plain text.
    type: dict
    suboptions:
      enabled:
        description: Whether to use TLS.
        type: bool
        default: true
      issuer:
        description: Name of a cert-manager issuer. Without it, the set has a CA of its own.
        type: str
      issuer_kind:
        description: V(Issuer) or V(ClusterIssuer), or any kind of another O(tls.issuer_group).
        type: str
        default: Issuer
      issuer_group:
        description: The API group of an external issuer, such as V(awspca.cert-manager.io).
        type: str
        default: cert-manager.io
      with_common_name:
        description:
          - Whether the issuer's certificates have a common name.
          - By default those of a Vault, Venafi or external issuer get one, unless they were issued without. One that a
            Certificate has is kept.
        type: bool
      duration:
        description: Lifetime of a certificate, such as V(90d) or V(2160h). At least an hour.
        type: str
        default: 8760h
      renew_before:
        description: How long before its end a certificate is renewed. The default is a third of O(tls.duration).
        type: str
      ca_duration:
        description: Lifetime of the built-in CA. It is replaced once less than a third of this is left.
        type: str
        default: 87600h
      ca_overlap:
        description:
          - The time that clients get to pick up a changed Secret while the CA is replaced. A new CA is trusted for
            this long before it signs, and the old one for this long afterwards.
        type: str
        default: 24h
      cluster_domain:
        description: The cluster's DNS domain, for the names in the certificates.
        type: str
        default: cluster.local
  sets:
    description: Many sets at once. Each is a dictionary of the options for one; the top-level ones are defaults.
    type: list
    elements: raw
"""

EXAMPLES = r"""
- name: Keep a cache that admits only clients with a certificate
  berth.infra.memcached_set:
    name: acme
    namespace: acme
    backend: native
    tls: {enabled: true}
    instances:
      sessions: {replicas: 3, cache_size: 256, verify_mode: Require}
  register: cache

- name: Show where clients connect
  ansible.builtin.debug:
    var: cache.instances.sessions.servers
"""

RETURN = r"""
sets:
  description: One entry for each item, in the order given. A single item's keys are also at the top level.
  returned: always
  type: list
  elements: dict
  contains:
    name: {description: The set's name., type: str}
    status: {description: "V(ready), V(waiting), V(absent) or V(failed), after the worst instance.", type: str}
    changed: {description: Whether anything was written., type: bool}
    reason: {description: The worst instance's cause in one word., type: str}
    msg: {description: "Every instance that is not ready and why, the worst first.", type: str}
    namespace: {description: The set's namespace., type: str}
    backend: {description: V(native) or V(operator)., type: str}
    image_match: {description: "Whether every instance is ready on its wanted image, or there is none.", type: bool}
    certificates_expire_at:
      description: The earliest end of a certificate, in UTC, or null. Check mode gives that of the stored ones.
      type: str
    ca_rotation: {description: "V(trusting) or V(retiring) while the CA is replaced, or else null.", type: str}
    instances:
      description: These keys for each instance, under its name.
      type: dict
      contains:
        status: {description: "V(ready), V(waiting) or V(failed).", type: str}
        reason: {description: The cause in one word., type: str}
        ready_replicas: {description: How many pods are ready., type: int}
        servers: {description: "Host and port of each replica, with the TLS port if there is one.", type: list}
        tls_port: {description: "The port that speaks TLS, or null.", type: int}
        plain_port: {description: "The port that speaks plain text, or null if it is closed.", type: int}
        verify_mode: {description: "V(None), V(Request) or V(Require).", type: str}
        server_secret: {description: "The Secret with the server's certificate, or null.", type: str}
        client_secret: {description: "The Secret with a certificate for clients, or null.", type: str}
        ca_secret: {description: "The Secret with the CAs that clients should trust, or null.", type: str}
"""

from ..module_utils._core.kube.connection import KUBE_OPTIONS
from ..module_utils._core.task.module import Module
from ..module_utils._memcached.api import SETS

MODULE = Module.of(SETS, KUBE_OPTIONS)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
