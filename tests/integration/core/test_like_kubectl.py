"""kubectl and Berth get the same kubeconfigs. What kubectl accepts, Berth accepts, and what it refuses, Berth explains.

Every program that a kubeconfig names here is written by the test.
"""

import base64
import json
import os
import re

import pytest
import yaml

from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError
from tests.support.connect_proxy import connect_proxy, socks_proxy
from tests.support.logins import berths_user, kubectls_user, write_plugin
from tests.support.oidc_issuer import Issuer

BETA = "client.authentication.k8s.io/v1beta1"
PRIVATE_NAME = "api.k8s.example.test"


class Shapes:
    """Builds kubeconfigs for one cluster, and the files that they name."""

    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.token = cluster, folder, cluster.token
        self.cert, self.key = ((cluster.folder / name).read_text() for name in ("admin.crt", "admin.key"))
        self.pair = cluster.config(cert=True)["users"][0]["user"]
        files = {"token": f"{self.token}\n", "ca.crt": cluster.ca_pem, "me.crt": self.cert, "me.key": self.key}
        for name, text in files.items():
            (folder / name).write_text(text)

    def config(self, user=None, cluster=None, context=None, **top):
        """A setting of None is left out."""
        config = self.cluster.config() | top
        if user is not None:
            config["users"][0]["user"] = user
        settings = config["clusters"][0]["cluster"] | (cluster or {})
        config["clusters"][0]["cluster"] = {name: value for name, value in settings.items() if value is not None}
        config["contexts"][0]["context"] |= context or {}
        return config

    def plugin(self, status=None, before="", version=BETA, **settings):
        status = {"token": self.token} if status is None else status
        return {"exec": write_plugin(self.folder / "bin" / "login", status, before=before, version=version) | settings}

    def renamed(self, name):
        config = self.config({"token": self.token}, context={"cluster": name, "user": name})
        for section in ("clusters", "users", "contexts"):
            config[section][0]["name"] = name
        return config | {"current-context": name}

    def other_context(self):
        context = {"name": "other", "context": {"cluster": self.cluster.name, "user": "other"}}
        return {"current-context": "other", "contexts": [context], "users": [{"name": "other", "user": {"token": "x"}}]}

    def paths(self, documents):
        """KUBECONFIG for one document or a list. A document is a dict, or a file's bytes."""
        files = []
        for document in documents if isinstance(documents, list) else [documents]:
            files.append(self.folder / f"config-{len(files)}")
            files[-1].write_bytes(document if isinstance(document, bytes) else yaml.safe_dump(document).encode())
        return os.pathsep.join(map(str, files))


def encoded(text):
    return base64.b64encode(text.encode()).decode()


