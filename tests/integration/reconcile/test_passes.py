"""One run to a fixed point: what is chosen, what is skipped, and what the result says."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Change, Outcome
from ansible_collections.berth.infra.plugins.module_utils._ingress import controllers
from ansible_collections.berth.infra.plugins.module_utils._ingress.kinds import TLS_ROUTE
from ansible_collections.berth.infra.plugins.module_utils._reconcile import controllers as registry
from ansible_collections.berth.infra.plugins.module_utils._reconcile import watch
from tests.support.ingress import control_plane, define, path
from tests.support.playbook import run_playbook
from tests.support.proxy import Proxy
from tests.support.reconcile import altered, by_name, hold_lease, reconcile

KIND = "TenantControlPlane"


def test_only_what_is_selected_is_served(account, scope, management, namespace):
    control_plane(management, namespace, "gold", labels={"tier": "gold"})
    control_plane(management, namespace, "plain")
    assert KIND not in reconcile(account, namespaces=[namespace])["kinds"]
    assert reconcile(account, kinds=[KIND], namespaces=["kube-public"])["resources"] == []
    assert management.writes(namespace=namespace) == []
    assert by_name(reconcile(account, **scope, label_selector="tier=gold")).keys() == {"gold"}
    assert management.get(path(namespace, "plain")) is None


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ({"kinds": "TenantControlPlain"}, "Did you mean TenantControlPlane?"),
        ({"namespaces": "My_Space"}, "namespaces 'My_Space' is not valid"),
        ({"label_selector": "tier in gold"}, "label_selector is not valid"),
        ({"duration": "-1"}, "duration cannot be negative"),
        ({"metrics_file": "no/such/folder/berth.prom"}, "metrics_file"),
        ({"metrics_gateway": "gateway"}, "metrics_gateway must be a URL"),
    ],
)
def test_bad_input_is_named_before_any_write(account, scope, management, namespace, args, said):
    control_plane(management, namespace)
    result = reconcile(account, **scope | args)
    assert result["reason"] == "InvalidInput" and said in result["msg"]
    assert management.writes(namespace=namespace) == []


def test_kinds_that_are_not_installed_are_skipped_and_named(lab):
    result = reconcile(lab.tenants["b"].config(), kinds=f"default, {KIND}")
    assert not result.get("failed") and result["kinds"] == {}
    expected = [controller.versions[0].name for controller in registry.chosen(["default", KIND])]
    assert [(entry["kind"], entry["reason"]) for entry in result["skipped_kinds"]] == [
        (k, "NotInstalled") for k in expected
    ]
    assert result["warnings"] == [f"{KIND} was not served. The cluster has no tenantcontrolplanes.kamaji.clastix.io."]


def test_a_running_original_keeps_its_kind(account, scope, management, namespace, monkeypatch):
    altered(monkeypatch, KIND, leader_leases=(namespace,))
    control_plane(management, namespace)
    lease = hold_lease(management, namespace, namespace)
    (skipped,) = reconcile(account, **scope)["skipped_kinds"]
    assert skipped["reason"] == "OriginalRunning" and "Kamaji" in skipped["msg"] and "leader-0" in skipped["msg"]
    assert management.writes(namespace=namespace) == []
    management.patch(lease, {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})
    assert reconcile(account, **scope)["changed"]


@pytest.mark.parametrize("duration", [0, 1])
def test_a_doubted_lease_stops_nothing_and_gives_one_warning(
    account, scope, management, namespace, monkeypatch, duration
):
    monkeypatch.setattr(watch, "SELECT_EVERY", 0.1)
    altered(monkeypatch, KIND, leader_leases=(namespace, f"{namespace}-too"))
    control_plane(management, namespace)
    for name in (namespace, f"{namespace}-too"):
        hold_lease(management, namespace, name, seconds=2**31 - 1)
    result = reconcile(account, **scope, duration=duration)
    assert result["changed"] and result["skipped_kinds"] == []
    assert [warning for warning in result["warnings"] if "Lease" in warning] == [
        f"Lease {namespace}/{namespace} is not taken for Kamaji, as its renewal lies in the future, "
        "or it lasts longer than any leader's. Find out who wrote it."
    ]


@pytest.mark.parametrize("duration", [0, 1])
def test_a_kind_that_cannot_be_read_is_a_failure(management, scope, duration):
    result = reconcile(management.account("reconcile-nothing", []), **scope, duration=duration)
    assert result["failed"] and [entry["reason"] for entry in result["skipped_kinds"]] == ["Forbidden"]


@pytest.mark.parametrize("duration", [0, 1])
def test_a_bug_fails_one_resource_and_hides_no_write(account, scope, management, namespace, monkeypatch, duration):
    def brittle(context, kind, planes):
        outcomes = controllers.serve(context, kind, planes)
        if any(plane["metadata"]["name"] == "t3" for plane in planes):
            raise KeyError("spec")
        return outcomes

    altered(monkeypatch, KIND, serve=brittle)
    for n in range(7):
        control_plane(management, namespace, f"t{n}")
    result = reconcile(account, **scope, duration=duration)
    assert (result["resources"][0]["name"], result["resources"][0]["reason"]) == ("t3", "InternalError")
    assert result["failed"] and result["msg"].count("bug in Berth") == 1 and "in brittle" in result["exception"]
    assert result["kinds"][KIND]["ready"] == 6
    for name, entry in by_name(result).items():
        assert f"create Ingress {namespace}/{name}" in entry["writes"]
    assert len(by_name(result)) == 7


def test_passes_are_bounded_and_an_unreachable_server_is_tried_once(account, scope, management, namespace, monkeypatch):
    served = []

    def restless(context, kind, planes):
        names = [plane["metadata"]["name"] for plane in planes]
        served.extend(names)
        outcomes = {"down": Outcome("waiting", "Unreachable"), "flapping": Outcome.ready()}
        return [outcomes[name].after([Change(name, {}, {})]) for name in names]

    altered(monkeypatch, KIND, serve=restless)
    for name in ("down", "flapping"):
        control_plane(management, namespace, name)
    result = reconcile(account, **scope)
    assert (served.count("down"), served.count("flapping")) == (1, 10)
    assert any("flapping was changed again on every pass" in warning for warning in result["warnings"])


def test_overlapping_jobs_make_each_ingress_once_and_a_rerun_only_lists(account, scope, management, namespace):
    for n in range(20):
        control_plane(management, namespace, f"t{n}")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: reconcile(account, **scope), range(3)))
    assert [result["kinds"][KIND]["ready"] for result in results] == [20, 20, 20]
    assert len([write for write in management.writes(namespace=namespace) if write.status < 300]) == 40
    define(management, TLS_ROUTE)
    with Proxy(management) as proxy:
        result = reconcile(proxy.kubeconfig, **scope)
    assert [request.method for request in proxy.requests] == ["GET"] * 5
    assert result["resources"] == [] and len(json.dumps(result)) < 300


def test_the_playbook_takes_survey_answers(lab, account, management, namespace, tmp_path):
    control_plane(management, namespace)
    (tmp_path / "kubeconfig").write_text(json.dumps(account))
    answers = {"kinds": "tenantcontrolplanes\n", "namespaces": f"{namespace}, kube-public", "duration": "1"}
    answers |= {"label_selector": "", "metrics_gateway": "", "concurrency": "", "metrics_file": tmp_path / "berth.prom"}
    variables = {f"reconcile_{name}": answer for name, answer in answers.items()}
    run = run_playbook(lab, "berth.infra.reconcile", extra_vars=variables, env={"KUBECONFIG": tmp_path / "kubeconfig"})
    assert run.rc == 0 and f"{KIND}: 1 ready, 1 changed." in run.output, run.output
    assert management.get(path(namespace)) and (tmp_path / "berth.prom").exists()


def test_it_also_watches_as_a_shipped_module(lab, account, scope, management, namespace):
    control_plane(management, namespace)
    task = {"berth.infra.reconcile": {"kubeconfig": account, "duration": 1, **scope}, "async": 500, "poll": 1}
    run = run_playbook(lab, [task | {"vars": {"ansible_async_dir": "{{ playbook_dir }}/async"}}])
    assert run.rc == 0 and run.recap["localhost"]["changed"] == 1, run.output
    assert management.get(path(namespace))
