from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.x509.oid import ExtendedKeyUsageOID

from ansible_collections.berth.infra.plugins.module_utils._core import clock
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET
from ansible_collections.berth.infra.plugins.module_utils._memcached.kinds import STATEFUL_SET
from tests.support.memcached import is_trusted, outside_certificate
from tests.support.proxy import Proxy

CA, TRUST, SERVER, CLIENT = "acme-memcached-ca", "acme-memcached-trust", "cert-a-svc", "cert-a-mtls"
TLS = {"duration": "90d", "ca_duration": "300d", "ca_overlap": "1d"}


@pytest.fixture
def place(place):
    place.defaults |= {"tls": TLS, "instances": {"a": {"verify_mode": "Require"}}}
    return place


@pytest.fixture
def travel(monkeypatch):
    """Stop Berth's clock, and give a function that moves it."""
    moments = [clock.now()]
    monkeypatch.setattr(clock, "now", lambda: moments[-1])
    return lambda **by: moments.append(moments[-1] + timedelta(**by))


def authorities(place):
    return x509.load_pem_x509_certificates(place.secret(TRUST)["ca.crt"])


def holdings(place):
    """What a client or a server that loaded its Secrets now would have."""
    secrets = {name: place.secret(name) for name in (TRUST, SERVER, CLIENT)}
    return [secrets[name]["tls.crt"] for name in (SERVER, CLIENT)], [each["ca.crt"] for each in secrets.values()]


def assert_agree(one, other):
    for (certificates, _), (_, bundles) in ((one, other), (other, one)):
        assert all(is_trusted(pem, bundle) for pem in certificates for bundle in bundles)


def test_certificates_have_the_operators_names_and_usages(place):
    place.run()
    domains = [f"{place.namespace}.svc", f"{place.namespace}.svc.cluster.local"]
    wanted = {
        SERVER: ([f"{head}.{tail}" for head in ("*.a", "a") for tail in domains], ExtendedKeyUsageOID.SERVER_AUTH),
        CLIENT: ([f"*.{tail}" for tail in domains], ExtendedKeyUsageOID.CLIENT_AUTH),
    }
    for secret, (names, usage) in wanted.items():
        found = {type(each.value): each.value for each in place.certificate(secret).extensions}
        assert found[x509.SubjectAlternativeName].get_values_for_type(x509.DNSName) == names
        assert list(found[x509.ExtendedKeyUsage]) == [usage]
        assert found[x509.KeyUsage].digital_signature and found[x509.KeyUsage].key_encipherment
    assert place.certificate(CA).public_key().curve.name == "secp256r1"
    assert b"PRIVATE" not in b"".join(place.secret(TRUST).values())


def test_a_run_that_changes_nothing_parses_no_private_key(place, monkeypatch):
    place.run()
    monkeypatch.delattr(serialization, "load_pem_private_key")
    assert not place.run()["changed"]


def test_renewal_comes_inside_the_window_and_check_mode_tells_the_stored_end(place, travel):
    first = place.run()["certificates_expire_at"]
    travel(days=59)
    assert not place.run()["changed"]
    travel(days=2)
    audit = place.run(check=True)
    assert (audit["changed"], audit["certificates_expire_at"]) == (True, first)
    assert place.run()["certificates_expire_at"] > first
    assert not place.run()["changed"] and place.get(STATEFUL_SET, "a")["metadata"]["generation"] == 2


@pytest.mark.parametrize("change", [{"cluster_domain": "example.test"}, {"duration": "10d"}])
def test_other_names_or_a_shorter_life_give_a_new_certificate_from_the_same_ca(place, change):
    place.run()
    authority, before = place.secret(CA), place.certificate(SERVER)
    assert [place.run(tls=TLS | change)["changed"] for _ in range(2)] == [True, False]
    assert place.certificate(SERVER) != before and place.secret(CA) == authority


def test_a_new_client_certificate_rolls_no_pod(place):
    place.run()
    template = place.pod_template("a")
    place.cluster.delete(place.path(SECRET, CLIENT))
    assert place.run()["changed"] and place.secret(CLIENT)
    assert place.pod_template("a") == template


@pytest.mark.parametrize("keys", [("tls.crt", "tls.key"), ("tls.key",)])
def test_a_foreign_certificate_or_key_is_replaced_and_the_pods_roll_once(place, keys):
    place.run()
    foreign = outside_certificate(["a"], timedelta(days=90))
    place.put_secret(SERVER, {key: foreign[key] for key in keys})
    repaired = place.run()
    assert ("server_secret" in str(repaired.get("warnings"))) == ("tls.crt" in keys)
    assert place.secret(SERVER)["tls.key"] != foreign["tls.key"] and not place.run()["changed"]
    assert_agree(holdings(place), holdings(place))
    assert place.get(STATEFUL_SET, "a")["metadata"]["generation"] == 2


