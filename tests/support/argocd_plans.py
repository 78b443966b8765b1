"""The situations and the runner of the Argo CD tables: cluster Secrets, and one target at every address."""

import json
import re
from base64 import b64decode, b64encode, urlsafe_b64decode, urlsafe_b64encode
from dataclasses import replace
from datetime import timedelta
from itertools import count
from types import SimpleNamespace
from unittest.mock import patch

from ansible_collections.berth.infra.plugins.module_utils._argocd import servers
from ansible_collections.berth.infra.plugins.module_utils._argocd.api import CLUSTERS
from ansible_collections.berth.infra.plugins.module_utils._argocd.target import steps
from ansible_collections.berth.infra.plugins.module_utils._core.engine import driver
from ansible_collections.berth.infra.plugins.module_utils._core.errors import RequestFailed
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET, dig
from tests.support.plan_tables import MemoryCluster, Scene, exists

SERVER, ELSEWHERE = "https://acme.example.test:6443", "https://elsewhere.example.test:6443"
ACCOUNT = "ServiceAccount argocd-manager"
ROLE, BINDING = "ClusterRole argocd-manager-role", "ClusterRoleBinding argocd-manager-role-binding"
TOKEN = "Secret argocd-manager-long-lived-token"
ALL_RIGHTS = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}, {"nonResourceURLs": ["*"], "verbs": ["*"]}]
MANAGER = {"kind": "ServiceAccount", "name": "argocd-manager", "namespace": "kube-system"}
_TYPE = "argocd.argoproj.io/secret-type"
_LONG_LIVED = "kubernetes.io/service-account-token"


