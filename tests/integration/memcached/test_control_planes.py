from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET
from ansible_collections.berth.infra.plugins.module_utils._core.kube.marks.ownership import reference_to
from ansible_collections.berth.infra.plugins.module_utils._memcached.control_plane.status import CONDITION
from ansible_collections.berth.infra.plugins.module_utils._memcached.controllers import CONTROLLERS
from ansible_collections.berth.infra.plugins.module_utils._memcached.kinds import (
    CERTIFICATE,
    CONTROL_PLANE,
    ISSUER,
    MEMCACHED,
    VERSION,
)
from ansible_collections.berth.infra.plugins.modules import reconcile
from tests.support.memcached import READY, Place, context_for, is_trusted, outside_certificate

(CONTROLLER,) = CONTROLLERS
PLAIN = {"podLevel": {"enabled": False}}
ONE = {"replicas": 1}


class Plane(Place):
    def make(self, templates, image="memcached:1", **spec):
        spec |= {"secret": "osp", "storageClass": "local", "memcached": {"templates": templates}}
        self.create(VERSION, "osp", spec={"targetVersion": "1"})
        if image:
            self.release(image)
        return self.create(CONTROL_PLANE, "osp", spec=spec)

    def release(self, image):
        conditions = [READY | {"type": "Initialized"}]
        self.set_status(VERSION, "osp", conditions=conditions, containerImages={"infraMemcachedImage": image})

    def serve(self, *others, check=False):
        planes = [each.get(CONTROL_PLANE, "osp") for each in (self, *others)]
        outcomes = CONTROLLER.serve(context_for(self.kubeconfig, check), CONTROL_PLANE, planes)
        return outcomes if others else outcomes[0]

    @property
    def status(self):
        return self.get(CONTROL_PLANE, "osp").get("status", {})

    @property
    def condition(self):
        ours = (each for each in self.status.get("conditions", ()) if each["type"] == CONDITION)
        return next(((c["status"], c["reason"], c.get("severity"), c["message"]) for c in ours), None)

    @property
    def image(self):
        return self.status.get("containerImages", {}).get("infraMemcachedImage")


@pytest.fixture(scope="module")
def least_rights(with_kinds):
    return with_kinds.account("control-planes", list(CONTROLLER.rules))


@pytest.fixture
def plane(with_kinds, unique, least_rights):
    return Plane(with_kinds, unique, least_rights)


def test_the_condition_and_the_image_follow_the_worst_instance(plane):
    made = plane.make({"a": ONE, "b": ONE | {"nodeSelector": {}}}, tls=PLAIN, nodeSelector={"disk": "ssd"})
    plane.set_status(CONTROL_PLANE, "osp", conditions=[READY], containerImages={"mariadbImage": "theirs"})
    with plane.writing_nothing():
        assert len(plane.serve(check=True).changes) == 3
    assert plane.serve().status == "waiting"
    assert plane.condition == ("False", "Requested", "Info", "OpenStackControlPlane Memcached in progress")
    a, b = plane.get(MEMCACHED, "a"), plane.get(MEMCACHED, "b")
    assert a["metadata"]["ownerReferences"] == [reference_to(CONTROL_PLANE, made)]
    assert b["spec"] == {"replicas": 1, "cacheSize": 9932, "maxConn": 8192, "containerImage": "memcached:1"}
    assert a["spec"] == b["spec"] | {"nodeSelector": {"disk": "ssd"}}

    failing = READY | {"type": "TLSInputReady", "status": "False", "reason": "Error", "severity": "Warning"}
    plane.set_status(MEMCACHED, "a", conditions=[READY])
    plane.set_status(MEMCACHED, "b", conditions=[failing | {"message": "no bundle"}])
    assert plane.serve().msg == "b: no bundle"
    assert (plane.condition, plane.image) == (("False", "Error", "Warning", "Memcached: no bundle"), None)

    plane.set_status(MEMCACHED, "b", conditions=[READY])
    assert plane.serve().status == "ready"
    assert plane.condition == ("True", "Ready", None, "OpenStackControlPlane Memcached completed")
    assert plane.status["containerImages"] == {"mariadbImage": "theirs", "infraMemcachedImage": "memcached:1"}
    assert plane.status["conditions"][0] == READY
    with plane.writing_nothing():
        assert plane.serve().changes == ()

    plane.release("memcached:2")
    plane.serve()
    plane.set_status(MEMCACHED, "a", conditions=[READY])
    plane.serve()
    assert (plane.condition[0], plane.image) == ("False", "memcached:1")

    plane.patch(CONTROL_PLANE, "osp", spec={"memcached": {"enabled": False}})
    assert plane.serve().status == "absent"
    assert (plane.condition, plane.image, plane.names(MEMCACHED)) == (None, None, [])
    assert plane.status["conditions"] == [READY] and plane.serve().changes == ()


