"""What a site has before Berth runs: parent prefixes, and what Cluster API and Kamaji make for a tenant."""

import base64
import json

from tests.support import eventually

EXAMPLE_PARENTS = (
    *("10.20.0.0/22", "10.21.0.0/22", "10.64.0.0/12", "10.100.0.0/16"),
    *("2001:db8:20::/64", "2001:db8:30::/48", "2001:db8:6400::/40"),
)


def add_namespace(cluster, name):
    cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})


def add_parent(netbox, prefix):
    if not netbox.items("ipam/prefixes/", prefix=prefix):
        netbox.post("ipam/prefixes/", {"prefix": prefix})


def kubeconfig_secret(name, namespace, config):
    data = {"value": base64.b64encode(json.dumps(config).encode()).decode()}
    metadata = {"name": f"{name}-kubeconfig", "namespace": namespace}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}


def add_control_plane(management, name, namespace, tenant, config=None):
    """The kubeconfig Secret of one of the lab's tenant API servers, and a Service that leads to it."""
    add_namespace(management, namespace)
    management.apply(kubeconfig_secret(name, namespace, config or tenant.config(cert=True)))
    spec = {"type": "ExternalName", "externalName": "localhost", "ports": [{"port": tenant.port}]}
    management.apply(
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "namespace": namespace}, "spec": spec}
    )


def add_example_site(lab, management, *, netbox=True):
    """All that examples/inventory.yml takes for granted."""
    add_namespace(management, "argocd")
    add_control_plane(management, "acme", "acme", lab.tenants["a"])
    add_control_plane(management, "globex", "team-globex", lab.tenants["b"])
    for prefix in EXAMPLE_PARENTS if netbox else ():
        add_parent(lab.netbox, prefix)


def add_load_balancer(cluster, namespace, name, address):
    spec = {
        "type": "LoadBalancer",
        "loadBalancerIP": address,
        "ports": [{"port": 443}],
        "allocateLoadBalancerNodePorts": False,
    }
    manifest = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "namespace": namespace}, "spec": spec}
    cluster.apply(manifest)
    return cluster.path(manifest)


def add_definition(cluster, group, version, kind):
    """A namespaced kind of another project's, with any fields."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    cluster.post(path, {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})
    eventually(lambda: cluster.get(f"/apis/{group}/{version}/{plural}"))
