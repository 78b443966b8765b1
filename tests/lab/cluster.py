"""A running API server, as tests see it."""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml

from tests.lab import programs
from tests.lab.client import ApiError, Client, Logged
from tests.lab.common import LabError, run, server_environment, wait_for

ACCOUNTS = "lab-accounts"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
RBAC = "rbac.authorization.k8s.io"
ALL_GROUPS = {"Accept": "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}
NO_FINALIZERS = {"metadata": {"finalizers": None}}
METHODS = {"create": "POST", "update": "PUT", "patch": "PATCH", "delete": "DELETE", "deletecollection": "DELETE"}


class Cluster(Client):
    patch_type = "application/merge-patch+json"

    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / "cluster.json").read_text())
        self.folder = folder
        self.name = folder.name
        self.port: int = settings["port"]
        self.server = f"https://127.0.0.1:{self.port}"
        self.token: str = settings["token"]
        self.ca_file = folder / "ca.crt"
        self.ca_pem = self.ca_file.read_text()
        self.kubeconfig = folder / "kubeconfig"
        self.lab_kubeconfig = folder / "lab.kubeconfig"  # For the lab's own servers, whose requests are not logged.
        self._kinds: dict[tuple[str, str], dict[str, Any]] = {}
        super().__init__(f"{self.server}/", settings["lab_token"], folder / "audit.jsonl", str(self.ca_file))

    def config(self, cert: bool = False, server: str | None = None, token: str | None = None) -> dict[str, Any]:
        """A kubeconfig that refers to no file. It logs in by token, or with `cert` by client certificate."""

        def inline(name: str) -> str:
            return b64encode((self.folder / name).read_bytes()).decode()

        cluster = {"server": server or self.server, "certificate-authority-data": inline("ca.crt")}
        user = {"token": token or self.token}
        if cert:
            user = {"client-certificate-data": inline("admin.crt"), "client-key-data": inline("admin.key")}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": self.name, "cluster": cluster}],
            "users": [{"name": self.name, "user": user}],
            "contexts": [{"name": self.name, "context": {"cluster": self.name, "user": self.name}}],
            "current-context": self.name,
        }

    def items(self, path: str, **query: Any) -> list[dict[str, Any]]:
        if (listing := self.get(path, **query)) is None:
            raise LabError(f"{self.name} does not serve {path}; check the path and its resource definition")
        return list(listing["items"])

    def path(self, manifest: dict[str, Any]) -> str:
        """Where the API server keeps this object."""
        version, metadata = manifest["apiVersion"], manifest["metadata"]
        if (kind := self._kind(version, manifest["kind"])) is None:
            raise LabError(f"{self.name} does not serve {manifest['kind']} in {version}")
        scope = f"/namespaces/{metadata.get('namespace', 'default')}" if kind["namespaced"] else ""
        return f"{_root(version)}{scope}/{kind['name']}/{metadata['name']}"

    def apply(self, manifest: dict[str, Any]) -> Any:
        """Create or update by server-side apply."""
        headers = {"Content-Type": "application/apply-patch+yaml"}
        return self.send("PATCH", self.path(manifest), manifest, headers, fieldManager="lab", force="true")

    def kubectl(self, *args: str | Path, stdin: str | None = None) -> str:
        """Run kubectl as the admin and return its output. A failure raises LabError."""
        env = server_environment(KUBECONFIG=str(self.kubeconfig), HOME=str(self.folder))
        return run(programs.program("kubectl"), *args, env=env, input=stdin, timeout=300)

    def account(self, name: str, rules: list[dict[str, Any]]) -> dict[str, Any]:
        """A kubeconfig for a ServiceAccount that has these cluster rules and no others."""
        role = {"name": f"lab-account-{name}"}
        subject = {"name": name, "namespace": ACCOUNTS}
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": subject}
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": ACCOUNTS}})
        self.apply(account)
        self.apply({"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": role, "rules": rules})
        self.apply(
            {
                "apiVersion": f"{RBAC}/v1",
                "kind": "ClusterRoleBinding",
                "metadata": role,
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", **role},
                "subjects": [{"kind": "ServiceAccount", **subject}],
            }
        )
        token = self.post(f"{self.path(account)}/token", {"spec": {"expirationSeconds": 86400}})["status"]["token"]
        wait_for(partial(self._grants, token, rules), f"the rules of {name} to take effect")
        return self.config(token=token)

    def install_crds(self, paths: Iterable[str | Path] | str | Path) -> None:
        """Install or replace the definitions in these files or folders, and wait until they are served."""
        definitions = list(_definitions([paths] if isinstance(paths, str | Path) else paths))
        if not definitions:
            raise LabError(f"no CustomResourceDefinition found in {paths}")
        for definition in definitions:
            definition["spec"].pop("conversion", None)  # The lab runs no webhooks.
            wait_for(partial(self._replace, definition), f"a turn to write {definition['metadata']['name']}")
        for definition in definitions:
            wait_for(partial(self._serves, definition["spec"]), f"{definition['metadata']['name']} to be established")

    def remove_namespace(self, name: str) -> None:
        """Start deleting a namespace, without the finalizers that no controller here would ever remove."""
        if self.delete(f"/api/v1/namespaces/{name}") is None:
            return
        for collection in self._custom_collections(name):
            for item in (self.get(collection) or {}).get("items", []):
                if item["metadata"].get("finalizers"):
                    self._tolerate(404, "PATCH", f"{collection}/{item['metadata']['name']}", NO_FINALIZERS)

    def _custom_collections(self, namespace: str) -> Iterator[str]:
        for group in self.send("GET", "/apis", headers=ALL_GROUPS)["items"]:
            name = group["metadata"]["name"]
            if "." in name and not name.endswith(".k8s.io"):
                newest = {  # The kinds of one group need not share a version.
                    kind["resource"]: version["version"]
                    for version in reversed(group["versions"])
                    for kind in version.get("resources", [])
                    if kind["scope"] == "Namespaced"
                }
                yield from (f"/apis/{name}/{version}/namespaces/{namespace}/{kind}" for kind, version in newest.items())

    def _tolerate(self, status: int, method: str, path: str, body: dict[str, Any]) -> Any:
        try:
            return self.patch(path, body) if method == "PATCH" else self.send(method, path, body)
        except ApiError as error:
            if error.status != status:
                raise
            return None

    def _replace(self, definition: dict[str, Any]) -> Any:
        path = f"{CRDS}/{definition['metadata']['name']}"
        if (live := self.get(path)) is None:
            return self._tolerate(409, "POST", CRDS, definition)
        metadata = definition["metadata"] | {"resourceVersion": live["metadata"]["resourceVersion"]}
        return self._tolerate(409, "PUT", path, definition | {"metadata": metadata})

    def _serves(self, spec: dict[str, Any]) -> bool:
        served = (f"{spec['group']}/{version['name']}" for version in spec["versions"] if version["served"])
        return all(self._kind(version, spec["names"]["kind"]) for version in served)

    def _kind(self, version: str, kind: str) -> dict[str, Any] | None:
        if (version, kind) not in self._kinds:
            resources = (self.get(_root(version)) or {}).get("resources", [])
            self._kinds |= {(version, found["kind"]): found for found in resources if "/" not in found["name"]}
        return self._kinds.get((version, kind))

    def _grants(self, token: str, rules: list[dict[str, Any]]) -> bool:
        path, headers = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", {"Authorization": f"Bearer {token}"}
        granted = self.send("POST", path, {"spec": {"namespace": ACCOUNTS}}, headers)["status"]["resourceRules"]
        return all({key: rule[key] for key in rule if rule[key]} in granted for rule in rules if "resources" in rule)

    def _parse(self, events: Iterator[dict[str, Any]]) -> Iterator[tuple[Logged, str]]:
        seen = set()  # A watch is logged when it starts and again when it ends.
        for event in events:
            if event["auditID"] not in seen:
                seen.add(event["auditID"])
                target, verb = event.get("objectRef", {}), event["verb"]
                entry = Logged(
                    method=METHODS.get(verb, verb.upper() if verb in ("post", "put") else "GET"),
                    uri=unquote(event["requestURI"]),
                    status=event.get("responseStatus", {}).get("code", 0),
                    agent=event.get("userAgent", ""),
                    verb=verb,
                    user=event["user"].get("username", ""),
                    **{key: target.get(key, "") for key in ("resource", "subresource", "namespace", "name")},
                )
                yield entry, f"{entry.uri} {entry.name}"


def _root(version: str) -> str:
    return f"/apis/{version}" if "/" in version else f"/api/{version}"


def _definitions(paths: Iterable[str | Path]) -> Iterator[dict[str, Any]]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    for path in map(Path, paths):
        for file in sorted(path.glob("*.y*ml")) if path.is_dir() else [path]:
            documents = yaml.load_all(file.read_text(), loader)
            yield from (found for found in documents if found and found.get("kind") == "CustomResourceDefinition")