def test_a_damaged_ca_is_reported_and_nothing_is_overwritten(place):
    place.run()
    place.put_secret(CA, {"tls.crt": b"damaged"})
    with place.writing_nothing():
        assert place.run()["reason"] == "UnusableCA"


@pytest.mark.parametrize("cause", ["age", "loss"])
def test_rotation_cuts_no_client_off_though_every_run_dies_after_one_write(place, travel, cause):
    """Runs are 13 hours apart, and a client may hold whatever was stored up to a day before."""
    place.defaults["tls"] = TLS | {"duration": "300d"}
    place.run()
    (old,) = authorities(place)
    if cause == "age":
        travel(days=201)
    else:
        place.cluster.delete(place.path(SECRET, CA))
    history, phases = [holdings(place)] * 2, []
    with Proxy(place.cluster) as proxy:
        proxy.before = lambda request: 403 if request.is_write and len(proxy.writes) > 1 else None
        for _ in range(30):
            proxy.clear()
            result = place.run(kubeconfig=proxy.kubeconfig)
            history.append(holdings(place))
            for earlier in history[-3:]:
                assert_agree(earlier, history[-1])
            phases.append(result["ca_rotation"])
            if not (proxy.writes or phases[-1]):
                break
            travel(hours=13)
    assert list(dict.fromkeys(filter(None, phases))) == ["trusting", "retiring"] and phases[-1] is None
    assert authorities(place) == [place.certificate(CA)] != [old]
    assert sorted(place.secret(CA)) == ["tls.crt", "tls.key"] and not place.run()["changed"]


def test_rotation_waits_for_pods_that_still_have_the_old_bundle(place, travel):
    place.run()
    travel(days=201)
    assert place.run()["ca_rotation"] == "trusting"
    place.set_status(STATEFUL_SET, "a", replicas=1, updatedReplicas=0)
    travel(days=5)
    with place.writing_nothing():
        assert place.run()["ca_rotation"] == "trusting"
    place.set_status(STATEFUL_SET, "a", replicas=1, updatedReplicas=1)
    assert place.run()["ca_rotation"] == "retiring"


def test_rotation_says_which_instance_holds_it_up(place, travel):
    place.run()
    travel(days=201)
    place.run()
    travel(days=5)
    result = place.run(topology="missing")
    assert result["ca_rotation"] == "trusting" and result["warnings"][0].endswith("waits for a.")


def test_an_instance_added_during_rotation_is_trusted_by_clients_of_before(place, travel):
    place.run()
    bundle = place.secret(TRUST)["ca.crt"]
    travel(days=201)
    place.run()
    place.run(instances={"a": {"verify_mode": "Require"}, "b": {}})
    assert is_trusted(place.secret("cert-b-svc")["tls.crt"], bundle)


def test_an_expired_ca_is_replaced_at_once(place, travel):
    place.run()
    travel(days=301)
    assert place.run()["ca_rotation"] is None and not place.run()["changed"]
    assert place.certificate(SERVER).not_valid_after_utc > clock.now()
    assert_agree(holdings(place), holdings(place))


def test_overlapping_first_runs_end_with_one_ca_that_signs_everything(place):
    place.defaults["instances"] = {name: {"verify_mode": "Require"} for name in "abc"}
    together = Barrier(3, timeout=60)

    def race(_):
        def start_together(request):
            if proxy.writes == [request]:
                together.wait()

        with Proxy(place.cluster, before=start_together) as proxy:
            return place.run(kubeconfig=proxy.kubeconfig)["status"], proxy.writes[0].status

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(race, range(3))) == [("waiting", 201), ("waiting", 409), ("waiting", 409)]
    assert authorities(place) == [place.certificate(CA)]
    leaves = [place.secret(name)["tls.crt"] for name in place.names(SECRET) if name.startswith("cert-")]
    assert len(leaves) == 6 and all(is_trusted(pem, place.secret(CA)["tls.crt"]) for pem in leaves)
    assert not place.run()["changed"]


@pytest.mark.parametrize("how", ["lose", "cut"])
def test_every_other_write_may_break_and_the_run_still_finishes(place, how):
    with Proxy(place.cluster) as proxy:
        for nth in (1, 3, 5, 7):
            proxy.fail(nth, how, when=lambda request: request.is_write)
        result = place.run(kubeconfig=proxy.kubeconfig)
        assert not proxy.pending
    assert (result["status"], len(result["diff"])) == ("waiting", 7)
    assert authorities(place) == [place.certificate(CA)] and not place.run()["changed"]