def at(server, **cluster):
    """The task's option for an admin's kubeconfig."""
    kubeconfig = {
        "clusters": [{"name": "c", "cluster": {"server": server, **cluster}}],
        "users": [{"name": "u", "user": {"token": "the-admins-token"}}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    }
    return {"cluster_kubeconfig": kubeconfig}


def _encoded(**data):
    return {key: b64encode(text.encode()).decode() for key, text in data.items()}


def _decoded(secret):
    return {key: b64decode(value).decode() for key, value in secret["data"].items()}


def _token(secret, namespace="kube-system", issued=""):
    claims = {"kubernetes.io": {"namespace": namespace, "secret": {"name": secret}}, "iat": issued}
    return f"the-header.{urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.the-signature"


def _without_holder(name):
    return re.sub(r"-[0-9a-f]{10}-", "-HOLDER-", name)


class _Target(MemoryCluster):
    has_token_controller = True
    accepts_tokens = True
    writes_until_strike = 0

    def strike(self, nth, *, is_made):
        self.writes_until_strike, self._is_made = nth, is_made

    def _write(self, *how):
        self.writes_until_strike -= 1
        if self.writes_until_strike != 0:
            return super()._write(*how)
        if self._is_made:
            super()._write(*how)
        raise RequestFailed(0 if self._is_made else 409, "Struck by the test.")

    def put(self, name, *parts):
        obj = super().put(name, *parts)
        if obj.get("type") == _LONG_LIVED and self.has_token_controller:
            token = _token(obj["metadata"]["name"], obj["metadata"]["namespace"], obj["metadata"]["resourceVersion"])
            return self.edit(name, {"data": _encoded(token=token)})
        return obj

    def secrets_in(self, namespace):
        return self.list(SECRET, namespace)


class _ArgoCD(Scene):
    capability = CLUSTERS
    usual_task = {"name": "acme", "argocd_namespace": "argocd", **at(SERVER)}  # noqa: RUF012
    home = "argocd"

    def __init__(self):
        super().__init__()
        self.cluster.put("Namespace argocd")
        self.target = _Target("kube-system", self.log)
        self.target.transport.request = self._answer

    def holder_of(self, name):
        return self.target if "argocd-manager" in name else self.cluster

    def transport(self, endpoint):
        return SimpleNamespace(endpoint=endpoint, timeout=30, request=self._answer, close=lambda: None)

    def _answer(self, method, path, body=None, **_):
        """The target's answer to a trial of a token, or to a request for one."""
        if path == "/api":
            return {"kind": "APIVersions" if self.target.accepts_tokens else "LoginPage"}
        token = _token(body["spec"]["boundObjectRef"]["name"], issued=self.now.isoformat())
        ends = self.now + timedelta(seconds=body["spec"]["expirationSeconds"])
        return {"status": {"token": token, "expirationTimestamp": ends.isoformat()}}

    def run(self, task):
        with patch.object(servers, "TargetKube", lambda transport: self.target), patch.object(steps, "FILL_WAIT", 0):
            super().run(task)

    def describe(self, write):
        """A write of an entry is named by what Argo CD sees of it."""
        if "argocd-manager" in write.name:
            return f"{write.verb} {_without_holder(write.name)}"
        if write.verb == "delete":
            return f"delete entry {_decoded(write.before)['name']}"
        if not dig(write.after, "metadata", "labels", _TYPE):
            return "reserve entry"
        if not dig(write.before, "metadata", "labels", _TYPE):
            return "publish entry"
        return "annotate entry" if write.before["data"] == write.after["data"] else "update entry"

    @property
    def entry_name(self):
        (name,) = (name for name in self.cluster.objects if name.startswith("Secret "))
        return name

    @property
    def entry(self):
        """The data of Argo CD's only entry, but for ``config``."""
        data = _decoded(self.cluster.objects[self.entry_name])
        return {key: value for key, value in data.items() if key != "config"}

    @property
    def labels(self):
        labels = self.fact(f"{self.entry_name}: metadata labels")
        return {key: value for key, value in labels.items() if "/" not in key}

    @property
    def config(self):
        return json.loads(_decoded(self.cluster.objects[self.entry_name])["config"])

    @property
    def token_from(self):
        claims = json.loads(urlsafe_b64decode(self.config["bearerToken"].split(".")[1] + "=="))
        return f"Secret {_without_holder(claims['kubernetes.io']['secret']['name'])}"

    @property
    def has_client_certificate(self):
        return "certData" in self.config["tlsClientConfig"]


def check(row):
    _ArgoCD().check(row)


def check_with_each_write_struck(row, *, is_made):
    """The row must hold if any one write in the target is a conflict, or is made and loses its reply."""
    for nth in count(1):
        scene = _ArgoCD()
        for event in row.given:
            event(scene)
        scene.target.strike(nth, is_made=is_made)
        with patch.object(driver, "back_off", lambda attempt: 0):
            scene.check(replace(row, given=()))
        assert len(scene.outcome.changes) == len(row.writes)
        if scene.target.writes_until_strike > 0:
            return


def foreign_entry(*parts, name="acme", server=SERVER, secret="by-hand", config=None, **data):
    """An entry that Berth did not make. Unless told otherwise, it has the manager's long-lived token."""

    def event(scene):
        token = _decoded(scene.target.objects[TOKEN])["token"] if TOKEN in scene.target.objects else "unknown"
        fields = _encoded(name=name, server=server, config=json.dumps(config or {"bearerToken": token}), **data)
        scene.cluster.put(f"Secret {secret}", {"metadata": {"labels": {_TYPE: "cluster"}}, "data": fields}, *parts)

    return event


def foreign_manager(scene):
    """What ``argocd cluster add`` leaves in the target."""
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "argocd-manager-role"}
    of_account = {"annotations": {"kubernetes.io/service-account.name": "argocd-manager"}}
    scene.target.put(ACCOUNT)
    scene.target.put(ROLE, {"rules": ALL_RIGHTS})
    scene.target.put(BINDING, {"roleRef": role, "subjects": [MANAGER]})
    scene.target.put(TOKEN, {"type": _LONG_LIVED, "metadata": of_account})


def entry_edited(*parts, **data):
    return lambda scene: scene.cluster.edit(scene.entry_name, {"data": _encoded(**data)}, *parts)


def application(*, of_a_set=False, **destination):
    owner = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "name": "all", "controller": True}
    metadata = {"ownerReferences": [owner]} if of_a_set else {}
    return exists("Application shop", {"metadata": metadata, "spec": {"destination": destination}})


def argocd_rotates_the_token(scene):
    """As ``rotate-auth`` does: a Secret with a generated name and the old annotations replaces the first one."""
    old, name = scene.target.objects.pop(TOKEN), "argocd-manager-long-lived-x7k2p"
    scene.target.put(
        f"Secret {name}", {"type": _LONG_LIVED, "metadata": {"annotations": old["metadata"]["annotations"]}}
    )
    entry_edited(config=json.dumps(scene.config | {"bearerToken": _token(name)}))(scene)


def no_token_controller(scene):
    scene.target.has_token_controller = False


def target_rejects_tokens(scene):
    scene.target.accepts_tokens = False
