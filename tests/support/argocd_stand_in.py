"""A stand-in for Argo CD's API server, which no package offers. It shares no code with Berth.

Like the original it keeps its clusters in Secrets. tests/peers runs the same tests on the original.
"""

import json
import ssl
import threading
from base64 import b64decode, b64encode, urlsafe_b64decode
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from tests.lab.client import ApiError
from tests.support import eventually

TYPE = "argocd.argoproj.io/secret-type"
TOKEN = "stand-in-token-0123456789"
FIELDS = ("name", "namespaces", "config", "shard", "clusterResources", "labels", "annotations", "project")


def cluster_of(secret):
    data = {key: b64decode(value).decode() for key, value in secret["data"].items()}
    metadata = secret["metadata"]
    return {
        "name": data["name"],
        "server": data["server"].rstrip("/"),
        "config": json.loads(data.get("config", "{}")),
        "namespaces": [name for name in data.get("namespaces", "").split(",") if name],
        "clusterResources": data.get("clusterResources") == "true",
        "project": data.get("project", ""),
        "shard": data.get("shard"),
        "labels": {key: value for key, value in metadata["labels"].items() if key != TYPE},
        "annotations": {key: value for key, value in metadata.get("annotations", {}).items() if key != "managed-by"},
    }


def secret_of(cluster, name=None):
    digest = 2166136261
    for byte in cluster["server"].encode():
        digest = ((digest ^ byte) * 16777619) & 0xFFFFFFFF
    data = {
        key: str(cluster[key]) for key in ("name", "server", "project", "shard") if cluster.get(key) not in (None, "")
    }
    data |= {"config": json.dumps(cluster["config"]), "namespaces": ",".join(cluster.get("namespaces") or ())}
    data |= {"clusterResources": "true" if cluster.get("clusterResources") else ""}
    return {
        "metadata": {
            "name": name or f"cluster-{urlsplit(cluster['server']).hostname}-{digest}",
            "labels": cluster.get("labels", {}) | {TYPE: "cluster"},
            "annotations": cluster.get("annotations", {}) | {"managed-by": "argocd.argoproj.io"},
        },
        "data": {key: b64encode(value.encode()).decode() for key, value in data.items() if value},
    }


