"""Options of the modules that talk to NetBox."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  netbox_url:
    description: NetBox's URL. Falls back to E(NETBOX_URL), then E(NETBOX_API).
    type: str
  netbox_token:
    description: An API token of either version. Falls back to E(NETBOX_TOKEN).
    type: str
  netbox_validate_certs:
    description: Whether to verify NetBox's certificate.
    type: bool
    default: true
  netbox_ca_cert:
    description: File with the CA of NetBox's certificate. Falls back to E(NETBOX_CA_CERT), then to the system's CAs.
    type: path
  netbox_client_cert:
    description: File with a client certificate for mutual TLS. Falls back to E(NETBOX_CLIENT_CERT).
    type: path
  netbox_client_key:
    description: File with that certificate's key, unless both are in one file. Falls back to E(NETBOX_CLIENT_KEY).
    type: path
  netbox_headers:
    description:
      - Headers for a sign-on proxy in front of NetBox, sent with every request. Their values are treated as secrets.
      - Falls back to E(NETBOX_HEADERS), as JSON or YAML.
    type: dict
  hash_field:
    description: The custom field that holds each claim's restoration hash. The C(setup) playbook creates it.
    type: str
    default: netboxOperatorRestorationHash
requirements:
  - netaddr >= 1.0
  - pynetbox >= 7.6
  - NetBox >= 4.2
"""

    # For modules with no other connection.
    ONLY = r"""
options:
  netbox_validate_certs:
    aliases: [validate_certs]
  netbox_ca_cert:
    aliases: [ca_cert]
"""

    CLAIM = r"""
options:
  name:
    description: The claim's name. With its kind and O(namespace) it is its identity. Required, here or in each item.
    type: str
  namespace:
    description: The claim's namespace. It need not exist in any cluster. Required, here or in each item.
    type: str
  previous_name:
    description: The claim's earlier name. Its record is renamed and keeps its value.
    type: str
  tenant:
    description: Name or slug of the record's NetBox tenant. With O(create_tenant) it is always a name.
    type: str
  create_tenant:
    description:
      - Create O(tenant) in NetBox if no tenant has exactly that name. Berth never changes or deletes it.
      - The token needs the permission to add tenants.
    type: bool
    default: false
  description:
    description: Text for the record's description, which starts with the claim's namespace and name.
    type: str
  comments:
    description: Text for the record's comments, which end with a line of Berth's own.
    type: str
  custom_fields:
    description: Custom fields to set. Values are converted to each field's type; objects go by id. Other fields stay.
    type: dict
  tags:
    description: Names or slugs of existing tags to add. Others' tags stay.
    type: list
    elements: str
  preserve_in_netbox:
    description:
      - Leave the record in NetBox when the claim is released, so that the same claim gets it back later.
      - The choice is stored. A release that does not set it follows the stored one.
    type: bool
  release_after:
    description:
      - Hold a value that is released or replaced for this long, such as V(14d) or V(36h). Nobody else gets it in that
        time, and the same claim gets it back. If not set, or V(none), the value is free at once.
      - An expired hold is freed by the next C(onboard), or by releasing the claim again.
    type: str
  force:
    description:
      - Release the value without asking a cluster whether a LoadBalancer Service in O(namespace) uses it.
      - The cluster is the one in the environment, such as E(KUBECONFIG). Claims inside a prefix always hold it.
    type: bool
    default: false
  on_change:
    description:
      - What to do if the claim already holds a value from another parent, tenant, VRF or size.
      - V(refuse) fails. V(keep) keeps the value, if it fits the new settings. V(replace) claims a new value and then
        releases the old one.
    type: str
    choices: [refuse, keep, replace]
    default: refuse
  claims:
    description: Many claims at once. Each is a dictionary of the options for one; the top-level ones are defaults.
    type: list
    elements: raw
"""

    # For claims of addresses, prefixes and ranges.
    IP = r"""
options:
  parent_prefix:
    description: The prefix in NetBox to draw from. A release can do without it.
    type: str
  vrf:
    description:
      - The parent's VRF, by name or route distinguisher, or V(global) for the global table.
      - Needed only if the parent exists in several. The record always goes into its parent's VRF.
    type: str
  lock:
    description:
      - Hold netbox-operator's Lease for the parent while allocating. Needed only where the operator serves it too.
      - The connection options and their environment variables are those of the Kubernetes modules.
    type: dict
    suboptions:
      namespace:
        description: The namespace that netbox-operator runs in.
        type: str
        default: netbox-operator-system
      timeout:
        description: Seconds to wait for the Lease. The operator can leave one held for 60.
        type: int
        default: 90
      kubeconfig:
        description: The cluster's kubeconfig, as a path or a dictionary.
        type: raw
      context:
        description: The kubeconfig's context to use.
        type: str
      host:
        description: URL of the API server.
        type: str
      api_key:
        description: Bearer token.
        type: str
      ca_cert:
        description: File with the API server's CA.
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        description: File with a client certificate.
        type: path
        aliases: [cert_file]
      client_key:
        description: File with that certificate's key.
        type: path
        aliases: [key_file]
      validate_certs:
        description: Whether to verify the API server's certificate.
        type: bool
        aliases: [verify_ssl]
      proxy:
        description: URL of a proxy.
        type: str
      no_proxy:
        description: Hosts to reach without the proxy, joined by commas.
        type: str
"""
