"""The cache's pods under Pod Security's restricted level, and under a policy that imitates OpenShift's id ranges."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._memcached.kinds import CONSTRAINTS, STATEFUL_SET
from tests.lab.client import ApiError
from tests.support import eventually
from tests.support.ingress import define
from tests.support.memcached import Place

FIRST, LAST = 1_000_650_000, 1_000_659_999
POLICIES = "admissionregistration.k8s.io/v1"
IN_RANGE = " && ".join(
    f"(!has({field}) || ({field} >= {FIRST} && {field} <= {LAST}))"
    for field in ("object.spec.securityContext.runAsUser", "object.spec.securityContext.fsGroup")
)


def start_pod(place):
    """Ask for a pod as the StatefulSet's controller would. Gives the refusal, if there is one."""
    pods = f"/api/v1/namespaces/{place.namespace}/pods?dryRun=All"
    try:
        place.cluster.post(pods, {"metadata": {"name": "a-0"}, "spec": place.pod_template("a")["spec"]})
    except ApiError as error:
        return str(error)
    return None


def restricted_place(cluster, namespace):
    place = Place(cluster, namespace, backend="native", tls={}, instances={"a": {}})
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.patch(f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": labels}})
    cluster.apply(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": namespace}}
    )
    return place


@pytest.fixture(scope="module")
def openshift(lab):
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}
    policy = {"matchConstraints": {"resourceRules": [pods]}, "validations": [{"expression": IN_RANGE}]}
    binding = {"policyName": "ranges", "validationActions": ["Deny"]}
    with lab.scratch_cluster(controllers=False) as cluster:
        define(cluster, CONSTRAINTS)
        for plural, spec in (("validatingadmissionpolicies", policy), ("validatingadmissionpolicybindings", binding)):
            cluster.post(f"/apis/{POLICIES}/{plural}", {"metadata": {"name": "ranges"}, "spec": spec})
        yield cluster


def test_the_restricted_level_admits_the_pods_with_any_ids_and_tolerations(management, namespace):
    place = restricted_place(management, namespace)
    place.run()
    assert start_pod(place) is None
    tolerations = [
        {"key": "cache", "value": True, "effect": "NoExecute", "tolerationSeconds": 0},
        {"operator": "Exists"},
    ]
    options = {"run_as_user": 7, "run_as_group": 0, "fs_group": 9, "tolerations": tolerations}
    assert place.run(**options)["changed"] and not place.run(**options)["changed"]
    pod = place.pod_template("a")["spec"]
    assert [pod["securityContext"][name] for name in ("runAsUser", "runAsGroup", "fsGroup")] == [7, 0, 9]
    assert pod["tolerations"][0]["value"] == "true" and start_pod(place) is None
    assert place.run()["changed"] and "tolerations" not in place.pod_template("a")["spec"]


def test_on_openshift_the_ids_are_left_to_the_cluster_and_a_refused_cache_is_mended(openshift, unique):
    place = restricted_place(openshift, unique)
    place.run(run_as_user=11211, run_as_group=11211, fs_group=11211)
    assert "ranges" in eventually(lambda: start_pod(place))
    assert place.run()["changed"] and not place.run()["changed"]
    assert start_pod(place) is None
    place.run(run_as_user=FIRST + 1)
    assert place.pod_template("a")["spec"]["securityContext"]["runAsUser"] == FIRST + 1 and start_pod(place) is None


def test_pods_that_openshift_admitted_with_the_usual_ids_are_not_rolled(openshift, unique):
    place = restricted_place(openshift, unique)
    place.run(run_as_user=11211, run_as_group=11211, fs_group=11211)
    place.set_status(STATEFUL_SET, "a", replicas=1, readyReplicas=1, updatedReplicas=1)
    with place.writing_nothing():
        assert place.run()["status"] == "ready"
