"""Login plugins and OIDC, without a cluster. tests/integration/core/test_like_kubectl.py compares them with kubectl."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError
from ansible_collections.berth.infra.plugins.module_utils._core.kube import kubeconfig
from ansible_collections.berth.infra.plugins.module_utils._core.logins import program
from ansible_collections.berth.infra.plugins.module_utils._core.logins.logins import Logins
from ansible_collections.berth.infra.plugins.module_utils._core.task.redaction import Secrets
from tests.support.logins import write_plugin
from tests.support.oidc_issuer import Issuer, jwt

FRESH = jwt(exp=time.time() + 86400)


def config_of(user, server="https://127.0.0.1:1"):
    return {
        "contexts": [{"name": "acme", "context": {"cluster": "acme", "user": "me"}}],
        "clusters": [{"name": "acme", "cluster": {"server": server}}],
        "users": [{"name": "other", "user": {"token": "kept"}}, {"name": "me", "user": user}],
    }


def endpoint_of(user, **cluster):
    return kubeconfig.load(config_of(user, **cluster), "kubeconfig")


def logins(say=print, timeout=30):
    return Logins(Secrets(), timeout, say)


def failure_of(endpoint, using=None):
    with pytest.raises(BerthError) as error:
        (using or logins()).current(endpoint)
    assert error.value.reason == "LoginFailed" and "MARKER" not in error.value.msg
    return error.value.msg


def counting(tmp_path):
    """Code that notes each run of a plugin, and a function that counts them."""
    runs = tmp_path / "runs"
    return f"print(file=open({str(runs)!r}, 'a'), flush=True)", lambda: len(runs.read_text())


def test_one_run_of_a_plugin_serves_all_threads_and_clusters(tmp_path):
    note, runs = counting(tmp_path)
    user = {"exec": write_plugin(tmp_path / "login", {"token": "T"}, before=note)}
    endpoints = [endpoint_of(user, server=f"https://127.0.0.1:{port}") for port in range(1, 17)]
    shared = logins()
    with ThreadPoolExecutor(16) as pool:
        first = list(pool.map(shared.current, endpoints))
    assert ({endpoint.token for endpoint in first}, runs()) == ({"T"}, 1)


def test_a_plugin_runs_again_for_a_refused_credential_but_not_for_one_that_is_replaced_already(tmp_path):
    note, runs = counting(tmp_path)
    endpoint, shared = endpoint_of({"exec": write_plugin(tmp_path / "login", {"token": "old"}, before=note)}), logins()
    old = shared.current(endpoint)
    write_plugin(tmp_path / "login", {"token": "new"}, before=note)
    assert ([shared.current(endpoint, refused=old).token for _ in range(3)], runs()) == (["new"] * 3, 2)


def test_an_expired_credential_is_not_shared(tmp_path):
    note, runs = counting(tmp_path)
    status = {"token": "T", "expirationTimestamp": "2020-01-01T00:00:00Z"}
    endpoint, shared = endpoint_of({"exec": write_plugin(tmp_path / "login", status, before=note)}), logins()
    assert ([shared.current(endpoint).token for _ in range(2)], runs()) == (["T", "T"], 2)


def test_a_failed_plugin_is_not_run_again_for_each_tenant_and_its_output_is_not_shown(tmp_path):
    note, runs = counting(tmp_path)
    plugin = write_plugin(tmp_path / "login", {}, before=f"{note}; sys.exit('MARKER')")
    shared = logins()
    for _ in range(3):
        assert "'login' ended with status 1" in failure_of(endpoint_of({"exec": plugin}), shared)
    assert runs() == 1


def test_a_prompt_is_shown_without_secrets_while_the_plugin_waits(tmp_path, monkeypatch):
    monkeypatch.setattr(program, "_PATIENCE", 0.05)
    prompt = "Open https://sso.example.test/device for eyJhMARKER.b.c, passMARKER and argMARKER: "
    answered = tmp_path / "answered"
    waiting = f"os.write(2, {prompt.encode()!r})\nwhile not os.path.exists({str(answered)!r}): time.sleep(0.01)"
    plugin = write_plugin(tmp_path / "login", {"token": "T"}, before=waiting)
    plugin |= {"env": [{"name": "PASSWORD", "value": "passMARKER"}], "args": ["--secret=argMARKER"]}
    assert logins(say=answered.write_text).current(endpoint_of({"exec": plugin})).token == "T"
    shown = "Open https://sso.example.test/device for ********, ******** and ********:"
    assert answered.read_text() == f"The login plugin 'login' says: {shown}"


def test_a_plugin_that_hangs_is_ended(tmp_path):
    hanging = f"print(os.getpid(), file=open({str(tmp_path / 'pid')!r}, 'w'), flush=True); time.sleep(500)"
    endpoint = endpoint_of({"exec": write_plugin(tmp_path / "login", {}, before=hanging)})
    assert "did not finish within 3 s" in failure_of(endpoint, logins(timeout=1))
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


@pytest.mark.parametrize("client_in_form", [False, True])
def test_runs_at_once_spend_one_refresh_token_and_save_its_successor(tmp_path, client_in_form):
    path, link = tmp_path / "config", tmp_path / "link"
    link.symlink_to(path)
    with Issuer(FRESH, client_in_form=client_in_form) as issuer:
        config = config_of(issuer.user())
        path.write_text(yaml.safe_dump(config))
        path.chmod(0o640)
        endpoint = kubeconfig.load(str(link), "kubeconfig")
        with ThreadPoolExecutor(8) as pool:
            tokens = set(pool.map(lambda _: logins().current(endpoint).token, range(8)))
    assert (tokens, issuer.refreshes) == ({FRESH}, 1)
    config["users"][1]["user"]["auth-provider"]["config"] |= {"id-token": FRESH, "refresh-token": issuer.refresh_token}
    assert yaml.safe_load(path.read_text()) == config
    assert (link.is_symlink(), path.stat().st_mode & 0o777, set(tmp_path.iterdir())) == (True, 0o640, {path, link})


def test_a_successor_that_cannot_be_saved_is_announced_and_a_spent_token_is_explained():
    said = []
    with Issuer(FRESH) as issuer:
        endpoint = endpoint_of(issuer.user())
        assert logins(said.append).current(endpoint).token == FRESH
        assert "log in again" in failure_of(endpoint)
    assert len(said) == 1 and "writable file" in said[0]


@pytest.mark.parametrize("token", [FRESH, jwt()], ids=["valid", "without expiry"])
def test_a_valid_id_token_needs_no_issuer(token):
    user = {"auth-provider": {"name": "oidc", "config": {"id-token": token}}}
    assert logins().current(endpoint_of(user)).token == token


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        ({"auth-provider": {"name": "oidc", "config": {"id-token": "MARKER"}}}, "no idp-issuer-url"),
        ({"auth-provider": {"name": "oidc"}}, "no valid id-token"),
        ({"auth-provider": "MARKER"}, "Run kubectl"),
        ({"exec": "MARKER"}, "needs apiVersion and command"),
        ({"exec": {"apiVersion": "v1", "command": 7}}, "needs apiVersion and command"),
    ],
)
def test_a_malformed_plugin_is_explained(user, cause):
    assert cause in failure_of(endpoint_of(user))
