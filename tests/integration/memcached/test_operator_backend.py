"""The operators' kinds are installed and the operators are not, so the tests write their statuses."""

from datetime import timedelta

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core import clock
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET, SERVICE
from ansible_collections.berth.infra.plugins.module_utils._core.kube.marks.ownership import reference_to
from ansible_collections.berth.infra.plugins.module_utils._memcached.definitions import RULES
from ansible_collections.berth.infra.plugins.module_utils._memcached.kinds import (
    CERTIFICATE,
    ISSUER,
    MEMCACHED,
    STATEFUL_SET,
    TOPOLOGY,
)
from tests.support.memcached import READY, Place, is_trusted, outside_certificate

ONE = {"instances": {"a": {}}}
YEAR = timedelta(days=365)
TRUST = "acme-memcached-trust"


@pytest.fixture(scope="module")
def least_rights(with_kinds):
    return with_kinds.account("memcached-sets", list(RULES))


@pytest.fixture
def place(with_kinds, unique, least_rights):
    return Place(with_kinds, unique, least_rights)


def test_an_instance_becomes_a_memcached_that_is_ready_only_in_its_present_generation(place):
    instance = {"replicas": 2, "verify_mode": "Require", "resources": {"limits": {"memory": "1Gi"}}}
    options = {"tls": {}, "node_selector": {"disk": "ssd"}, "topology": "zones", "instances": {"a": instance}}
    result = place.run(**options)
    assert (result["backend"], result["reason"]) == ("operator", "OperatorPending")
    assert result["instances"]["a"]["plain_port"] == 11211 and "plain port" in result["warnings"][0]
    mtls = {"sslVerifyMode": "Require", "authCertSecret": {"secretName": "cert-a-mtls"}}
    assert place.get(MEMCACHED, "a")["spec"] == {
        "replicas": 2,
        "cacheSize": 64,
        "maxConn": 1024,
        "containerImage": "quay.io/podified-antelope-centos9/openstack-memcached:current-podified",
        "nodeSelector": {"disk": "ssd"},
        "topologyRef": {"name": "zones"},
        "resources": {"limits": {"memory": "1Gi"}},
        "tls": {"secretName": "cert-a-svc", "caBundleSecretName": TRUST, "mtls": mtls},
    }
    place.set_status(MEMCACHED, "a", conditions=[READY], readyCount=2, serverListWithInet=["inet6:[a]:11211"])
    with place.writing_nothing():
        assert place.run(**options)["status"] == "ready"
    assert place.info()["sets"][0]["instances"]["a"]["servers_with_inet"][0] == (
        f"inet6:[a-0.a.{place.namespace}.svc]:11212"
    )
    assert [place.run(**ONE)["reason"] for _ in range(2)] == ["OperatorPending"] * 2
    assert not {"tls", "nodeSelector", "topologyRef"} & set(place.get(MEMCACHED, "a")["spec"])


def test_empty_structures_that_the_operator_writes_back_are_no_change(place):
    place.run(**ONE)
    place.patch(MEMCACHED, "a", spec={"tls": {"mtls": {"authCertSecret": {}}}})
    assert not place.run(**ONE)["changed"]


def test_someone_elses_memcached_is_neither_taken_nor_deleted_nor_doubled(place):
    place.create(MEMCACHED, "a", spec={"replicas": 1, "containerImage": "theirs", "nodeSelector": {"old": "1"}})
    with place.writing_nothing():
        assert place.run(**ONE)["reason"] == "NotOwned"
        assert "--cascade=orphan" in place.run(backend="native", adopt=True, **ONE)["msg"]
        assert place.run(enabled=False, **ONE)["status"] == "absent"
    assert place.run(adopt=True, **ONE)["changed"] and "nodeSelector" not in place.get(MEMCACHED, "a")["spec"]


def test_auto_keeps_a_sets_backend_and_naming_the_other_moves_it(place):
    place.run(backend="native", **ONE)
    kept = place.run(**ONE)
    assert (kept["backend"], kept["changed"]) == ("native", False)
    place.run(backend="operator", **ONE)
    assert (place.names(MEMCACHED), place.names(STATEFUL_SET), place.names(SERVICE)) == (["a"], [], [])
    assert place.run(backend="native", **ONE)["reason"] == "Terminating"
    assert place.run(backend="native", **ONE)["reason"] == "NoPodStarted"
    assert (place.names(MEMCACHED), place.names(STATEFUL_SET)) == ([], ["a"])


def test_a_workload_that_infra_operator_took_over_is_not_pruned(place):
    place.run(backend="native", **ONE)
    theirs = place.create(MEMCACHED, "a", spec={"replicas": 1, "containerImage": "theirs"})
    place.patch(STATEFUL_SET, "a", metadata={"ownerReferences": [reference_to(MEMCACHED, theirs)]})
    place.run(state="absent")
    assert place.names(STATEFUL_SET) == ["a"]


