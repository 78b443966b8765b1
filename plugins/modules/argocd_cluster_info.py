# Copyright: The Berth maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: argocd_cluster_info
short_description: List the clusters that Argo CD has
version_added: 1.0.0
description:
  - Reads Argo CD's cluster Secrets or asks its REST API. It returns no credentials and contacts no tenant cluster.
  - Only the REST API shows the built-in cluster C(in-cluster), unless that has a Secret.
author: The Berth maintainers
extends_documentation_fragment:
  - berth.infra.common
  - berth.infra.common.kubernetes
  - berth.infra.argocd
options:
  argocd_namespace:
    description:
      - Argo CD's namespace in the management cluster. With it, the Secrets there are read.
      - Without it the REST API is used if O(argocd_url) is known, and otherwise the namespace V(argocd).
    type: str
  name:
    description: Only clusters of this name.
    type: str
  server:
    description: Only the cluster with this URL.
    type: str
  part_of:
    description: Only the clusters of this Berth tenant.
    type: str
"""

EXAMPLES = r"""
- name: Look acme up
  berth.infra.argocd_cluster_info:
    name: acme
    argocd_namespace: argocd
  register: found
"""

RETURN = r"""
backend:
  description: V(secret) or V(rest).
  returned: success
  type: str
clusters:
  description: The clusters, sorted by name.
  returned: success
  type: list
  elements: dict
  contains:
    name: {description: The name in Argo CD., type: str}
    server: {description: The API server's URL., type: str}
    project: {description: The project that it is limited to., type: str}
    shard: {description: The application controller that it is assigned to., type: int}
    namespaces: {description: The namespaces that Argo CD is limited to., type: list, elements: str}
    cluster_resources: {description: Whether cluster-scoped objects are managed despite that limit., type: bool}
    labels: {description: Its labels., type: dict}
    annotations: {description: Its annotations., type: dict}
    secret: {description: Name of the cluster Secret. Null through the REST API., type: str}
    managed: {description: Whether this Berth installation owns it., type: bool}
    part_of: {description: The Berth tenant that it belongs to., type: str}
    token_expires_at: {description: "When its token expires, in RFC 3339. Null if never or unknown.", type: str}
    connection_state: {description: Argo CD's last verdict on the connection. Only through the REST API., type: str}
"""

from ..module_utils._argocd import info
from ..module_utils._argocd.api import ARGOCD_OPTIONS
from ..module_utils._core.kube.connection import KUBE_OPTIONS
from ..module_utils._core.task.module import Module

MODULE = Module(KUBE_OPTIONS | ARGOCD_OPTIONS | info.OPTIONS, info.run)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