NO_CA = {"certificate-authority-data": None}
EXTENSIONS = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "acme"}}]
SEES_ITS_CLUSTER = """
cluster = json.loads(os.environ["KUBERNETES_EXEC_INFO"])["spec"]["cluster"]
assert set(cluster) == {"server", "certificate-authority-data", "config"} and cluster["config"] == {"audience": "acme"}
"""
ACCEPTED = {
    "kubeadm, k3s and kind: an inline certificate": lambda s: s.config(s.pair, preferences={}),
    "minikube: files and extensions": lambda s: s.config(
        {"client-certificate": f"{s.folder}/me.crt", "client-key": f"{s.folder}/me.key"},
        NO_CA | {"certificate-authority": f"{s.folder}/ca.crt", "extensions": EXTENSIONS},
    ),
    "relative files": lambda s: s.config(
        {"client-certificate": "me.crt", "client-key": "me.key"}, NO_CA | {"certificate-authority": "ca.crt"}
    ),
    "AKS: a certificate beside a token": lambda s: s.config(s.pair | {"token": s.token}),
    "oc login: a name with a colon and slashes": lambda s: s.renamed("default/api-example:6443/kube:admin"),
    "EKS: an ARN as the name": lambda s: s.renamed("arn:aws:eks:eu-west-1:000000000000:cluster/acme"),
    "EKS: arguments and variables": lambda s: s.config(
        s.plugin(
            before="assert (sys.argv[1:], os.environ['PROFILE']) == (['get-token'], 'acme')",
            args=["get-token"],
            env=[{"name": "PROFILE", "value": "acme"}],
        )
    ),
    "kubelogin: null for no variables": lambda s: s.config(s.plugin(args=None, env=None, provideClusterInfo=False)),
    "GKE and Pinniped: a plugin that sees its cluster": lambda s: s.config(
        s.plugin(before=SEES_ITS_CLUSTER, provideClusterInfo=True),
        NO_CA | {"certificate-authority": "ca.crt", "extensions": EXTENSIONS},
    ),
    "Teleport: a plugin that gives a certificate": lambda s: s.config(
        s.plugin({"clientCertificateData": s.cert, "clientKeyData": s.key}), {"tls-server-name": PRIVATE_NAME}
    ),
    "a plugin of v1": lambda s: s.config(s.plugin(version="client.authentication.k8s.io/v1")),
    "a plugin beside the kubeconfig, run in our folder": lambda s: s.config(
        s.plugin(before=f"assert os.getcwd() == {os.getcwd()!r}", command="./bin/login")
    ),
    "a plugin that talks": lambda s: s.config(s.plugin(before="print('a newer release exists', file=sys.stderr)")),
    "a broken plugin beside a token": lambda s: s.config(s.plugin(before="sys.exit(1)") | {"token": s.token}),
    "a broken plugin beside a certificate": lambda s: s.config(s.plugin(before="sys.exit(1)") | s.pair),
    "impersonation": lambda s: s.config({"token": s.token, "as": "Łukasz", "as-groups": ["a", "b"]}),
    "impersonation in full": lambda s: s.config(
        {"token": s.token, "as": "someone", "as-uid": "7", "as-user-extra": {"example.test/scopes": ["a", "b"]}}
    ),
    "a token file with a line break": lambda s: s.config({"tokenFile": "token"}),
    "a token file beside a token": lambda s: s.config({"tokenFile": "token", "token": "stale"}),
    "no verification": lambda s: s.config(cluster=NO_CA | {"insecure-skip-tls-verify": True}),
    "a server with a slash": lambda s: s.config(cluster={"server": f"{s.cluster.server}/"}),
    "a CA bundle with a comment": lambda s: s.config(
        cluster={"certificate-authority-data": encoded(f"# Főtanúsítvány\n{s.cert}\n{s.cluster.ca_pem}")}
    ),
    "wrapped base64": lambda s: s.config(
        cluster={"certificate-authority-data": base64.encodebytes(s.cluster.ca_pem.encode()).decode()}
    ),
    "two current contexts": lambda s: [s.config(), s.other_context()],
    "an empty file": lambda s: [b"", s.config()],
    "null lists": lambda s: [{"clusters": None, "contexts": None, "users": None, "current-context": ""}, s.config()],
    "JSON with tabs": lambda s: json.dumps(s.config(), indent="\t").encode(),
    "Windows line ends and a BOM": lambda s: yaml.safe_dump(s.config()).replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell's UTF-16": lambda s: yaml.safe_dump(s.config()).encode("utf-16"),
    "document markers around it": lambda s: f"---\n{yaml.safe_dump(s.config())}---\n".encode(),
}
REFUSED = {
    "an unknown context": (lambda s: s.config(**{"current-context": "gone"}), "has no context 'gone'"),
    "a CA beside no verification": (lambda s: s.config(cluster={"insecure-skip-tls-verify": True}), "Remove one"),
    "no scheme": (lambda s: s.config(cluster={"server": f"127.0.0.1:{s.cluster.port}"}), "server must be a URL"),
    "no CA": (lambda s: s.config(cluster=NO_CA), "certificate verify failed"),
    "a CA that is not base64": (lambda s: s.config(cluster={"certificate-authority-data": "DATA+OMITTED"}), "PEM"),
    "a missing file": (lambda s: s.config({"client-certificate": "gone.crt", "client-key": "me.key"}), "gone.crt"),
    "a certificate without its key": (lambda s: s.config({"client-certificate": "me.crt"}), "not a PEM pair"),
    "another server name": (lambda s: s.config(cluster={"tls-server-name": "other.test"}), "mismatch"),
    "a redacted token": (lambda s: s.config({"token": "REDACTED"}), "401"),
    "a proxy of another kind": (lambda s: s.config(cluster={"proxy-url": "ftp://127.0.0.1:1"}), "proxy-url must be"),
    "a missing plugin": (lambda s: s.config(s.plugin(command="./gone", installHint="Ask ops.")), "'gone'.*Ask ops"),
    "a plugin that fails": (lambda s: s.config(s.plugin(before="sys.exit(3)")), "status 3"),
    "a plugin that prints more": (lambda s: s.config(s.plugin(before="print('Hello')")), "no ExecCredential"),
    "a plugin that gives nothing": (lambda s: s.config(s.plugin({})), "neither a token nor"),
    "a plugin of another version": (lambda s: s.config(s.plugin(apiVersion=BETA[:-5])), "Correct exec's apiVersion"),
    "a plugin that needs a terminal": (lambda s: s.config(s.plugin(interactiveMode="Always")), "needs a terminal"),
    "an unknown provider": (lambda s: s.config({"auth-provider": {"name": "unheard-of"}}), "Use an exec plugin"),
    "groups without a user": (lambda s: s.config({"token": s.token, "as-groups": ["a"]}), "as-groups.*without as"),
}


