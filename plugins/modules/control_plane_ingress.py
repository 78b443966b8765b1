# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: control_plane_ingress
short_description: Expose a tenant's API server under a host name
version_added: 1.0.0
description:
  - Keeps an Ingress, a Traefik IngressRouteTCP or a Gateway API TLSRoute that routes one host name to a control
    plane's Service.
  - The collection's manual has more in C(docs/reference/ingress.md).
author: The Berth maintainers
extends_documentation_fragment:
  - berth.infra.common
  - berth.infra.common.item
  - berth.infra.common.kubernetes
  - berth.infra.common.metadata
options:
  name:
    description: Name of the Ingress or route. Required, here or in each item.
    type: str
  namespace:
    description: Namespace of the Ingress or route, and of the Service. Required, here or in each item.
    type: str
  hostname:
    description:
      - DNS name under which clients reach the API server. Its certificate must cover the name.
      - Add the proxy's port, as in V(acme.example.com:443). It only goes into the returned endpoint, which
        otherwise has the Service's port.
      - Required with O(state=present).
    type: str
  service:
    description: The Service in front of the API server. Required with O(state=present).
    type: dict
    suboptions:
      name:
        description: Its name.
        type: str
        required: true
      port:
        description: Its port.
        type: int
        default: 6443
  ingress_class_name:
    description:
      - The IngressClass to use. Most proxies ignore an Ingress that has none, so the task warns of that.
      - With O(passthrough=traefik) it must be the C(ingressClass) of Traefik's CRD provider, or V(traefik) if that
        has none. Ignored with O(passthrough=gateway).
    type: str
  passthrough:
    description:
      - Which proxy is to pass TLS through unopened, as logins by client certificate need.
      - V(nginx) and V(haproxy) annotate the Ingress. V(traefik) makes an IngressRouteTCP in its place, and V(gateway)
        a TLSRoute. Without a value, the Ingress gets no annotation but those in O(annotations).
      - After a change, the earlier object is removed once the new one stands.
    type: str
    choices: [nginx, haproxy, traefik, gateway]
  entry_points:
    description: Traefik's entry points to listen on; by default its default ones. Only for O(passthrough=traefik).
    type: list
    elements: str
  parent_refs:
    description:
      - The Gateways to attach to. Each needs a listener with protocol C(TLS) and mode C(Passthrough).
      - Required with O(passthrough=gateway), and otherwise ignored.
    type: list
    elements: dict
    suboptions:
      name:
        description: The Gateway's name.
        type: str
        required: true
      namespace:
        description: The Gateway's namespace, if it is not the route's.
        type: str
      section_name:
        description: Attach only to the listener of this name.
        type: str
        aliases: [sectionName]
      port:
        description: Attach only to listeners on this port.
        type: int
  owner:
    description: An object, cluster-wide or in the same namespace, whose deletion is to take the route with it.
    type: dict
    suboptions:
      api_version:
        description: Its API version.
        type: str
        required: true
        aliases: [apiVersion]
      kind:
        description: Its kind.
        type: str
        required: true
      name:
        description: Its name.
        type: str
        required: true
      uid:
        description: Its UID. Without one Berth reads the object, and the item is V(waiting) until that exists.
        type: str
      controller:
        description:
          - Whether it is the route's controller. A route that it already controls needs no O(adopt).
          - True by default, but for a TenantControlPlane with the route's own name, as Kamaji deletes such a route.
        type: bool
  ingresses:
    description: Many ingresses at once. Each is a dictionary of the options for one; the top-level ones are defaults.
    type: list
    elements: raw
"""

EXAMPLES = r"""
- name: Expose acme's API server
  berth.infra.control_plane_ingress:
    name: acme
    namespace: acme
    hostname: acme.k8s.example.test:443
    service: {name: acme, port: 6443}
    ingress_class_name: nginx
    passthrough: nginx

- name: Withdraw several at once
  berth.infra.control_plane_ingress:
    namespace: acme
    state: absent
    ingresses:
      - name: acme-staging
      - name: acme-test
"""

RETURN = r"""
ingresses:
  description: One entry for each item, in the order given. A single item's keys are also at the top level.
  returned: always
  type: list
  elements: dict
  contains:
    name: {description: The item's name., type: str}
    status: {description: "V(ready), V(waiting), V(absent) or V(failed).", type: str}
    changed: {description: Whether anything was written., type: bool}
    reason: {description: The cause in one word., type: str}
    msg: {description: The cause in a sentence., type: str}
    namespace: {description: The item's namespace., type: str}
    kind: {description: "V(Ingress), V(IngressRouteTCP) or V(TLSRoute).", type: str}
    host: {description: The host name without its port., type: str}
    endpoint: {description: URL for the tenant's kubeconfig., type: str}
    addresses:
      description: IP addresses and host names of the load balancer, for DNS. For a TLSRoute, those of its Gateways.
      type: list
      elements: str
    load_balancer:
      description: The same as entries with C(ip), C(hostname) and C(ports), each port with C(error) if it has one.
      type: list
      elements: dict
"""

from ..module_utils._core.kube.connection import KUBE_OPTIONS
from ..module_utils._core.task.module import Module
from ..module_utils._ingress.api import INGRESSES

MODULE = Module.of(INGRESSES, KUBE_OPTIONS)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
