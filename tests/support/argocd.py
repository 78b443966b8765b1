"""An Argo CD and a tenant cluster, as the registration tests use and judge them."""

import json
import secrets
from base64 import b64decode, b64encode
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

import pytest
import requests

from ansible_collections.berth.infra.plugins.module_utils._argocd.api import ARGOCD_OPTIONS, CLUSTERS
from ansible_collections.berth.infra.plugins.module_utils._argocd.target import steps
from ansible_collections.berth.infra.plugins.module_utils._core.kube.connection import KUBE_OPTIONS
from ansible_collections.berth.infra.plugins.module_utils._core.kube.definitions import definition
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import Kind
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import COMMON_OPTIONS, Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.modules import argocd_cluster, argocd_cluster_info
from tests.support import eventually
from tests.support.argocd_stand_in import TYPE, call, claims_of, cluster_of, secret_of

RBAC = "/apis/rbac.authorization.k8s.io/v1"
ALL = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
ARGOCD_DEFINITIONS = [
    definition(Kind("argoproj.io", "v1alpha1", f"{kind.lower()}s", kind), status=False)
    for kind in ("Application", "ApplicationSet", "AppProject")
]


def fresh_namespace(cluster):
    return cluster.post("/api/v1/namespaces", {"metadata": {"name": f"ns{secrets.token_hex(5)}"}})["metadata"]["name"]


def context_for(check=False, **params):
    options = COMMON_OPTIONS | KUBE_OPTIONS | ARGOCD_OPTIONS | {"argocd_namespace": {"type": "str"}}
    return Context(validate(options, params), Mode(check=check))


def put_kubeconfig(management, namespace, name, config, key="value"):
    text = config if isinstance(config, str) else json.dumps(config)
    metadata, data = {"name": name, "namespace": namespace}, {key: b64encode(text.encode()).decode()}
    management.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})
    return {"name": name, "namespace": namespace}


@dataclass(frozen=True)
class Tenant:
    """A namespace of a lab cluster that plays a whole cluster: it holds the manager and is all that it manages."""

    cluster: Any
    name: str
    server: str

    @classmethod
    def on(cls, cluster, server=None):
        return cls(cluster, fresh_namespace(cluster), server or cluster.server)

    @property
    def config(self):
        config = self.cluster.config(server=self.server)
        if self.server.startswith("http:"):
            config["clusters"][0]["cluster"] = {"server": self.server}
        return config

    @property
    def item(self):
        return {
            "name": self.name,
            "cluster_kubeconfig": self.config,
            "system_namespace": self.name,
            "namespaces": [self.name],
        }

    def at(self, server):
        return replace(self, server=server)

    def path(self, plural, name=""):
        return f"{RBAC if plural.startswith('role') else '/api/v1'}/namespaces/{self.name}/{plural}/{name}".rstrip("/")

    def names(self, plural):
        return [obj["metadata"]["name"] for obj in self.cluster.items(self.path(plural))]

    def leftovers(self):
        found = (
            name for plural in ("serviceaccounts", "secrets", "roles", "rolebindings") for name in self.names(plural)
        )
        return [name for name in found if name != "default"]

    def prepare_like_argocd(self, secret="argocd-manager-long-lived-token", cluster_wide=False):
        """Make what `argocd cluster add` makes, or with another Secret name what Arlon does. Returns the token."""
        listed = [] if secret.endswith("long-lived-token") else [{"name": secret}]
        self.cluster.post(self.path("serviceaccounts"), {"metadata": {"name": "argocd-manager"}, "secrets": listed})
        kind, rules = (
            ("ClusterRole", [ALL, {"nonResourceURLs": ["*"], "verbs": ["*"]}]) if cluster_wide else ("Role", [ALL])
        )
        roles = f"{RBAC}/clusterroles" if cluster_wide else self.path("roles")
        self.cluster.post(roles, {"metadata": {"name": "argocd-manager-role"}, "rules": rules})
        binding = {
            "metadata": {"name": "argocd-manager-role-binding"},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": "argocd-manager-role"},
            "subjects": [{"kind": "ServiceAccount", "name": "argocd-manager", "namespace": self.name}],
        }
        self.cluster.post(f"{roles[:-1]}bindings", binding)
        metadata = {"name": secret, "annotations": {"kubernetes.io/service-account.name": "argocd-manager"}}
        self.cluster.post(self.path("secrets"), {"metadata": metadata, "type": "kubernetes.io/service-account-token"})
        data = eventually(lambda: self.cluster.get(self.path("secrets", secret)).get("data"), interval=0.02)
        return b64decode(data["token"]).decode()

    def entry(self, token, **fields):
        tls = {"insecure": False, "caData": b64encode(self.cluster.ca_pem.encode()).decode()}
        config = {"bearerToken": token, "tlsClientConfig": tls}
        return {"name": self.name, "server": self.server, "namespaces": [self.name], "config": config} | fields


