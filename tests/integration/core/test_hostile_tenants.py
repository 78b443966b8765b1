"""Whatever a tenant's kubeconfig Secret or cluster holds, it fails alone, by name, in little memory and time."""

import gzip
import json
import time
from collections import Counter
from itertools import chain, repeat

import pytest

from ansible_collections.berth.infra.plugins.module_utils._argocd.definitions import DEFINITIONS, REGISTRATION
from ansible_collections.berth.infra.plugins.module_utils._core.errors import RequestFailed
from ansible_collections.berth.infra.plugins.module_utils._core.http import replies
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kubeconfig import load
from ansible_collections.berth.infra.plugins.module_utils._ingress.kinds import TENANT_CONTROL_PLANE
from tests.support.argocd import Tenant, context_for, put_kubeconfig
from tests.support.capped import run_capped
from tests.support.impostor import head, impostor, kubeconfig_for, reply
from tests.support.ingress import control_plane, define
from tests.support.installed import install_definitions

BLOCK = b" " * 65536
TIMEOUT = 2


def dripping(start):
    yield start
    while True:
        time.sleep(0.1)
        yield b"a"


def page(**metadata):
    return reply({"kind": "SecretList", "metadata": metadata, "items": []})


REPLIES = {
    "null": ("WrongServer", lambda: reply(None)),
    "deep": ("ReplyTooLarge", lambda: reply(b"[" * 5000)),
    "deep-error": ("ReplyTooLarge", lambda: reply(b"[" * 5000, 500)),
    "wide": ("ReplyTooLarge", lambda: reply(b"[" + b"{}," * 4_000_000 + b"{}]")),
    "endless": ("ReplyTooLarge", lambda: chain([head()], repeat(BLOCK))),
    "endless-error": ("ReplyTooLarge", lambda: chain([head(503)], repeat(BLOCK))),
    "bomb": ("ReplyTooLarge", lambda: reply(gzip.compress(BLOCK * 16) * 4096, Content_Encoding="gzip")),
    "slow": ("ReplyTooSlow", lambda: dripping(head())),
    "slow-error": ("ReplyTooSlow", lambda: dripping(head(500))),
    "slow-headers": ("ReplyTooSlow", lambda: dripping(b"HTTP/1.1 200 OK\r\nServer: ")),
    "talkative": ("Forbidden", lambda: reply({"message": "\x1b[2J\ud800" * 100_000}, 403)),
}


def aliases(merged):
    """1 kB that stands for a billion values."""
    lines = ["l0: &l0 {a: b}"]
    for level in range(1, 10):
        earlier = ", ".join([f"*l{level - 1}"] * 10)
        lines.append(f"l{level}: &l{level} " + (f"{{<<: [{earlier}]}}" if merged else f"[{earlier}]"))
    return "\n".join([*lines, "users: [{name: a, user: {token: *l9}}]"])


def bad_kubeconfigs(cluster, url):
    """Each with what its error must say."""

    def edited(section, **fields):
        config = kubeconfig_for(cluster, url)
        config[f"{section}s"][0][section] |= {key.strip("_").replace("_", "-"): each for key, each in fields.items()}
        return json.dumps(config)

    return {
        "server-name": ("tls-server-name must be", edited("cluster", tls_server_name="a..example.test")),
        "server": ("server must be", edited("cluster", server="https://a..example.test")),
        "proxy": ("proxy-url must be", edited("cluster", proxy_url="http://me:MARKER@[")),
        "header": ("as must be one line", edited("user", as_="me\r\nX-Other: MARKER")),
        "token-list": ("token must be text", edited("user", token=["MARKER"])),
        "deep-token": ("nested", edited("user", token="DEEP").replace('"DEEP"', "[" * 990 + "]" * 990)),
        "deeper": ("/deeper is n", "[" * 500_000),
        "aliases": ("YAML aliases", aliases(merged=False)),
        "merges": ("YAML aliases", aliases(merged=True)),
        "long-number": ("not a kubeconfig", "1" + ":1" * 400_000),
        "long-name": ("has no cluster", edited("context", cluster="x" * 500_000)),
    }


@pytest.fixture
def hostile(management, namespace):
    """Puts the Secrets in place. Gives each one's expected reason and words, and the requests that each server got."""
    requests = Counter()

    def answer(method, path):
        name = path.split("/")[1]
        requests[name] += 1
        return REPLIES[name][1]()

    with impostor(management, answer) as url:
        expected = {}
        for name, (reason, _) in REPLIES.items():
            put_kubeconfig(management, namespace, name, kubeconfig_for(management, f"{url}/{name}"))
            expected[name] = (reason, f"{url}/{name}")
        for name, (words, text) in bad_kubeconfigs(management, f"{url}/null").items():
            put_kubeconfig(management, namespace, name, text)
            expected[name] = ("InvalidInput", words)
        yield expected, requests