def call(cluster, path, method="GET", body=None, content_type="application/json"):
    """The status and the body of a request made with nothing but what Argo CD has stored."""
    config, url = cluster["config"], urlsplit(cluster["server"])
    connection = HTTPConnection(url.netloc, timeout=60)
    if url.scheme == "https":
        context = ssl.create_default_context(cadata=b64decode(config["tlsClientConfig"]["caData"]).decode())
        connection = HTTPSConnection(url.netloc, timeout=60, context=context)
    headers = {"Authorization": f"Bearer {config.get('bearerToken')}", "Content-Type": content_type}
    with closing(connection):
        connection.request(method, path, body and json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def claims_of(token):
    return json.loads(urlsafe_b64decode(token.split(".")[1] + "=="))


class Refusal(Exception):
    pass


def _shown(cluster):
    config = cluster["config"]
    tls = {key: value for key, value in config.get("tlsClientConfig", {}).items() if key in ("insecure", "serverName")}
    kept = {key: config[key] for key in ("proxyUrl", "disableCompression") if key in config}
    return {key: value for key, value in cluster.items() if value} | {"config": kept | {"tlsClientConfig": tls}}


class Api:
    def __init__(self, management, namespace):
        self.management, self.namespace = management, namespace
        self.secrets = f"/api/v1/namespaces/{namespace}/secrets"

    def answer(self, method, path, query, body):
        if path == "/api/v1/applications":
            return {"items": self._applications(query) or None}
        stored = {
            cluster_of(s)["server"]: s for s in self.management.items(self.secrets, labelSelector=f"{TYPE}=cluster")
        }
        if path == "/api/v1/clusters" and method == "GET":
            wanted = query.get("server", stored)
            return {"items": [_shown(cluster_of(stored[server])) for server in wanted if server in stored] or None}
        if path == "/api/v1/clusters":
            return self._create(body)
        server, _, action = path.removeprefix("/api/v1/clusters/").partition("/")
        if (secret := stored.get(unquote(server))) is None:
            raise Refusal(403, "permission denied")
        if method == "DELETE":
            self.management.delete(f"{self.secrets}/{secret['metadata']['name']}")
            return {}
        if action == "rotate-auth":
            return self._rotate(secret)
        fields = [field for field in query.get("updatedFields", FIELDS) if field in FIELDS]
        return self._update(secret, cluster_of(secret) | {field: body[field] for field in fields})

    def _applications(self, query):
        found = self.management.items(f"/apis/argoproj.io/v1alpha1/namespaces/{self.namespace}/applications")
        if "fields" in query:  # The original cannot select owner references.
            for each in found:
                each["metadata"].pop("ownerReferences", None)
        return [each for each in found if "name" not in query or [each["metadata"]["name"]] == query["name"]]

    def _probe(self, cluster):
        try:
            status, _ = call(cluster, "/version")
        except OSError as error:
            raise Refusal(500, f"error getting server version: {error}") from None
        if status != 200:
            raise Refusal(401, "the server has asked for the client to provide credentials")

    def _create(self, cluster):
        self._probe(cluster)
        try:
            return _shown(cluster_of(self.management.post(self.secrets, secret_of(cluster))))
        except ApiError:
            raise Refusal(400, "existing cluster spec is different; use upsert flag to force update") from None

    def _update(self, secret, cluster):
        self._probe(cluster)
        name, body = secret["metadata"]["name"], secret_of(cluster, secret["metadata"]["name"])
        body["metadata"]["resourceVersion"] = secret["metadata"]["resourceVersion"]
        return _shown(cluster_of(self.management.put(f"{self.secrets}/{name}", body)))

    def _rotate(self, secret):
        cluster = cluster_of(secret)
        claims = {key.rpartition("/")[2]: value for key, value in claims_of(cluster["config"]["bearerToken"]).items()}
        base, old = f"/api/v1/namespaces/{claims['namespace']}", claims["secret.name"]
        annotations = call(cluster, f"{base}/secrets/{old}")[1]["metadata"]["annotations"]
        metadata = {"generateName": f"{old.rpartition('-')[0]}-", "annotations": annotations}
        body = {"metadata": metadata, "type": "kubernetes.io/service-account-token"}
        new = call(cluster, f"{base}/secrets", "POST", body)[1]["metadata"]["name"]
        data = eventually(lambda: call(cluster, f"{base}/secrets/{new}")[1].get("data"), interval=0.02)
        cluster["config"]["bearerToken"] = b64decode(data["token"]).decode()
        self._update(secret, cluster)
        path = f"{base}/serviceaccounts/{claims['service-account.name']}"
        account = call(cluster, path)[1]
        account["secrets"] = [*(each for each in account.get("secrets", ()) if each["name"] != old), {"name": new}]
        call(cluster, path, "PUT", account)
        call(cluster, f"{base}/secrets/{old}", "DELETE")
        return {}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            if self.command != "GET" and self.headers.get("Content-Type") != "application/json":
                raise Refusal(415, "Invalid content type")
            if self.headers.get("Authorization") != f"Bearer {TOKEN}":
                raise Refusal(401, "invalid session")
            status, answer = (
                200,
                self.server.api.answer(self.command, url.path, parse_qs(url.query), json.loads(body or "{}")),
            )
        except Refusal as refusal:
            status, answer = refusal.args[0], {"message": refusal.args[1]}
        except ApiError as error:
            status, answer = error.status, {"message": str(error)}
        content = json.dumps(answer).encode()
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = serve


@contextmanager
def stand_in(management, namespace):
    """Gives the URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.api = Api(management, namespace)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
