# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: reconcile
short_description: Serve the custom resources of the controllers that Berth replaces
version_added: 1.0.0
description:
  - Does the work of netbox-operator, Cluster API's in-cluster IPAM provider and Arlon's cluster registration, and on
    request the memcached step of openstack-operator and the Ingress and Gateway steps of Kamaji.
  - Runs until nothing changes, or keeps watching for O(duration) seconds. NetBox needs a connection only if there is a
    resource for it.
  - The collection's manual has more in C(docs/reference/reconcile.md).
author: The Berth maintainers
extends_documentation_fragment:
  - berth.infra.common
  - berth.infra.common.kubernetes
  - berth.infra.netbox
  - berth.infra.argocd
options:
  kinds:
    description:
      - The kinds to serve, as V(IPAddressClaim) or V(ipaddressclaims.ipam.cluster.x-k8s.io). That kind is Cluster
        API's, and V(IpAddressClaim) is NetBox's.
      - V(default), or no value, stands for all but V(OpenStackControlPlane) and V(TenantControlPlane), which belong
        to larger operators.
    type: list
    elements: str
  namespaces:
    description:
      - Serve only resources in these namespaces. A cluster-wide kind is then served only if O(kinds) names it.
      - No value, or an empty list, means all.
    type: list
    elements: str
  label_selector:
    description: Serve only resources whose labels match, as in V(tier=gold,env!=test).
    type: str
  duration:
    description: Seconds to keep watching and serving. With V(0) the task ends as soon as nothing changes.
    type: int
    default: 0
  metrics_file:
    description: File to replace with Prometheus metrics, at the end and every 15 seconds of a watch.
    type: path
  metrics_gateway:
    description: URL of a Prometheus push gateway for the same metrics, with its login if it needs one.
    type: str
  metrics_job:
    description: The job name at the push gateway. Give each schedule its own, as a push replaces the last one.
    type: str
    default: berth
  listen:
    description:
      - Address and port, such as V(0.0.0.0:8080), on which a watch answers C(/metrics), C(/healthz) and C(/readyz).
      - It needs O(duration).
    type: str
  argocd_namespace:
    description:
      - Namespace of Argo CD, where ClusterRegistrations get their cluster Secrets.
      - Without it Berth uses the REST API if there is an O(argocd_url), and otherwise the namespace V(argocd).
    type: str
  netbox_operator_namespace:
    description: Namespace of netbox-operator's Leases, one for each parent prefix, which Berth takes too.
    type: str
    default: netbox-operator-system
"""

EXAMPLES = r"""
- name: Serve all that is waiting in one namespace
  berth.infra.reconcile:
    namespaces: [acme]
    argocd_namespace: argocd

- name: Stand in for Kamaji's Ingress step as well, and watch for five seconds
  berth.infra.reconcile:
    kinds: [default, TenantControlPlane]
    namespaces: [acme]
    argocd_namespace: argocd
    duration: 5
"""

RETURN = r"""
msg:
  description: The counts in words, and the first failures.
  returned: always
  type: str
kinds:
  description:
    - For each kind that was served, how many resources ended C(ready), C(waiting), C(absent) and C(failed), and how
      many were C(changed) during the run.
  returned: once the cluster has answered
  type: dict
  sample: {IPAddressClaim: {ready: 41, waiting: 1, absent: 0, failed: 0, changed: 2}}
resources:
  description: The failed resources, then the waiting ones, then those that were changed; at most 200.
  returned: once the cluster has answered
  type: list
  elements: dict
  contains:
    kind: {description: The resource's kind., type: str}
    namespace: {description: "Its namespace, or null.", type: str}
    name: {description: Its name., type: str}
    status: {description: "V(ready), V(waiting), V(absent) or V(failed), after its last pass.", type: str}
    changed: {description: Whether anything was written for it., type: bool}
    reason: {description: The cause in one word., type: str}
    msg: {description: The cause in a sentence., type: str}
    writes: {description: "The first five changes, made or planned.", type: list, elements: str}
omitted:
  description: How many more would be in RV(resources).
  returned: once the cluster has answered
  type: int
skipped_kinds:
  description: The kinds that were not being served when the run ended.
  returned: once the cluster has answered
  type: list
  elements: dict
  contains:
    kind: {description: The kind., type: str}
    reason:
      description: V(NotInstalled), V(OriginalRunning), V(ClusterScoped), or the error in reading it.
      type: str
    msg: {description: The cause in a sentence., type: str}
"""

from ..module_utils._argocd.api import ARGOCD_OPTIONS
from ..module_utils._core.kube.connection import KUBE_OPTIONS
from ..module_utils._core.netbox.connection import NETBOX_OPTIONS
from ..module_utils._core.task.module import Module
from ..module_utils._reconcile import api, spec

MODULE = Module(KUBE_OPTIONS | NETBOX_OPTIONS | ARGOCD_OPTIONS | spec.OPTIONS, api.run)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
