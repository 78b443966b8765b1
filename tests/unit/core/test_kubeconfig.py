import base64
import codecs
import copy
import json

import pytest
import yaml

from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError
from ansible_collections.berth.infra.plugins.module_utils._core.http.endpoint import Endpoint
from ansible_collections.berth.infra.plugins.module_utils._core.kube import connection, kubeconfig
from ansible_collections.berth.infra.plugins.module_utils._core.logins.logins import Logins
from ansible_collections.berth.infra.plugins.module_utils._core.task.redaction import Secrets
from ansible_collections.berth.infra.plugins.module_utils._core.text_files import MAX_BYTES

CA = base64.b64encode(b"CA").decode()
CONFIG = {
    "current-context": "acme",
    "contexts": [{"name": "acme", "context": {"cluster": "acme", "user": "admin"}}],
    "clusters": [{"name": "acme", "cluster": {"server": "https://acme.test:6443/", "certificate-authority-data": CA}}],
    "users": [{"name": "admin", "user": {"token": "MARKER"}}],
}
EXPECTED = Endpoint(server="https://acme.test:6443", ca="CA", token="MARKER")
TEXT = yaml.safe_dump(CONFIG)


def edited(section, **fields):
    config = copy.deepcopy(CONFIG)
    config[f"{section}s"][0][section].update({key.replace("_", "-"): value for key, value in fields.items()})
    return config


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-16"),
        json.dumps(CONFIG).encode(),
    ],
)
def test_every_way_of_saving_a_kubeconfig_reads_the_same(data, tmp_path):
    (tmp_path / "config").write_bytes(data)
    assert kubeconfig.load(str(tmp_path / "config"), "kubeconfig") == EXPECTED
    assert kubeconfig.load_foreign(data, "the Secret") == EXPECTED


def test_listed_files_merge_as_in_kubectl(tmp_path):
    (tmp_path / "token").write_text("T")
    first = {"users": [{"name": "admin", "user": {"tokenFile": "token"}}]}
    (tmp_path / "a").write_text(yaml.safe_dump(first))
    (tmp_path / "b").write_text(TEXT)
    endpoint = kubeconfig.load(f"{tmp_path}/missing:{tmp_path}/a:{tmp_path}/b", "KUBECONFIG")
    assert (endpoint.server, endpoint.token, endpoint.token_file) == (EXPECTED.server, None, f"{tmp_path}/token")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (edited("cluster", insecure_skip_tls_verify=True), "certificate-authority-data and insecure-skip-tls-verify"),
        (edited("cluster", server="https://me:MARKER@acme.test"), "without a login"),
        (edited("user", client_key_data="MARKER!"), "client-key-data must be PEM text in base64"),
        (edited("context", user="nobody"), "has no user 'nobody'. Its users are: admin"),
        (TEXT + "\n\tMARKER: [", "not valid YAML"),
        ({"clusters": "MARKER"}, "not a kubeconfig"),
        (base64.b64encode(TEXT.encode()).decode(), "cannot read the file"),
        (CONFIG | {"padding": "x" * MAX_BYTES}, "4 MiB"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_kubeconfig_is_explained_without_quoting_it(source, message):
    with pytest.raises(BerthError, match=message) as error:
        kubeconfig.load(source, "kubeconfig")
    assert "MARKER" not in error.value.msg


@pytest.mark.parametrize("field", ["exec", "auth-provider", "tokenFile", "client-key"])
def test_someone_elses_kubeconfig_runs_no_program_and_reads_no_file(field):
    with pytest.raises(BerthError, match=field) as error:
        kubeconfig.load_foreign(json.dumps(edited("user", **{field: "anything"})).encode(), "the Secret")
    assert error.value.reason == "UnsafeKubeconfig"


def test_credentials_as_awx_injects_them_are_used_unless_the_task_has_a_kubeconfig(monkeypatch, tmp_path):
    (tmp_path / "ca").write_text("")
    injected = {"HOST": "https://hub.test/", "API_KEY": "T", "VERIFY_SSL": "False", "SSL_CA_CERT": f"{tmp_path}/ca"}
    for name, value in (injected | {"CONTEXT": ""}).items():
        monkeypatch.setenv(f"K8S_AUTH_{name}", value)
    assert connection.resolve({}) == Endpoint(server="https://hub.test", token="T", insecure=True)
    assert connection.resolve({"kubeconfig": CONFIG}) == EXPECTED


def test_a_pod_logs_in_with_its_service_account(monkeypatch, tmp_path):
    (tmp_path / "token").write_text("T\n")
    (tmp_path / "ca.crt").write_text("CA")
    monkeypatch.setattr(connection, "_POD_ACCOUNT", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "6443")
    endpoint = Logins(Secrets(), 30, print).current(connection.resolve({}))
    assert (endpoint.server, endpoint.ca, endpoint.token) == ("https://[::1]:6443", "CA", "T")
