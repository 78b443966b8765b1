"""The lab's NetBox behind what companies put in front of theirs: their own CA, mutual TLS and a sign-on proxy."""

import json
import ssl
from contextlib import contextmanager

import pytest

from ansible_collections.berth.infra.plugins.modules.netbox_claim_info import MODULE
from tests.lab.pki import write_pki
from tests.support.netbox import least_token
from tests.support.netbox_gateway import Gateway
from tests.support.playbook import run_playbook

SIGN_ON = {"CF-Access-Client-Id": "berth.access", "CF-Access-Client-Secret": "headerMARKER"}


@pytest.fixture
def pki(tmp_path, monkeypatch):
    """As with many company CAs, this one has no keyUsage, which Python refuses by default from 3.13."""
    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
    write_pki(tmp_path, ["127.0.0.1"], key_usage=False)
    return tmp_path


@pytest.fixture
def ask(netbox, unique):
    def ask(url, **args):
        connection = {"netbox_url": url, "netbox_token": least_token(netbox), "request_timeout": 120}
        result = MODULE.execute({"namespace": unique, **connection, **args})
        assert "MARKER" not in json.dumps(result)
        return result

    return ask


@contextmanager
def behind_tls(netbox, pki, *, mutual=False):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pki / "server.crt", pki / "server.key")
    if mutual:
        tls.verify_mode = ssl.CERT_REQUIRED
        tls.load_verify_locations(pki / "ca.crt")
    with Gateway(netbox, serve_with=tls) as gateway:
        yield gateway.url


def test_the_systems_store_is_trusted_unless_a_ca_is_given(netbox, management, pki, ask, monkeypatch):
    with behind_tls(netbox, pki) as url:
        assert ask(url)["reason"] == "UntrustedServer"
        assert not ask(url, ca_cert=str(pki / "ca.crt")).get("failed")
        assert not ask(url, validate_certs=False).get("failed")
        monkeypatch.setenv("SSL_CERT_FILE", str(pki / "ca.crt"))
        assert not ask(url).get("failed")
        assert ask(url, ca_cert=str(management.ca_file))["reason"] == "UntrustedServer"


def test_mutual_tls(netbox, pki, ask, monkeypatch):
    (pki / "both.pem").write_text((pki / "admin.key").read_text() + (pki / "admin.crt").read_text())
    monkeypatch.setenv("NETBOX_CA_CERT", str(pki / "ca.crt"))
    cert, key = str(pki / "admin.crt"), str(pki / "admin.key")
    with behind_tls(netbox, pki, mutual=True) as url:
        assert ask(url)["reason"] == "Unreachable"
        assert not ask(url, netbox_client_cert=cert, netbox_client_key=key).get("failed")
        assert "not a PEM pair" in ask(url, netbox_client_cert=cert, netbox_client_key=str(pki / "ca.key"))["msg"]
        assert "Set netbox_client_cert" in ask(url, netbox_client_key=key)["msg"]
        monkeypatch.setenv("NETBOX_CLIENT_CERT", str(pki / "both.pem"))
        assert not ask(url).get("failed")


def signing_on(request):
    """Like a careless proxy, it repeats what it was sent."""
    if SIGN_ON.items() <= request.headers.items():
        return None
    return 403, [], json.dumps({"detail": f"Unknown: {request.headers.get('CF-Access-Client-Secret')}"}).encode()


def test_a_sign_on_proxy_gets_its_headers(netbox, ask, monkeypatch):
    with Gateway(netbox, signing_on) as gateway:
        assert "Check netbox_headers" in ask(gateway.url)["msg"]
        assert ask(gateway.url, netbox_headers={"CF-Access-Client-Secret": "wrongMARKER"})["reason"] == "Forbidden"
        assert not ask(gateway.url, netbox_headers=SIGN_ON).get("failed")
        monkeypatch.setenv("NETBOX_HEADERS", json.dumps(SIGN_ON))
        assert not ask(gateway.url).get("failed")


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ("{X-Key:MARKER}", "a colon and a space"),
        ("X-Key=MARKER", "must be a mapping"),
        ({"Authorization": "MARKER"}, "cannot set Authorization"),
        ({"X-Key": "MARKER\nHost: other"}, "line break"),
        ({"X-Key": ["MARKER"]}, "must be text"),
    ],
)
def test_bad_headers_are_refused_before_any_request(netbox, ask, headers, cause):
    with Gateway(netbox) as gateway:
        assert cause in ask(gateway.url, netbox_headers=headers)["msg"]
    assert not gateway.requests


def test_a_tenant_is_served_through_all_three_and_the_trace_shows_no_header(lab, netbox, pki, network, unique):
    parent = netbox.post("ipam/prefixes/", {"prefix": network(28)})["prefix"]
    with behind_tls(netbox, pki, mutual=True) as url:
        connection = {
            "netbox_url": url,
            "netbox_token": least_token(netbox),
            "netbox_client_cert": str(pki / "admin.crt"),
            "netbox_client_key": str(pki / "admin.key"),
            "netbox_headers": SIGN_ON,
        }
        tenant = {"tenant_connection": connection, "tenant_netbox_addresses": {"api": {"parent_prefix": parent}}}
        env = {"SSL_CERT_FILE": str(pki / "ca.crt"), "REQUESTS_CA_BUNDLE": None, "KUBECONFIG": "/dev/null"}
        run = run_playbook(lab, "berth.infra.onboard", {"tenants": {"hosts": {unique: tenant}}}, args=["-vvv"], env=env)
    assert run.rc == 0 and "MARKER" not in run.output, run.output
    assert len(netbox.items("ipam/ip-addresses/", parent=parent)) == 1
