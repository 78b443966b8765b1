"""Both Kustomize bases as pods on a real node, under the restricted level and with the pod's own account."""

import json
import urllib.request

import pytest

from ansible_collections.berth.infra.plugins.module_utils._pools.definitions import DEFINITIONS
from tests.integration.deploy import image
from tests.lab.common import CHECKOUT
from tests.support import eventually
from tests.support.installed import install_definitions
from tests.support.pools import NODES, Yard

NAMESPACE = "berth-system"
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"


@pytest.fixture(scope="module")
def cluster(node, tmp_path_factory):
    node.load(image.pack(tmp_path_factory.mktemp("image")))
    install_definitions(node, DEFINITIONS)
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    node.post("/api/v1/namespaces", {"metadata": {"name": NAMESPACE, "labels": labels}})
    # The node has no Service proxy, so the API server is named by its own address.
    server = {"KUBERNETES_SERVICE_HOST": node.address, "KUBERNETES_SERVICE_PORT": str(node.port)}
    node.post(
        f"/api/v1/namespaces/{NAMESPACE}/secrets", {"metadata": {"name": "berth-connections"}, "stringData": server}
    )
    return node


@pytest.fixture
def yard(cluster):
    made = Yard(cluster)
    made.make("InClusterIPPool", "nodes", NODES)
    return made


def is_served(yard, name):
    return yard.get("IPAddressClaim", name).get("status", {}).get("addressRef")


def pod_that(cluster, condition):
    return eventually(lambda: next((pod for pod in cluster.items(PODS) if condition(pod["status"])), None), timeout=240)


def test_the_cron_job_serves_what_waits_and_ends(cluster, yard):
    yard.make_claim("first")
    cluster.kubectl("apply", "-k", CHECKOUT / "deploy/cronjob")
    job = json.loads(cluster.kubectl("-n", NAMESPACE, "get", "cronjob", "berth-reconcile", "-o", "json"))
    template = job["spec"]["jobTemplate"]["spec"]["template"]
    cluster.post(PODS, {"metadata": {"name": "once"}, "spec": template["spec"]})  # The lab has no Job controller.
    ended = pod_that(cluster, lambda status: status["phase"] in ("Succeeded", "Failed"))
    log = cluster.kubectl("-n", NAMESPACE, "logs", "once")
    cluster.delete(f"{PODS}/once")
    assert ended["status"]["phase"] == "Succeeded" and "WARNING" not in log, log
    assert is_served(yard, "first")


def test_the_watch_gets_ready_serves_is_scraped_and_ends_on_sigterm(cluster, yard):
    cluster.kubectl("apply", "-k", CHECKOUT / "deploy/watch")
    pod = pod_that(cluster, lambda status: any(each["ready"] for each in status.get("containerStatuses", ())))
    yard.make_claim("late")
    eventually(lambda: is_served(yard, "late"))

    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with cluster.forward(pod["status"]["podIP"], 8080) as port:
        pool = f'namespace="{yard.namespace}",pool="nodes",state="used"}} 1.0'
        eventually(lambda: pool in direct.open(f"http://127.0.0.1:{port}/metrics").read().decode())

    path = f"{PODS}/{pod['metadata']['name']}"
    cluster.patch(path, {"metadata": {"finalizers": ["example.test/look"]}})
    cluster.kubectl("-n", NAMESPACE, "scale", "deployment", "berth-reconcile", "--replicas=0")
    ended = eventually(lambda: cluster.get(path)["status"]["containerStatuses"][0]["state"].get("terminated"))
    cluster.patch(path, {"metadata": {"finalizers": None}})
    assert ended["exitCode"] == 143  # A pod that ignored SIGTERM would be killed, with 137.