def test_reconcile_serves_a_control_plane_only_when_its_kind_is_named(plane):
    plane.make({"a": ONE})
    options = {"kubeconfig": plane.cluster.config(), "namespaces": [plane.namespace]}
    assert not reconcile.MODULE.execute(options)["changed"]
    results = [reconcile.MODULE.execute(options | {"kinds": ["OpenStackControlPlane"]}) for _ in range(2)]
    assert [(result["changed"], result.get("failed")) for result in results] == [(True, None), (False, None)]
    assert plane.names(MEMCACHED) == ["a"] and plane.condition[1] == "Requested"


def test_a_broken_template_or_control_plane_holds_up_no_other(plane, unique):
    elsewhere = ONE | {"topologyRef": {"name": "zones", "namespace": "elsewhere"}}
    plane.make({"a": ONE, "b": ONE, "foreign": ONE}, tls=PLAIN)
    plane.create(MEMCACHED, "foreign", spec=ONE | {"containerImage": "theirs"})
    plane.serve()
    plane.patch(CONTROL_PLANE, "osp", spec={"memcached": {"templates": {"a": elsewhere, "c": ONE}}})
    early, wrong = (Plane(plane.cluster, f"{unique}-{index}") for index in (1, 2))
    early.make({"a": ONE}, image=None)
    wrong.make({"a": ONE}, tls={"podLevel": {"internal": {"cert": {"duration": "2h", "renewBefore": "3h"}}}})
    assert [each.reason for each in plane.serve(early, wrong)] == ["InvalidInput", "VersionPending", "InvalidInput"]
    assert plane.names(MEMCACHED) == ["a", "b", "c", "foreign"]
    assert plane.condition[3].startswith("OpenStackControlPlane Memcached error occured a(topologyRef")
    assert ",foreign(" in plane.condition[3] and "must be shorter" in wrong.condition[3]
    assert [each.changes for each in plane.serve(early, wrong)] == [()] * 3


def test_without_an_issuer_overlapping_passes_share_one_built_in_ca(plane):
    made = plane.make({"a": ONE | {"tls": {"mtls": {"sslVerifyMode": "Require"}}}, "b": ONE})
    with ThreadPoolExecutor(3) as pool:
        assert {each.status for each in pool.map(lambda _: plane.serve(), range(3))} == {"waiting"}
    bundle = plane.secret(plane.get(MEMCACHED, "a")["spec"]["tls"]["caBundleSecretName"])["tls-ca-bundle.pem"]
    assert bundle.count(b"BEGIN") == 1
    assert all(is_trusted(plane.secret(f"cert-{name}")["tls.crt"], bundle) for name in ("a-svc", "a-mtls", "b-svc"))
    owners = [plane.get(SECRET, name)["metadata"]["ownerReferences"] for name in plane.names(SECRET)]
    assert owners == [[reference_to(CONTROL_PLANE, made)]] * 5 and plane.serve().changes == ()


def test_what_openstack_operator_made_is_taken_over_and_pruned_but_its_bundle_is_only_read(plane):
    made = plane.make({"a": ONE, "strict": ONE | {"tls": {"mtls": {"sslVerifyMode": "Require"}}}})
    owned = {"ownerReferences": [reference_to(CONTROL_PLANE, made)]}
    plane.create(ISSUER, "rootca-internal", spec={"ca": {"secretName": "rootca-internal"}})
    bundle = plane.put_secret("combined-ca-bundle", {"tls-ca-bundle.pem": b"with public roots"})
    for name in ("a", "dropped", "keystone"):
        hosts = plane.server_names(name)
        wanted = {"secretName": f"cert-{name}-svc", "issuerRef": {"name": "rootca-internal"}, "dnsNames": hosts}
        plane.create(CERTIFICATE, f"{name}-svc", owned, spec=wanted)
        plane.put_secret(f"cert-{name}-svc", outside_certificate(hosts, timedelta(days=9)))
    tls = {"secretName": "cert-a-svc", "caBundleSecretName": "combined-ca-bundle"}
    spec = ONE | {"containerImage": "memcached:1", "cacheSize": 9932, "maxConn": 8192, "tls": tls}
    for name in ("a", "dropped"):
        plane.create(MEMCACHED, name, owned, spec=spec)

    plane.serve()
    assert plane.names(MEMCACHED) == ["a"] and plane.get(MEMCACHED, "a")["metadata"]["generation"] == 1
    assert plane.names(CERTIFICATE) == ["a-svc", "keystone-svc", "strict-mtls", "strict-svc"]
    assert plane.get(CERTIFICATE, "a-svc")["spec"]["duration"] == "43800h0m0s"
    for name in ("strict-svc", "strict-mtls"):
        plane.issue(name, timedelta(days=9))
    plane.serve()
    assert plane.get(MEMCACHED, "strict")["spec"]["tls"]["caBundleSecretName"] == "osp-memcached-trust"
    assert plane.serve().changes == ()

    plane.patch(CONTROL_PLANE, "osp", spec={"memcached": None})
    plane.serve()
    assert plane.names(SECRET) == ["cert-keystone-svc", "combined-ca-bundle"]
    assert plane.names(CERTIFICATE) == ["keystone-svc"] and plane.get(SECRET, "combined-ca-bundle") == bundle