@pytest.fixture
def shapes(management, tmp_path):
    return Shapes(management, tmp_path)


@pytest.mark.parametrize("shape", ACCEPTED.values(), ids=list(ACCEPTED))
def test_what_kubectl_accepts_logs_in_as_the_same_user(lab, shapes, shape):
    paths = shapes.paths(shape(shapes))
    expected = kubectls_user(lab, paths, shapes.folder)
    assert expected and berths_user(paths) == expected


@pytest.mark.parametrize(("shape", "cause"), REFUSED.values(), ids=list(REFUSED))
def test_what_kubectl_refuses_is_explained(lab, shapes, shape, cause):
    paths = shapes.paths(shape(shapes))
    assert kubectls_user(lab, paths, shapes.folder) is None
    with pytest.raises(BerthError) as error:
        berths_user(paths)
    assert re.search(cause, error.value.msg) and shapes.token not in error.value.msg


@pytest.mark.parametrize(
    ("start", "host", "proxy_url", "environment"),
    [
        (socks_proxy, PRIVATE_NAME, "socks5://{}", {}),
        (socks_proxy, PRIVATE_NAME, "", {"HTTPS_PROXY": "socks5://{}"}),
        (connect_proxy, PRIVATE_NAME, "", {"https_proxy": "{}"}),
        (connect_proxy, "127.0.0.1", "http://{}", {"NO_PROXY": "*"}),
    ],
    ids=[
        "SOCKS resolves the name",
        "SOCKS from the environment",
        "a proxy without a scheme",
        "proxy-url beats NO_PROXY",
    ],
)
def test_both_go_through_the_proxy(lab, shapes, monkeypatch, start, host, proxy_url, environment):
    port = shapes.cluster.port
    with start(port) as proxy:
        address = f"127.0.0.1:{proxy.port}"
        environment = {name: value.format(address) for name, value in environment.items()}
        cluster = {"server": f"https://{host}:{port}", "proxy-url": proxy_url.format(address)}
        paths = shapes.paths(shapes.config(cluster=cluster))
        expected = kubectls_user(lab, paths, shapes.folder, environment)
        kubectls_tunnels = proxy.tunnels
        monkeypatch.delenv("HTTPS_PROXY", raising=False)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        assert berths_user(paths) == expected
    assert proxy.tunnels > kubectls_tunnels > 0


def test_both_keep_working_on_refresh_tokens_that_work_once(lab, shapes, management, namespace):
    """A service account's token stands for the id-token: it is a JWT that the server accepts."""
    accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
    management.post(accounts, {"metadata": {"name": "me"}})
    id_token = management.post(f"{accounts}/me/token", {"spec": {}})["status"]["token"]
    with Issuer(id_token) as issuer:
        expired = issuer.user()["auth-provider"]["config"]["id-token"]
        paths = shapes.paths([{"preferences": {}}, shapes.config(issuer.user())])
        file = shapes.folder / "config-1"
        users = []
        for log_in in (berths_user, lambda paths: kubectls_user(lab, paths, shapes.folder), berths_user, berths_user):
            users.append(log_in(paths)["username"])
            file.write_text(file.read_text().replace(id_token, expired))
    assert (set(users), issuer.refreshes) == ({f"system:serviceaccount:{namespace}:me"}, 4)
