# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: argocd_cluster
short_description: Register a cluster with Argo CD
version_added: 1.0.0
description:
  - Does what C(argocd cluster add) does, and keeps it so. It makes an account in the tenant's cluster, the target, and
    gives Argo CD that account's token.
  - The Kubernetes connection options lead to the management cluster, which holds Argo CD and the kubeconfig Secrets.
  - The collection's manual has more in C(docs/reference/argocd.md).
author: The Berth maintainers
extends_documentation_fragment:
  - berth.infra.common
  - berth.infra.common.item
  - berth.infra.common.kubernetes
  - berth.infra.argocd
options:
  name:
    description: The cluster's name in Argo CD. Required, here or in each item.
    type: str
  namespace:
    description: The tenant's namespace in the management cluster, and the default for O(kubeconfig_secret.namespace).
    type: str
  kubeconfig_secret:
    description:
      - The Secret with an admin kubeconfig of the target cluster. While it is missing, the item is V(waiting).
      - With O(state=absent) the default is the Secret that the cluster was registered from.
    type: dict
    suboptions:
      name:
        description: Its name.
        type: str
        required: true
      namespace:
        description: Its namespace. The default is O(namespace).
        type: str
      key:
        description: The key that holds the kubeconfig. The default suits Cluster API; Kamaji's is V(admin.conf).
        type: str
        default: value
  cluster_kubeconfig:
    description: An admin kubeconfig of the target cluster as a path, text or dictionary, in place of a Secret.
    type: raw
  cluster_context:
    description: The context to use in the target's kubeconfig, if not its current one.
    type: str
  trust_kubeconfig:
    description:
      - Let the kubeconfig in O(kubeconfig_secret) use login plugins and refer to files.
      - Whoever can write that Secret can then run programs and read files where this task runs.
    type: bool
    default: false
  argocd_namespace:
    description:
      - Argo CD's namespace in the management cluster. With it, the cluster is registered through a Secret.
      - Without it the REST API is used if O(argocd_url) is known, and otherwise the namespace V(argocd).
    type: str
  system_namespace:
    description: The target cluster's namespace for the manager account and its token. It must exist.
    type: str
    default: kube-system
  namespaces:
    description:
      - Limit Argo CD and the manager's rights to these namespaces of the target cluster. They must exist.
      - Unset or empty means the whole cluster. An entry that is limited to namespaces is not adopted without them.
    type: list
    elements: str
  cluster_resources:
    description: With O(namespaces), let Argo CD manage cluster-scoped objects too. It grants no rights on them.
    type: bool
    default: false
  project:
    description: The Argo CD project that the cluster is limited to. Unset, one that someone else chose stays.
    type: str
  shard:
    description: The application controller that serves the cluster. Unset, one that someone else chose stays.
    type: int
  labels:
    description: Labels to set on the cluster. Others' labels stay.
    type: dict
  annotations:
    description: Annotations to set on the cluster. Others' annotations stay.
    type: dict
  token_lifetime:
    description:
      - Give Argo CD a token that expires after this many seconds, at least 600. Any run in the second half of its
        life renews it.
      - Unset, the token does not expire, unless the target has no token controller; then it lasts up to a year.
    type: int
  rotate_token:
    description: Give Argo CD a new token, then revoke the old one. Every run with this option reports a change.
    type: bool
    default: false
  force:
    description:
      - Move, rename or remove the cluster even though Applications have it as their destination.
      - Applications that an ApplicationSet controls do not stop a removal in any case.
    type: bool
    default: false
  clusters:
    description: Many clusters at once. Each is a dictionary of the options for one; the top-level ones are defaults.
    type: list
    elements: raw
"""

EXAMPLES = r"""
- name: Register acme once its kubeconfig Secret is there
  berth.infra.argocd_cluster:
    name: acme
    kubeconfig_secret: {name: acme-kubeconfig, namespace: acme}
    argocd_namespace: argocd
    labels: {tier: gold}

- name: Give Argo CD a new token for it
  berth.infra.argocd_cluster:
    name: acme
    kubeconfig_secret: {name: acme-kubeconfig, namespace: acme}
    argocd_namespace: argocd
    labels: {tier: gold}
    rotate_token: true

- name: Deregister it, and remove the manager account from it
  berth.infra.argocd_cluster:
    name: acme
    argocd_namespace: argocd
    state: absent
"""

RETURN = r"""
clusters:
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
    server: {description: "The cluster's URL, as Applications name it.", type: str}
    backend: {description: V(secret) or V(rest)., type: str}
    secret: {description: Name of the cluster Secret. Null through the REST API., type: str}
    token_expires_at: {description: "When Argo CD's token expires, in RFC 3339. Null if it does not.", type: str}
"""

from ..module_utils._argocd.api import ARGOCD_OPTIONS, CLUSTERS
from ..module_utils._core.kube.connection import KUBE_OPTIONS
from ..module_utils._core.task.module import Module

MODULE = Module.of(CLUSTERS, KUBE_OPTIONS | ARGOCD_OPTIONS)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
