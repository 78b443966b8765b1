"""cert-manager's own controller issues a set's certificates. BERTH_PEER_CERT_MANAGER names its binary."""

import os
import ssl
from contextlib import suppress

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET
from ansible_collections.berth.infra.plugins.module_utils._memcached.kinds import (
    CERTIFICATE,
    CLUSTER_ISSUER,
    ISSUER,
    STATEFUL_SET,
)
from tests.lab.processes import Server, flags, free_port
from tests.support import eventually
from tests.support.memcached import Place, cluster_with_kinds, is_trusted, tls_context

BINARY = os.environ.get("BERTH_PEER_CERT_MANAGER")
pytestmark = pytest.mark.skipif(not BINARY, reason="BERTH_PEER_CERT_MANAGER does not name cert-manager's controller")

CONTROLLERS = (
    "issuers",
    "clusterissuers",
    *(f"certificates-{part}" for part in ("trigger", "issuing", "key-manager", "request-manager", "readiness")),
    *(f"certificaterequests-{part}" for part in ("approver", "issuer-ca", "issuer-selfsigned")),
)
TRUST = "acme-memcached-trust"


@pytest.fixture(scope="module")
def cluster(lab, upstream_crds):
    with cluster_with_kinds(lab, upstream_crds) as cluster:
        options = {
            "kubeconfig": cluster.lab_kubeconfig,
            "controllers": ",".join(CONTROLLERS),
            "leader-elect": "false",
            "cluster-resource-namespace": "default",
            "metrics-listen-address": f"127.0.0.1:{free_port()}",
            "internal-healthz-listen-address": f"127.0.0.1:{free_port()}",  # Hidden, and on every address by default.
        }
        server = Server(cluster.folder, "cert-manager").start([BINARY, *flags(options)])
        try:
            yield cluster
        finally:
            server.stop()


@pytest.fixture
def place(cluster, unique):
    return Place(cluster, unique, backend="native", instances={"a": {"verify_mode": "Require"}})


def make_issuer(place, name, kind=ISSUER):
    place.create(ISSUER, f"{name}-root", spec={"selfSigned": {}})
    root = {"isCA": True, "commonName": name, "secretName": name, "issuerRef": {"name": f"{name}-root"}}
    place.create(CERTIFICATE, name, spec=root)
    eventually(lambda: place.get(SECRET, name))
    place.create(kind, name, spec={"ca": {"secretName": name}})
    return place.secret(name)["tls.crt"]


def converge(place, **tls):
    def is_still():
        result = place.run(tls=tls)
        assert (result["reason"], result["changed"]) == ("NoPodStarted", False), result["msg"]
        return result

    return eventually(is_still)


def shake_hands(place, host):
    """Mutual TLS in memory, with the set's Secrets on both sides."""
    trusted, up, down = place.secret(TRUST)["ca.crt"], ssl.MemoryBIO(), ssl.MemoryBIO()
    serving = tls_context(ssl.PROTOCOL_TLS_SERVER, trusted, place.secret("cert-a-svc"))
    asking = tls_context(ssl.PROTOCOL_TLS_CLIENT, trusted, place.secret("cert-a-mtls"))
    serving.verify_mode = ssl.CERT_REQUIRED
    ends = asking.wrap_bio(down, up, server_hostname=host), serving.wrap_bio(up, down, server_side=True)
    for end in ends * 3:
        with suppress(ssl.SSLWantReadError):
            end.do_handshake()
    assert all(end.getpeercert() for end in ends)


def test_it_issues_reissues_and_lets_go_of_the_sets_certificates(place):
    authority = make_issuer(place, "ca")
    result = converge(place, issuer="ca")
    shake_hands(place, result["instances"]["a"]["servers"][0].split(":")[0])
    assert place.secret(TRUST)["tls-ca-bundle.pem"] == authority and result["certificates_expire_at"]
    with place.writing_nothing():
        place.run(tls={"issuer": "ca"})

    converge(place, issuer="ca", cluster_domain="example.test")
    shake_hands(place, f"a-0.a.{place.namespace}.svc.example.test")
    assert place.get(STATEFUL_SET, "a")["metadata"]["generation"] == 2

    place.run(state="absent")
    assert place.names(CERTIFICATE) == ["ca"]
    assert [name for name in place.names(SECRET) if name.startswith(("cert-", "acme"))] == []


def test_a_set_moves_from_the_built_in_ca_to_a_cluster_issuer_and_back(place, unique):
    host = f"a-0.a.{place.namespace}.svc"
    authority = make_issuer(Place(place.cluster, "default"), unique, CLUSTER_ISSUER)
    converge(place)
    assert converge(place, issuer=unique, issuer_kind="ClusterIssuer")["ca_rotation"] == "retiring"
    assert is_trusted(place.secret("cert-a-svc")["tls.crt"], authority)
    assert "acme-memcached-ca" not in place.names(SECRET)
    shake_hands(place, host)

    assert converge(place)["ca_rotation"] == "trusting" and place.names(CERTIFICATE) == []
    shake_hands(place, host)
    assert converge(place, ca_overlap="0")["ca_rotation"] is None
    assert not is_trusted(place.secret("cert-a-svc")["tls.crt"], authority)
    shake_hands(place, host)
