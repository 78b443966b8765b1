"""Berth logs in as the user that kubectl does. The `kubernetes` package's loader does not, in each of these cases."""

import os

import pytest
import yaml

from ansible_collections.berth.infra.plugins.module_utils._core.kube.connection import KUBE_OPTIONS
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import COMMON_OPTIONS, Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from tests.lab.common import run

API = "authentication.k8s.io/v1"


def documents(case, cluster):
    def with_user(**user):
        config = cluster.config()
        config["users"][0]["user"] = user
        return config

    other = {
        "current-context": "other",
        "contexts": [
            {"name": "other", "context": {"cluster": cluster.config()["clusters"][0]["name"], "user": "other"}}
        ],
        "users": [{"name": "other", "user": {"token": "not-a-token"}}],
    }
    return {
        "impersonation": [with_user(token=cluster.token, **{"as": "someone"})],
        "token file with a line break": [with_user(tokenFile="token")],
        "token file beside a token": [with_user(tokenFile="token", token="stale")],
        "two current contexts": [cluster.config(), other],
        "empty file": [None, cluster.config()],
    }[case]


@pytest.mark.parametrize(
    "case",
    [
        "impersonation",
        "token file with a line break",
        "token file beside a token",
        "two current contexts",
        "empty file",
    ],
)
def test_the_user_is_kubectls(lab, management, tmp_path, case):
    (tmp_path / "token").write_text(f"{management.token}\n")
    files = []
    for number, document in enumerate(documents(case, management)):
        files.append(tmp_path / f"config-{number}")
        files[-1].write_text(yaml.safe_dump(document) if document else "")
    paths = os.pathsep.join(map(str, files))

    whoami = ["auth", "whoami", "--output=jsonpath={.status.userInfo.username}", f"--cache-dir={tmp_path}/cache"]
    expected = run(lab.bin("kubectl"), *whoami, env={"KUBECONFIG": paths})
    transport = Context(validate(COMMON_OPTIONS | KUBE_OPTIONS, {"kubeconfig": paths}), Mode()).kube.transport
    review = transport.request("POST", f"/apis/{API}/selfsubjectreviews", {"apiVersion": API}, is_read=True)

    assert review["status"]["userInfo"]["username"] == expected.strip()
