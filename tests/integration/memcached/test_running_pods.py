"""Use the caches, on a node that runs them."""

import ssl
from datetime import timedelta

import pytest
from cryptography import x509

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET, Kind
from ansible_collections.berth.infra.plugins.module_utils._memcached.kinds import BUDGET
from tests.support import eventually
from tests.support.memcached import Place, outside_certificate, tls_context

POD = Kind("", "v1", "pods", "Pod")
STORED = b"STORED\r\nVALUE k 0 2\r\nhi\r\nEND\r\n"
TRUST = "acme-memcached-trust"


class Cache(Place):
    def converge(self, **options):
        result = self.run(wait=True, wait_timeout=240, **options)
        assert result["status"] == "ready", result["msg"]
        return result

    def connect(self, server, trusted=None, pair=None):
        """The node has no DNS, so the name only picks the pod and is what its certificate must cover."""
        host, port = server.split(":")
        link = self.cluster.connect(self.get(POD, host.split(".")[0])["status"]["podIP"], int(port))
        if trusted is None:
            return link
        return tls_context(ssl.PROTOCOL_TLS_CLIENT, trusted, pair).wrap_socket(link, server_hostname=host)

    def serves(self, *how):
        try:
            with self.connect(*how) as link, link.makefile("rb") as answer:
                link.sendall(b"set k 0 0 2\r\nhi\r\nget k\r\n")
                return answer.read(len(STORED)) == STORED
        except (ConnectionError, ssl.SSLError):
            return False

    def presented(self, *how):
        with self.connect(*how) as link:
            return x509.load_der_x509_certificate(link.getpeercert(binary_form=True))

    def credentials(self):
        return self.secret(TRUST)["ca.crt"], self.secret("cert-a-mtls")

    def pods(self):
        return {name: self.get(POD, name)["metadata"]["uid"] for name in self.names(POD)}


@pytest.fixture
def cache(node, unique):
    cache = Cache(node, unique)
    yield cache
    cache.run(state="absent")


def test_each_port_speaks_what_the_result_says_and_require_admits_only_the_sets_clients(cache):
    instances = {"a": {"verify_mode": "Require"}, "asks": {"verify_mode": "Request"}, "both": {"plain_port": True}}
    other = cache.run(name="other", instances={"plain": {}})
    found = cache.converge(tls={"enabled": True}, instances=instances)["instances"]
    trusted, client = cache.credentials()
    (strict,), (asks,), (both,) = (found[name]["servers"] for name in instances)
    stranger = outside_certificate([f"*.{cache.namespace}.svc"], timedelta(days=1), "client auth")

    assert cache.serves(strict, trusted, client)
    assert not cache.serves(strict, trusted)
    assert not cache.serves(strict, trusted, stranger)
    assert not cache.serves(strict)
    assert not cache.serves(strict, stranger["ca.crt"], client)
    assert cache.serves(asks, trusted) and cache.serves(both, trusted) and not cache.serves(both)
    for each in found.values():
        assert cache.serves(each["servers"][0].replace(":11212", ":11211")) == (each["plain_port"] == 11211)
    cache.converge(name="other", instances={"plain": {}})
    assert cache.serves(other["instances"]["plain"]["servers"][0])
    cache.run(name="other", state="absent")
    assert cache.get(POD, "a-0")["status"]["containerStatuses"][0]["restartCount"] == 0


def test_scaling_leaves_running_pods_alone_and_pruning_ends_them(cache):
    cache.converge(tls={}, instances={"a": {}, "b": {}})
    first = cache.pods()["a-0"]
    servers = cache.converge(tls={}, instances={"a": {"replicas": 2}})["instances"]["a"]["servers"]
    assert [cache.serves(server, cache.secret(TRUST)["ca.crt"]) for server in servers] == [True, True]
    eventually(lambda: cache.get(BUDGET, "a")["status"]["disruptionsAllowed"] == 1)
    cache.converge(tls={}, instances={"a": {}})
    eventually(lambda: cache.names(POD) == ["a-0"])
    assert cache.pods() == {"a-0": first} and "cert-b-svc" not in cache.names(SECRET)


def test_a_renewed_or_replaced_certificate_is_served(cache):
    instances = {"a": {}, "own": {"server_secret": "mine"}}
    served = []
    for tls in ({"duration": "2h"}, {"duration": "10h", "renew_before": "3h"}):
        mine = outside_certificate([f"*.own.{cache.namespace}.svc"], timedelta(days=1))
        cache.put_secret("mine", mine)
        found = cache.converge(tls=tls, instances=instances)["instances"]
        served.append(cache.presented(found["a"]["servers"][0], cache.secret(TRUST)["ca.crt"]))
        assert served[-1] == cache.certificate("cert-a-svc")
        assert cache.presented(found["own"]["servers"][0], mine["ca.crt"]) == cache.certificate("mine")
        assert not cache.run(tls=tls, instances=instances)["changed"]
    assert served[1].not_valid_after_utc > served[0].not_valid_after_utc


def test_clients_one_step_behind_are_served_all_through_a_change_of_ca(cache):
    cache.defaults = {"instances": {"a": {"verify_mode": "Require"}}}
    (server,) = cache.converge(tls={"ca_duration": "10d"})["instances"]["a"]["servers"]
    held = [cache.credentials()]
    for phase in ("trusting", "retiring", None):
        assert cache.run(tls={"ca_duration": "100d", "ca_overlap": "0"})["ca_rotation"] == phase
        cache.converge(tls={"ca_duration": "100d"})
        held.append(cache.credentials())
        assert cache.serves(server, *held[-2]) and cache.serves(server, *held[-1])
    (old_trust, old_client), (new_trust, new_client) = held[0], held[-1]
    assert not cache.serves(server, old_trust, new_client)
    assert not cache.serves(server, new_trust, old_client)
