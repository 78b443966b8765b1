"""Login plugins that a test writes, and kubectl beside Berth on one kubeconfig."""

import json
import subprocess
import sys

from tests.support.memcached import context_for

V1 = "client.authentication.k8s.io/v1"
REVIEWS = "authentication.k8s.io/v1"


def write_plugin(path, status, *, before="", version=V1):
    """The `exec` entry of a program that runs the code `before`, and then prints the status."""
    answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!{sys.executable} -S\nimport json, os, sys, time\n{before}\nprint({answer!r})\n")
    path.chmod(0o755)
    return {"apiVersion": version, "command": str(path), "interactiveMode": "IfAvailable"}


def berths_user(kubeconfig, **options):
    transport = context_for(kubeconfig, **options).kube.transport
    review = transport.request("POST", f"/apis/{REVIEWS}/selfsubjectreviews", {"apiVersion": REVIEWS}, is_read=True)
    return review["status"]["userInfo"]


def kubectls_user(lab, paths, home, env=None):
    """The user that the server sees, or None if kubectl fails."""
    done = subprocess.run(
        [lab.bin("kubectl"), "auth", "whoami", "--output=json"],
        env={"KUBECONFIG": str(paths), "HOME": str(home), **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    return None if done.returncode else json.loads(done.stdout)["status"]["userInfo"]