def test_a_topology_replaces_the_native_placement(place):
    place.run(backend="native", **ONE)
    assert place.run(topology="zones", **ONE)["reason"] == "TopologyMissing"
    spread = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    place.create(TOPOLOGY, "zones", spec={"topologySpreadConstraints": [spread]})
    assert [place.run(topology="zones", **ONE)["changed"] for _ in range(2)] == [True, False]
    template = place.pod_template("a")
    (constraint,) = template["spec"]["topologySpreadConstraints"]
    assert constraint["labelSelector"]["matchLabels"].items() < template["metadata"]["labels"].items()
    assert "affinity" not in template["spec"]
    place.run(**ONE)
    assert "topologySpreadConstraints" not in place.pod_template("a")["spec"]


def test_no_workload_comes_before_the_issuer_has_issued_and_a_stale_secret_does_not_count(place):
    tls = {"issuer": "ca", "duration": "43800h"}
    assert place.run(tls=tls, **ONE)["reason"] == "IssuerMissing"
    place.create(ISSUER, "ca", spec={"ca": {"secretName": "ca"}})
    assert [place.run(tls=tls, **ONE)["reason"] for _ in range(2)] == ["CertificatePending"] * 2
    assert place.names(MEMCACHED) == []
    spec = place.get(CERTIFICATE, "a-svc")["spec"]
    assert spec["usages"] == ["key encipherment", "digital signature", "server auth"]
    assert spec["issuerRef"] == {"name": "ca", "kind": "Issuer", "group": "cert-manager.io"}
    place.issue("a-svc", YEAR)
    assert place.run(tls=tls, **ONE)["reason"] == "OperatorPending"
    place.patch(CERTIFICATE, "a-svc", spec={"duration": "43800h"})
    assert not place.run(tls=tls, **ONE)["changed"]
    assert place.run(tls=tls | {"cluster_domain": "example.test"}, **ONE)["reason"] == "CertificatePending"
    place.run(**ONE)
    assert place.names(CERTIFICATE) == place.names(SECRET) == []


def test_an_issuers_old_ca_stays_trusted_for_the_overlap(place, monkeypatch):
    options = {"tls": {"issuer": "ca"}, **ONE}
    place.create(ISSUER, "ca", spec={"ca": {"secretName": "ca"}})
    issued = []
    for _ in range(2):
        place.run(**options)
        place.issue("a-svc", YEAR)
        issued.append(place.secret("cert-a-svc")["tls.crt"])
    assert [place.run(**options)["ca_rotation"] for _ in range(2)] == ["retiring"] * 2
    assert [is_trusted(pem, place.secret(TRUST)["tls-ca-bundle.pem"]) for pem in issued] == [True, True]
    later = clock.now() + timedelta(hours=25)
    monkeypatch.setattr(clock, "now", lambda: later)
    assert place.run(**options)["ca_rotation"] is None
    assert [is_trusted(pem, place.secret(TRUST)["tls-ca-bundle.pem"]) for pem in issued] == [False, True]


def test_cert_manager_is_never_pointed_at_someone_elses_secret(place):
    place.create(ISSUER, "ca", spec={"ca": {"secretName": "ca"}})
    place.put_secret("cert-a-svc", {"password": b"theirs"})
    with place.writing_nothing():
        assert place.run(tls={"issuer": "ca"}, **ONE)["reason"] == "NotOwned"


def test_the_built_in_ca_adopts_a_secret_only_once_cert_manager_has_let_go_of_it(place):
    place.run(name="before", **ONE)
    wanted = {"secretName": "cert-a-svc", "issuerRef": {"name": "ca"}, "dnsNames": place.server_names("a")}
    place.create(CERTIFICATE, "a-svc", spec=wanted)
    place.put_secret("cert-a-svc", theirs := outside_certificate(wanted["dnsNames"], 5 * YEAR))
    with place.writing_nothing():
        assert "would undo" in place.run(tls={}, adopt=True, **ONE)["msg"]
    place.cluster.delete(place.path(CERTIFICATE, "a-svc"))
    assert place.run(tls={}, adopt=True, **ONE)["ca_rotation"] == "trusting"
    assert place.secret("cert-a-svc")["tls.crt"] == theirs["tls.crt"]
    assert is_trusted(theirs["tls.crt"], place.secret(TRUST)["ca.crt"])


@pytest.mark.parametrize("options", [{"backend": "operator"}, {"tls": {"issuer": "ca"}}])
def test_a_missing_operator_is_named_before_any_write(lab, unique, options):
    place = Place(lab.tenants["b"], "default")
    result = place.run(namespace=unique, **options, **ONE)
    assert (result["reason"], result["changed"]) == ("KindNotInstalled", False)
