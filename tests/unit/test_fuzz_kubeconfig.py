"""Any kubeconfig gives a connection that is ready to use, or a named error without its credentials."""

import base64
import json

import yaml

from ansible_collections.berth.infra.plugins.module_utils._core.http import login
from ansible_collections.berth.infra.plugins.module_utils._core.kube import kubeconfig
from tests.support.fuzz import SECRET, Fuzzer, attempt

CLUSTER = {"server": "https://a.test:6443", "tls-server-name": "b.test", "proxy-url": f"http://me:{SECRET}@c.test"}
USER = {"token": SECRET, "username": "me", "password": SECRET, "as": "you", "as-groups": ["we"]}
CONFIG = {
    "current-context": "a",
    "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
    "clusters": [{"name": "a", "cluster": CLUSTER | {"certificate-authority-data": base64.b64encode(b"CA").decode()}}],
    "users": [{"name": "a", "user": USER}],
}


def usable(endpoint):
    """Whether it is an endpoint. All that a connection takes from it must be fit to send."""
    if endpoint is None:
        return False
    for _, value in attempt(login.headers, endpoint) or ():
        assert not set(value.encode("latin-1")) & set(b"\r\n\0")
    assert (endpoint.tls_server_name or "a").encode("idna") and endpoint.server.isprintable()
    return True


def test_a_damaged_document():
    fuzzer = Fuzzer(1)
    results = {usable(attempt(kubeconfig.load, fuzzer.edited(CONFIG), "kubeconfig")) for _ in range(2000)}
    assert results == {True, False}


def test_damaged_text():
    fuzzer, results = Fuzzer(2), set()
    samples = [yaml.safe_dump(CONFIG), json.dumps(CONFIG)]
    for _ in range(1500):
        data = fuzzer.text(fuzzer.choice(samples)).encode(errors="surrogatepass")
        results.add(usable(attempt(kubeconfig.load_foreign, data, "the Secret")))
    assert results == {True, False}
