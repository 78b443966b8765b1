"""A mutating admission webhook on loopback, whose policy is a Python function."""

import base64
import json
import ssl
import threading
from contextlib import contextmanager
from copy import deepcopy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import eventually

HOOKS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
_PROBE = {"metadata": {"name": "admission-probe"}}


def _handler(policy):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            given = review["request"]["object"]
            altered = deepcopy(given)
            if given["metadata"].get("name") == _PROBE["metadata"]["name"]:
                altered["data"] = {"admitted": "yes"}
            else:
                policy(altered)
            patch = [{"op": "add", "path": f"/{key}", "value": altered[key]} for key in altered]
            encoded = base64.b64encode(json.dumps(patch).encode()).decode()
            response = {
                "uid": review.pop("request")["uid"],
                "allowed": True,
                "patchType": "JSONPatch",
                "patch": encoded,
            }
            body = json.dumps(review | {"response": response}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    return Handler


@contextmanager
def mutating(cluster, namespace, policy):
    """Have `policy(obj)` edit every object that is created or updated in the namespace, which must exist."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cluster.folder / "server.crt", cluster.folder / "server.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), _handler(policy)) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        everything = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "scope": "Namespaced"}
        hook = {
            "name": "policy.example.test",
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}/",
                "caBundle": base64.b64encode(cluster.ca_file.read_bytes()).decode(),
            },
            "rules": [everything | {"operations": ["CREATE", "UPDATE"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        cluster.post(HOOKS, {"metadata": {"name": namespace}, "webhooks": [hook]})
        try:
            eventually(lambda: "data" in cluster.post(f"/api/v1/namespaces/{namespace}/configmaps?dryRun=All", _PROBE))
            yield
        finally:
            cluster.delete(f"{HOOKS}/{namespace}")
            server.shutdown()


def company_policy(obj):
    """As Kyverno and GKE Autopilot do: a mirror, more memory, a sidecar, and a label and a class of its own."""
    labels = obj["metadata"].setdefault("labels", {})
    labels["team"] = "platform"
    if obj["kind"] == "Ingress":
        obj["spec"]["ingressClassName"] = "company"
    if obj["kind"] == "Certificate":
        obj["spec"] |= {"duration": "720h", "revisionHistoryLimit": 1}
    if obj["kind"] == "Memcached":
        obj["spec"]["containerImage"] = "mirror.example.test/memcached"
    if obj["kind"] == "StatefulSet":
        containers = obj["spec"]["template"]["spec"]["containers"]
        for container in containers:
            container["image"] = container["image"].replace("docker.io/", "mirror.example.test/")
            container["resources"] = {section: {"memory": "2Gi"} for section in ("requests", "limits")}
        if not any(container["name"] == "agent" for container in containers):
            resources = {section: {"memory": "2Gi"} for section in ("requests", "limits")}
            containers.insert(0, {"name": "agent", "image": "mirror.example.test/agent", "resources": resources})
