"""Only the API server's own word means absent, empty or done."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine import driver, job
from ansible_collections.berth.infra.plugins.module_utils._core.errors import RequestFailed
from ansible_collections.berth.infra.plugins.module_utils._core.http import replies
from ansible_collections.berth.infra.plugins.module_utils._core.kube import client as kube
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET, Kind
from ansible_collections.berth.infra.plugins.module_utils._ingress.kinds import INGRESS, TENANT_CONTROL_PLANE
from tests.support.argocd import context_for
from tests.support.impostor import impostor, kubeconfig_for, reply
from tests.support.ingress import control_plane, define
from tests.support.proxy import Proxy
from tests.support.reconcile import reconcile

NOT_FOUND = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "NotFound", "code": 404}
ANSWERS = {
    "plain 404": reply(b"404 page not found\n", 404),
    "404 in English": reply({"message": 'ingresses "api" not found'}, 404),
    "bare Status": reply(NOT_FOUND, 404),
    "Status of another object": reply(NOT_FOUND | {"details": {"name": "the-cluster"}}, 404),
    "sign-on page": reply(b"<html>Log in</html>"),
    "empty body": reply(b""),
    "empty object": reply({}),
    "null": reply(None),
    "no metadata": reply({"kind": "IngressList", "items": []}),
    "no items": reply({"kind": "IngressList", "metadata": {}}),
}
MANY = [{"name": name} for name in ("api", "b", "c", "d", "e")]


def test_no_answer_of_a_gateway_counts_as_the_servers(run, management, namespace, monkeypatch):
    monkeypatch.setattr(job.Job, "budget", job.Budget(lost_replies=1))
    monkeypatch.setattr(driver, "back_off", lambda attempt: 0)
    run()
    cases = [
        ("GET", {"state": "absent"}),
        ("GET", {"state": "absent", "ingresses": MANY}),
        ("DELETE", {"state": "absent"}),
        ("PATCH", {"hostname": "b.example.test"}),
        ("POST", {"name": "new"}),
    ]
    script, reasons = {}, {}
    with impostor(management, lambda method, path: script.get(method) if "/ingresses" in path else None) as url:
        for label, answer in ANSWERS.items():
            for number, (method, args) in enumerate(cases):
                script = {method: answer}
                result = run(kubeconfig=kubeconfig_for(management, url), **args)
                reasons[label, number] = (result["ingresses"][0]["reason"], result["changed"])
    assert reasons == dict.fromkeys(reasons, ("WrongServer", False))
    assert len(management.items(INGRESS.path(namespace))) == 1


@pytest.mark.parametrize("label", ANSWERS)
def test_a_gateway_that_takes_over_after_one_answer_hides_no_kind(management, label):
    script = []
    with impostor(management, lambda *_: script) as url:
        client = context_for(kubeconfig=kubeconfig_for(management, url)).kube
        assert client.serves(SECRET)
        script += ANSWERS[label]
        questions = [
            lambda: list(client.list(SECRET)),
            lambda: list(client.list(INGRESS)),
            lambda: client.serves(INGRESS),
            lambda: client.kind_named("apps/v1", "Deployment"),
        ]
        for ask in questions:
            with pytest.raises(RequestFailed, match="any gateway"):
                ask()


def test_a_404_on_a_later_page_does_not_end_the_list(run, management, monkeypatch):
    run(ingresses=MANY)
    monkeypatch.setattr(kube, "PAGE", 2)
    with impostor(management, lambda _, path: "continue=" in path and ANSWERS["plain 404"]) as url:
        result = run(kubeconfig=kubeconfig_for(management, url), ingresses=MANY, state="absent")
    assert {item["reason"] for item in result["ingresses"]} == {"WrongServer"}


def test_an_aggregated_api_that_is_down_is_not_a_missing_kind(management):
    with impostor(management, lambda _, path: path.startswith(INGRESS.root) and reply(b"down", 503)) as url:
        client = context_for(kubeconfig=kubeconfig_for(management, url), request_timeout=1).kube
        with pytest.raises(RequestFailed, match="503"):
            client.serves(INGRESS)


@pytest.mark.parametrize("group_version", [("none.example.test", "v1"), ("apps", "v9"), ("apps", "v1"), ("", "v2")])
def test_a_kind_that_is_not_installed_is_absent_and_discovery_is_read_once(management, group_version):
    kind = Kind(*group_version, "things", "Thing")
    with Proxy(management) as proxy:
        client = context_for(kubeconfig=proxy.kubeconfig).kube
        assert [client.get(kind.ref("default", f"n{number}")) for number in range(4)] == [None] * 4
        assert list(client.list(kind)) == []
        assert len([request for request in proxy.requests if "things" not in request.path]) <= 2
        assert not client.serves(kind)


def test_a_page_that_is_too_large_is_read_in_smaller_ones(run, management, monkeypatch):
    run(ingresses=MANY)
    monkeypatch.setattr(replies, "MAX_SIZE", 2**20)
    huge = reply(b" " * 2**21)
    with impostor(management, lambda _, path: "/ingresses?limit=500" in path and huge) as url:
        result = run(kubeconfig=kubeconfig_for(management, url), ingresses=MANY)
    assert {(item["status"], item["changed"]) for item in result["ingresses"]} == {("ready", False)}


def test_one_deeply_nested_resource_does_not_close_the_list_to_others(management, namespace):
    define(management, TENANT_CONTROL_PLANE)
    control_plane(management, namespace, "plain")
    control_plane(management, namespace, "deep")
    path = TENANT_CONTROL_PLANE.ref(namespace, "deep").path
    nested = "[" * 2000 + "]" * 2000
    management.kubectl("patch", "--type=merge", "-n", namespace, "tenantcontrolplane/deep", "-p", f'{{"a": {nested}}}')
    try:
        result = reconcile(management.config(), kinds=[TENANT_CONTROL_PLANE.name], namespaces=[namespace], diff=True)
    finally:
        management.patch(path, {"a": None})
    assert result["kinds"][TENANT_CONTROL_PLANE.name]["ready"] == 2, result["msg"]


def test_an_empty_kubeconfig_in_the_environment_names_no_cluster(run, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", "/dev/null")
    assert run(kubeconfig=None)["reason"] == "NotConfigured"
    assert run(kubeconfig="/dev/null")["reason"] == "InvalidInput"