def assert_failed_by_name(entries, expected):
    found = {entry["name"]: entry for entry in entries}
    assert {name: (found[name]["status"], found[name]["reason"]) for name in expected} == {
        name: ("failed", reason) for name, (reason, _) in expected.items()
    }
    for name, (_, words) in expected.items():
        msg = found[name]["msg"]
        assert words in msg and len(msg) < 3000 and msg.isprintable() and "MARKER" not in msg


def test_hostile_clusters_in_a_list_fail_alone_and_are_not_asked_again(lab, management, namespace, hostile):
    expected, requests = hostile
    clusters = [{"name": name, "kubeconfig_secret": {"name": name}} for name in expected]
    args = {"kubeconfig": management.config(), "namespace": namespace, "argocd_namespace": namespace}
    args |= {"request_timeout": TIMEOUT, "clusters": [*clusters, Tenant.on(lab.tenants["a"]).item]}
    *others, good = run_capped("argocd_cluster", args)["clusters"]
    assert good["status"] == "ready", good
    assert_failed_by_name(others, expected)
    assert requests == dict.fromkeys(REPLIES, 1)


def test_hostile_registrations_do_not_stop_reconcile(management, namespace, hostile):
    expected, requests = hostile
    install_definitions(management, DEFINITIONS)
    for name in expected:
        spec = {"kubeconfigSecretName": name, "kubeconfigSecretKeyName": "value"}
        body = {"apiVersion": REGISTRATION.api_version, "kind": REGISTRATION.name, "metadata": {"name": name}}
        management.post(REGISTRATION.path(namespace), body | {"spec": spec})
    define(management, TENANT_CONTROL_PLANE)
    control_plane(management, namespace)
    kinds = [REGISTRATION.name, TENANT_CONTROL_PLANE.name]
    args = {"kubeconfig": management.config(), "kinds": kinds, "namespaces": [namespace]}
    result = run_capped("reconcile", args | {"argocd_namespace": namespace, "request_timeout": TIMEOUT})
    assert_failed_by_name(result["resources"], expected)
    assert {obj["status"]["state"] for obj in management.items(REGISTRATION.path(namespace))} == {"error"}
    assert result["kinds"][TENANT_CONTROL_PLANE.name]["ready"] == 1
    assert {requests[name] for name, (reason, _) in REPLIES.items() if reason.startswith("Reply")} == {1}


def test_a_tenants_list_may_not_go_on_for_ever(management):
    with impostor(management, lambda *_: page(**{"continue": "more"})) as url:
        client = context_for().connect(load(kubeconfig_for(management, url), "kubeconfig"))
        with pytest.raises(RequestFailed, match="more than 100 pages"):
            list(client.list(SECRET))


def test_the_time_for_a_tenants_cluster_runs_out_over_many_requests(management, monkeypatch):
    def late(*_):
        time.sleep(0.05)
        return page(**{"continue": "more"})

    monkeypatch.setattr(replies, "TIMEOUTS_PER_VISIT", 0.01)
    with impostor(management, late) as url:
        client = context_for().connect(load(kubeconfig_for(management, url), "kubeconfig"))
        with pytest.raises(RequestFailed, match="in the time left"):
            list(client.list(SECRET))


@pytest.mark.parametrize(
    ("chunks", "reason"),
    [
        (lambda: chain([head()], repeat(b"a" * 65536)), "ReplyTooLarge"),
        (lambda: dripping(head()), "ReplyTooSlow"),
        (lambda: reply(b"[" * 5000 + b"\n"), "WrongServer"),
        (lambda: reply(b"<html>\n"), "WrongServer"),
        (lambda: reply(b"{}\n"), "WrongServer"),
    ],
)
def test_a_watch_has_limits_too(management, chunks, reason):
    with impostor(management, lambda *_: chunks()) as url:
        timeout = 1 if reason == "ReplyTooSlow" else 30
        client = context_for(kubeconfig=kubeconfig_for(management, url), request_timeout=timeout).kube
        with pytest.raises(RequestFailed) as error:
            list(client.watch(SECRET, None, "1", 0))
    assert error.value.reason == reason


def test_a_name_to_impersonate_reaches_the_server_as_it_does_from_kubectl(run, management):
    config = management.config()
    config["users"][0]["user"]["as"] = "Łukasz"
    result = run(kubeconfig=config)
    assert result["reason"] == "Forbidden" and 'User "Łukasz"' in result["msg"]
