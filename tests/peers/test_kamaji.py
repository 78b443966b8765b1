"""Hand a control plane's route over from Kamaji and back, as docs/reference/ingress.md describes.

BERTH_PEER_KAMAJI names its binary, built so that its webhook server listens on loopback only.
BERTH_PEER_KAMAJI_CRDS names the folder with its definitions. No tenant's API server starts.
"""

import base64
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import LEASE
from ansible_collections.berth.infra.plugins.module_utils._ingress.kinds import (
    GATEWAY,
    INGRESS,
    TENANT_CONTROL_PLANE,
    TLS_ROUTE,
)
from tests.lab.processes import Server, flags, free_port
from tests.lab.programs import program
from tests.support import eventually
from tests.support.ingress import HOST, ingress, path, plane_path
from tests.support.reconcile import least_account, reconcile

BINARY, CRDS = os.environ.get("BERTH_PEER_KAMAJI"), os.environ.get("BERTH_PEER_KAMAJI_CRDS")
pytestmark = pytest.mark.skipif(not (BINARY and CRDS), reason="BERTH_PEER_KAMAJI does not name Kamaji's binary")

KIND, SYSTEM = TENANT_CONTROL_PLANE.name, "kamaji-system"
HEAD = {"apiVersion": TENANT_CONTROL_PLANE.api_version}
SECTIONS = {
    "ingress": (INGRESS, {"hostname": f"{HOST}:443", "ingressClassName": "nginx"}),
    "gateway": (TLS_ROUTE, {"hostname": HOST, "parentRefs": [{"name": "edge", "sectionName": "api"}]}),
}
TRUE = {"status": "True", "reason": "Fine", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"}


@pytest.fixture(scope="module")
def cluster(lab, upstream_crds):
    with lab.scratch_cluster(controllers=False) as scratch:
        scratch.install_crds([Path(CRDS), upstream_crds / "gateway-api"])
        scratch.post("/api/v1/namespaces", {"metadata": {"name": SYSTEM}})
        store = start_datastore(scratch)
        try:
            yield scratch
        finally:
            store.stop()


def start_datastore(cluster):
    """An etcd with TLS, in which Kamaji makes an account for each control plane."""
    folder, port, peer = cluster.folder, free_port(), f"http://127.0.0.1:{free_port()}"
    options = {
        "data-dir": folder / "datastore",
        "listen-client-urls": f"https://127.0.0.1:{port}",
        "advertise-client-urls": f"https://127.0.0.1:{port}",
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": f"default={peer}",
        "cert-file": folder / "server.crt",
        "key-file": folder / "server.key",
    }

    def pair(stem):
        files = {"certificate": folder / f"{stem}.crt", "privateKey": folder / f"{stem}.key"}
        return {key: {"content": base64.b64encode(file.read_bytes()).decode()} for key, file in files.items()}

    tls = {"certificateAuthority": pair("ca"), "clientCertificate": pair("admin")}
    spec = {"driver": "etcd", "endpoints": [f"127.0.0.1:{port}"], "tlsConfig": tls}
    cluster.post(
        f"{TENANT_CONTROL_PLANE.root}/datastores",
        HEAD | {"kind": "DataStore", "metadata": {"name": "etcd"}, "spec": spec},
    )
    return Server(folder, "datastore").start([program("etcd"), *flags(options)])


@contextmanager
def kamaji(cluster):
    folder = cluster.folder
    certificates = folder / "k8s-webhook-server/serving-certs"
    certificates.mkdir(parents=True, exist_ok=True)
    for suffix in ("crt", "key"):
        shutil.copy(folder / f"server.{suffix}", certificates / f"tls.{suffix}")
    options = {
        "disable-telemetry": "true",
        "metrics-bind-address": "0",
        "health-probe-bind-address": "0",
        "pod-namespace": SYSTEM,
        "serviceaccount-name": "kamaji",
        "tmp-directory": folder / "kamaji",
        "webhook-ca-path": cluster.ca_file,
    }
    env = {"KUBECONFIG": str(cluster.lab_kubeconfig), "TMPDIR": str(folder)}
    server = Server(folder, "kamaji").start([BINARY, "manager", *flags(options)], env)
    lease = LEASE.ref(SYSTEM, "kamaji.clastix.io").path
    try:
        server.wait_until(lambda: cluster.get(lease))
        yield
    finally:
        server.stop()
        if cluster.get(lease):
            cluster.delete(lease)  # In place of the wait for it to run out.


def make_plane(cluster, namespace, name):
    """Kamaji's admission webhooks are not installed, so this has the defaults that they would give."""
    cluster.post("/api/v1/namespaces", {"metadata": {"name": namespace}})
    listeners = [{"name": "api", "port": 6443, "protocol": "TLS", "tls": {"mode": "Passthrough"}}]
    edge = {"apiVersion": GATEWAY.api_version, "kind": GATEWAY.name, "metadata": {"name": "edge"}}
    cluster.post(GATEWAY.path(namespace), edge | {"spec": {"gatewayClassName": "edge", "listeners": listeners}})
    programmed = {"status": {"conditions": [TRUE | {"type": "Programmed"}]}}
    cluster.patch(f"{path(namespace, 'edge', GATEWAY)}/status", programmed)
    spec = {
        "dataStore": "etcd",
        "dataStoreSchema": namespace,
        "dataStoreUsername": namespace,
        "controlPlane": {
            "deployment": {"replicas": 1},
            "service": {"serviceType": "ClusterIP"},
            name: SECTIONS[name][1],
        },
        "networkProfile": {
            "serviceCidrs": ["10.96.0.0/16"],
            "podCidrs": ["10.244.0.0/16"],
            "dnsServiceIPs": ["10.96.0.10"],
        },
        "kubernetes": {"version": "v1.34.0", "kubelet": {}},
    }
    cluster.post(
        TENANT_CONTROL_PLANE.path(namespace), HEAD | {"kind": KIND, "metadata": {"name": "acme"}, "spec": spec}
    )


def reported(cluster, namespace, name):
    return cluster.get(plane_path(namespace)).get("status", {}).get("kubernetesResources", {}).get(name)


def served_by_kamaji(cluster, namespace, name):
    """The route, once Kamaji has made and reported it. The test accepts a TLSRoute in its Gateway's place."""
    route_path = path(namespace, kind=SECTIONS[name][0])
    route = eventually(lambda: cluster.get(route_path))
    if name == "gateway":
        parent = {"parentRef": route["spec"]["parentRefs"][0], "controllerName": "example.test/edge"}
        cluster.patch(
            f"{route_path}/status", {"status": {"parents": [parent | {"conditions": [TRUE | {"type": "Accepted"}]}]}}
        )
    eventually(lambda: reported(cluster, namespace, name))
    return cluster.get(route_path)


def identity(route):
    """What stays the same for as long as the route is neither replaced nor changed."""
    return route["metadata"]["uid"], route["metadata"]["generation"]


@pytest.mark.parametrize("name", SECTIONS)
def test_reconcile_takes_a_stopped_kamajis_route_over_and_gives_it_back(cluster, unique, name):
    account, route_path = least_account(cluster, KIND), path(unique, kind=SECTIONS[name][0])

    def run():
        return reconcile(account, kinds=[KIND], namespaces=[unique])

    def move_to(host):
        cluster.patch(plane_path(unique), {"spec": {"controlPlane": {name: {"hostname": host}}}})

    with kamaji(cluster):
        make_plane(cluster, unique, name)
        theirs = served_by_kamaji(cluster, unique, name)
        assert not run()["changed"]
    status = reported(cluster, unique, name)
    assert run()["kinds"][KIND]["ready"] == 1 and not run()["changed"]
    assert identity(cluster.get(route_path)) == identity(theirs) and reported(cluster, unique, name) == status

    move_to("berth.example.test")
    assert run()["changed"] and "berth.example.test" in str(cluster.get(route_path)["spec"])
    with kamaji(cluster):
        move_to("kamaji.example.test")
        eventually(lambda: "kamaji.example.test" in str(cluster.get(route_path)["spec"]))
    assert cluster.get(route_path)["metadata"]["uid"] == theirs["metadata"]["uid"]


def test_a_task_takes_a_running_kamajis_ingress_in_place_and_gives_it_back(cluster, unique):
    """There is never a second Ingress for the host, which ingress-nginx's webhook would refuse."""
    task = {"name": "acme", "namespace": unique, "service": {"name": "acme"}, "hostname": f"{HOST}:443"}
    task |= {"ingress_class_name": "nginx", "passthrough": "nginx"}

    def kubectl(*args):
        return cluster.kubectl("--namespace", unique, *args)

    def observed():
        plane = cluster.get(plane_path(unique))
        return plane["status"].get("observedGeneration") == plane["metadata"]["generation"]

    with kamaji(cluster):
        make_plane(cluster, unique, "ingress")
        theirs = served_by_kamaji(cluster, unique, "ingress")
        assert ingress(cluster.config(), adopt=True, **task)["reason"] == "NotOwned"

        kubectl("annotate", "tenantcontrolplane", "acme", "kamaji.clastix.io/paused=")
        kubectl("patch", "ingress", "acme", "--type=merge", '--patch={"metadata": {"ownerReferences": null}}')
        without = {"networkProfile": {"certSANs": [HOST]}, "controlPlane": {"ingress": None}}
        cluster.patch(plane_path(unique), {"spec": without})
        kubectl("annotate", "tenantcontrolplane", "acme", "kamaji.clastix.io/paused-")
        eventually(observed)
        assert ingress(cluster.config(), adopt=True, **task)["changed"]
        assert not ingress(cluster.config(), **task)["changed"]
        assert identity(cluster.get(path(unique))) == identity(theirs)

        kubectl(
            "label", "ingress", "acme", "berth.infra/installation-", "berth.infra/component-", "berth.infra/tenant-"
        )
        cluster.patch(plane_path(unique), {"spec": {"controlPlane": {"ingress": SECTIONS["ingress"][1]}}})
        eventually(lambda: cluster.get(path(unique))["metadata"].get("ownerReferences"))
        assert not ingress(cluster.config(), state="absent", **task)["changed"]
    assert identity(cluster.get(path(unique))) == identity(theirs)
