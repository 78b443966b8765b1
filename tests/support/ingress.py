"""Helpers for ingress tests, with small definitions of the other projects' kinds."""

from ansible_collections.berth.infra.plugins.module_utils._core.kube.definitions import definition
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import CRD
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._ingress import kinds
from ansible_collections.berth.infra.plugins.modules.control_plane_ingress import MODULE
from tests.lab.client import ApiError
from tests.support import eventually

HOST = "acme.k8s.example.test"
ITEM = {"name": "acme", "hostname": HOST, "service": {"name": "acme"}}
NGINX = "nginx.ingress.kubernetes.io/ssl-passthrough"


def define(cluster, *wanted):
    """Give the cluster a definition that keeps every field for each of these kinds that it lacks."""
    for kind in wanted:
        body = definition(kind)
        if kind.group.endswith(".k8s.io"):
            body["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, for tests"}
        try:
            cluster.post(CRD.path(), body)
        except ApiError as error:
            if error.status != 409:
                raise
    for kind in wanted:
        eventually(
            lambda kind=kind: kind.plural in [r["name"] for r in (cluster.get(kind.root) or {}).get("resources", ())]
        )


def ingress(kubeconfig, *, check=False, diff=False, exact=False, **args):
    return MODULE.execute({"kubeconfig": kubeconfig, **args}, Mode(check=check, diff=diff, exact=exact))


def path(namespace, name="acme", kind=kinds.INGRESS):
    return kind.ref(namespace, name).path


def foreign_ingress(cluster, namespace, name="acme", **metadata):
    backend = {"service": {"name": "other", "port": {"name": "https"}}}
    rules = [
        {"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}
        for host in ("one.example.test", "two.example.test")
    ]
    return cluster.post(
        kinds.INGRESS.path(namespace), {"metadata": {"name": name, **metadata}, "spec": {"rules": rules}}
    )


def set_load_balancer(cluster, namespace, entries, name="acme"):
    cluster.patch(f"{path(namespace, name)}/status", {"status": {"loadBalancer": {"ingress": entries}}})


def plane_path(namespace, name="acme"):
    return path(namespace, name, kinds.TENANT_CONTROL_PLANE)


def control_plane(cluster, namespace, name="acme", *, section=None, service=True, **metadata):
    """A TenantControlPlane as Kamaji's Service step leaves it. It is valid under the upstream schema too."""
    kind = kinds.TENANT_CONTROL_PLANE
    section = {"hostname": f"{name}.k8s.example.test:443"} if section is None else section
    spec = {
        "controlPlane": {"service": {"serviceType": "ClusterIP"}} | ({} if section is False else {"ingress": section}),
        "networkProfile": {},
        "kubernetes": {"version": "v1.34.0", "kubelet": {}},
    }
    body = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name, **metadata}, "spec": spec}
    plane = cluster.post(kind.path(namespace), body)
    return give_service(cluster, namespace, name) if service else plane


def give_service(cluster, namespace, name="acme", port=6443):
    status = {"kubernetesResources": {"service": {"name": name, "namespace": namespace, "port": port}}}
    return cluster.patch(f"{plane_path(namespace, name)}/status", {"status": status})


def owner_reference(obj):
    identity = {"name": obj["metadata"]["name"], "uid": obj["metadata"]["uid"]}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "controller": True, **identity}