@dataclass(frozen=True)
class Argo:
    """An API server for Argo CD over one namespace. `backend` says which way Berth is told to take."""

    management: Any
    namespace: str
    backend: str
    url: str
    token: str
    ca_file: str | None = None

    @property
    def connection(self):
        rest = {"argocd_url": self.url, "argocd_token": self.token, "argocd_ca_cert": self.ca_file}
        return {"kubeconfig": self.management.config()} | (rest if self.backend == "rest" else {})

    @property
    def args(self):
        return self.connection | ({"argocd_namespace": self.namespace} if self.backend == "secret" else {})

    @property
    def path(self):
        return f"/api/v1/namespaces/{self.namespace}/secrets"

    @property
    def applications(self):
        return f"/apis/argoproj.io/v1alpha1/namespaces/{self.namespace}/applications"

    def run(self, tenant=None, check=False, exact=False, **args):
        mode = Mode(check, diff=True, exact=exact)
        return argocd_cluster.MODULE.execute(self.args | (tenant.item if tenant else {}) | args, mode)

    def ensure(self, tenant=None, **args):
        result = self.run(tenant, **args)
        assert {item["status"] for item in result["clusters"]} <= {"ready", "absent"}, result
        return result

    def info(self, **args):
        return argocd_cluster_info.MODULE.execute(self.args | args)

    def offboard(self, tenant, **params):
        context = context_for(**self.connection | params)
        return CLUSTERS.serve(context, [each.removal for each in CLUSTERS.owned(context) if each.tenant == tenant])

    def api(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        response = requests.request(
            method, self.url + path, headers=headers, verify=self.ca_file, timeout=120, **options
        )
        assert response.ok, response.text
        return response.json()

    def secrets(self):
        return self.management.items(self.path, labelSelector=f"{TYPE}=cluster")

    def entries(self):
        """The stored clusters, credentials included, once the API server lists them as they are."""

        def visible(clusters):
            own = (cluster for cluster in clusters if cluster["server"] != "https://kubernetes.default.svc")
            return {c["server"]: [c.get(key) or None for key in ("name", "labels", "annotations")] for c in own}

        stored = [cluster_of(secret) for secret in self.secrets()]
        eventually(lambda: visible(self.api("GET", "/api/v1/clusters")["items"] or ()) == visible(stored), 60, 0.05)
        return stored

    def working(self, tenant):
        """The one entry, whose token must have rights in the tenant and a Secret that keeps it valid."""
        (entry,) = self.entries()
        assert entry["server"] == tenant.server
        assert token_secret(entry) in tenant.names("secrets")
        eventually(lambda: call(entry, tenant.path("configmaps"))[0] == 200, 30, 0.05)
        return entry

    def add(self, cluster, name=None):
        self.management.post(self.path, secret_of(cluster, name))
        self.entries()

    def edit(self, patch):
        (secret,) = self.secrets()
        self.management.patch(f"{self.path}/{secret['metadata']['name']}", patch)
        self.entries()

    def rotate_auth(self, tenant):
        self.entries()
        self.api("POST", f"/api/v1/clusters/{quote(tenant.server, safe='')}/rotate-auth")

    def add_application(self, name, /, generated=False, **destination):
        body = {"metadata": {"name": name}, "spec": {"project": "default", "destination": destination}}
        if generated:
            head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet"}
            owner = self.management.post(f"{self.applications[:-1]}sets", head | {"metadata": {"name": name}})
            reference = {"name": name, "uid": owner["metadata"]["uid"], "controller": True}
            body["metadata"]["ownerReferences"] = [head | reference]
        self.management.post(self.applications, {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"} | body)
        eventually(lambda: name in str(self.api("GET", "/api/v1/applications")), 60, 0.05)

    def remove_applications(self):
        self.management.delete(self.applications)
        eventually(lambda: not self.api("GET", "/api/v1/applications").get("items"), 60, 0.05)


def token_of(entry):
    return entry["config"]["bearerToken"]


def token_secret(entry):
    claims = claims_of(token_of(entry))
    return claims.get("kubernetes.io/serviceaccount/secret.name") or claims["kubernetes.io"]["secret"]["name"]


only_secrets = pytest.mark.parametrize("argo", ["secret"], indirect=True)


@pytest.fixture
def tenant(lab, monkeypatch):
    """On the cluster with a token controller, which on a busy machine may need more than its usual second."""
    monkeypatch.setattr(steps, "FILL_WAIT", 60)
    return Tenant.on(lab.tenants["a"])
