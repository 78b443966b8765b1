"""Options that several modules share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  installation:
    description:
      - Name of this Berth installation. Berth writes it on all that it makes, so teams that share a cluster or a
        NetBox leave each other's objects alone if each uses a name of its own.
      - Falls back to E(BERTH_INSTALLATION), then to V(default).
    type: str
  request_timeout:
    description: Seconds that a server may stay silent. A cluster's whole answer may take three times as long.
    type: int
    default: 30
  concurrency:
    description: How many items, or tenant clusters, are worked on side by side. From 1 to 256.
    type: int
    default: 16
attributes:
  check_mode:
    description: Can predict its changes without writing.
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
"""

    ITEM = r"""
options:
  state:
    description: Whether the item should exist. V(absent) removes only what Berth owns.
    type: str
    choices: [present, absent]
    default: present
  adopt:
    description: Take over an object that exists already, and that Berth did not make for this item.
    type: bool
    default: false
  part_of:
    description: The Berth tenant that the item belongs to. Offboarding that tenant removes the item.
    type: str
  wait:
    description: Keep trying while the item's status is V(waiting), and fail if it still is after O(wait_timeout).
    type: bool
    default: false
  wait_timeout:
    description: Seconds that O(wait) allows.
    type: int
    default: 300
"""

    METADATA = r"""
options:
  labels:
    description: Labels to set. Others' labels stay.
    type: dict
  annotations:
    description: Annotations to set. Others' annotations stay.
    type: dict
"""

    KUBERNETES = r"""
options:
  kubeconfig:
    description:
      - The cluster's kubeconfig, as a path or a dictionary. With it, no E(K8S_AUTH_HOST) or related variable is read.
      - Without it and without O(host), Berth tries E(K8S_AUTH_KUBECONFIG), E(KUBECONFIG), C(~/.kube/config) and the
        pod's service account, in that order.
    type: raw
  context:
    description: The kubeconfig's context to use. Falls back to E(K8S_AUTH_CONTEXT).
    type: str
  host:
    description: URL of the API server. Falls back to E(K8S_AUTH_HOST).
    type: str
  api_key:
    description: Bearer token. Falls back to E(K8S_AUTH_API_KEY).
    type: str
  ca_cert:
    description: File with the API server's CA. Falls back to E(K8S_AUTH_CA_CERT) or E(K8S_AUTH_SSL_CA_CERT).
    type: path
    aliases: [ssl_ca_cert]
  client_cert:
    description: File with a client certificate. Falls back to E(K8S_AUTH_CERT_FILE).
    type: path
    aliases: [cert_file]
  client_key:
    description: File with that certificate's key. Falls back to E(K8S_AUTH_KEY_FILE).
    type: path
    aliases: [key_file]
  validate_certs:
    description:
      - Whether to verify the API server's certificate; the default is the kubeconfig's choice, or else to verify.
      - Falls back to E(K8S_AUTH_VALIDATE_CERTS) or E(K8S_AUTH_VERIFY_SSL).
    type: bool
    aliases: [verify_ssl]
  proxy:
    description: URL of a proxy, with its login if it needs one. Falls back to E(K8S_AUTH_PROXY), then E(HTTPS_PROXY).
    type: str
  no_proxy:
    description: Hosts to reach without the proxy, joined by commas. Falls back to E(K8S_AUTH_NO_PROXY) or E(NO_PROXY).
    type: str
requirements:
  - kubernetes >= 24.2
"""
