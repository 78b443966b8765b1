"""A watching run: prompt, quiet, and hard to knock over. No retry is due in these tests, so only events cause work."""

import threading
import time
from collections import Counter

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Outcome
from ansible_collections.berth.infra.plugins.module_utils._ingress import controllers
from ansible_collections.berth.infra.plugins.module_utils._ingress.kinds import TENANT_CONTROL_PLANE
from ansible_collections.berth.infra.plugins.module_utils._reconcile import informer, watch, workqueue
from tests.support import eventually
from tests.support.ingress import control_plane, define, give_service, path, plane_path, set_load_balancer
from tests.support.proxy import Proxy
from tests.support.reconcile import altered, by_name, hold_lease, reconcile, watching

KIND = "TenantControlPlane"


@pytest.fixture(autouse=True)
def served(monkeypatch):
    counts = Counter()

    def counting(context, kind, planes):
        counts.update(plane["metadata"]["name"] for plane in planes)
        return controllers.serve(context, kind, planes)

    altered(monkeypatch, KIND, serve=counting, retry_after=3600)
    return counts


@pytest.fixture
def add(management, namespace):
    """Add a control plane and wait for its Ingress."""

    def add_one(name):
        control_plane(management, namespace, name)
        return eventually(lambda: management.get(path(namespace, name)), interval=0.05)

    return add_one


@pytest.fixture
def arrive_beside(account, scope, management, namespace, add, monkeypatch):
    """The result of a watch in which the pass over `name` hangs until acme is served, and then goes on as `finish`."""

    def run(name, finish, **changes):
        hanging, release = threading.Event(), threading.Event()

        def slow(context, kind, planes):
            if planes[0]["metadata"]["name"] != name:
                return controllers.serve(context, kind, planes)
            hanging.set()
            release.wait(300)
            return finish(context, kind, planes)

        altered(monkeypatch, KIND, serve=slow, **changes)
        control_plane(management, namespace, name)
        with watching(account, **scope) as result:
            try:
                assert hanging.wait(120)
                add("acme")
            finally:
                release.set()
        return result

    return run


def is_own_list(request):
    return not request.is_watch and request.path.endswith(TENANT_CONTROL_PLANE.plural)


def is_own_watch(request):
    return request.is_watch and request.path.endswith(TENANT_CONTROL_PLANE.plural)


def test_it_follows_resources_and_what_they_own(account, scope, management, namespace, add):
    def copied():
        return management.get(plane_path(namespace))["status"]["kubernetesResources"].get("ingress", {})

    with watching(account, **scope) as result:
        first = add("acme")
        set_load_balancer(management, namespace, [{"ip": "192.0.2.1"}])
        eventually(lambda: copied().get("loadBalancer") == {"ingress": [{"ip": "192.0.2.1"}]})
        management.delete(path(namespace))
        assert eventually(lambda: management.get(path(namespace)))["metadata"]["uid"] != first["metadata"]["uid"]
    assert result["changed"] and result["kinds"][KIND]["ready"] == 1


def test_it_falls_silent_once_all_is_served(account, scope, management, namespace, add, served):
    with watching(account, **scope):
        add("acme")
        eventually(lambda: len(management.writes(namespace=namespace)) == 2)
        time.sleep(2.5)
    assert len(management.writes(namespace=namespace)) == 2 and served["acme"] <= 6


def test_a_resource_that_hangs_holds_up_no_other(arrive_beside):
    result = arrive_beside("down", lambda *_: [Outcome("waiting", "Unreachable")])
    assert [(entry["name"], entry["status"]) for entry in result["resources"]] == [
        ("down", "waiting"),
        ("acme", "ready"),
    ]


def test_an_arrival_is_served_while_the_first_pass_is_under_way(arrive_beside, monkeypatch):
    monkeypatch.setattr(workqueue, "_COMPETING", (1, 0))  # No second pass starts in one lane.
    result = arrive_beside("old", controllers.serve, independent=False)
    assert result["kinds"][KIND]["ready"] == 2


def test_a_failure_is_retried_and_forgotten_with_its_resource(
    account, scope, management, namespace, served, monkeypatch
):
    altered(monkeypatch, KIND, retry_after=0.2)
    control_plane(management, namespace, "bad", section={})
    with watching(account, **scope) as result:
        eventually(lambda: served["bad"] >= 4)
        management.delete(plane_path(namespace, "bad"))
        control_plane(management, namespace)  # Events come in order, so its Ingress shows that the deletion was seen.
        eventually(lambda: management.get(path(namespace)))
    assert not result.get("failed") and result["kinds"][KIND]["absent"] == 1


@pytest.mark.parametrize(("fault", "lists"), [(410, 2), ("lose", 1), ("cut", 1), (503, 1)])
def test_it_resumes_after_a_broken_watch(scope, management, add, monkeypatch, fault, lists):
    monkeypatch.setattr(informer, "_WATCH_SECONDS", 1)
    with Proxy(management) as proxy, watching(proxy.kubeconfig, **scope) as result:
        add("before")
        proxy.fail(1, fault, is_own_watch)
        eventually(lambda: not proxy.pending, interval=0.05)
        add("after")
    assert not result.get("failed") and by_name(result).keys() == {"before", "after"}
    assert len([request for request in proxy.requests if is_own_list(request)]) == lists


def test_it_lists_again_when_the_server_has_forgotten_its_version(scope, management, add, monkeypatch):
    """The real server says 410 inside a watch that it has answered with 200."""
    monkeypatch.setattr(informer, "_WATCH_SECONDS", 1)
    real, aged = informer.Informer._list, []

    def aged_once(self):
        events = real(self)
        if self.kind == TENANT_CONTROL_PLANE and not aged:
            aged.append(self)
            self._version = "1"
        return events

    monkeypatch.setattr(informer.Informer, "_list", aged_once)
    with Proxy(management) as proxy, watching(proxy.kubeconfig, **scope) as result:
        eventually(lambda: len([request for request in proxy.requests if is_own_watch(request)]) > 1)
        add("acme")
    watches = [request for request in proxy.requests if is_own_watch(request)]
    assert (watches[0].query["resourceVersion"], watches[0].status) == (["1"], 200) and not result.get("failed")
    assert len([request for request in proxy.requests if is_own_list(request)]) == 2


def test_it_catches_up_after_an_outage(scope, management, namespace, add, monkeypatch):
    monkeypatch.setattr(informer, "_WATCH_SECONDS", 1)
    with Proxy(management) as proxy, watching(proxy.kubeconfig, **scope) as result:
        add("before")
        eventually(lambda: len(proxy.writes) == 2 and proxy.writes[1].status)
        proxy.before = lambda request: "cut" if request.path.endswith(TENANT_CONTROL_PLANE.plural) else None
        eventually(lambda: len([request for request in proxy.requests if request.fault]) > 8)
        control_plane(management, namespace, "during")
        proxy.before = None
        eventually(lambda: management.get(path(namespace, "during")))
    assert not result.get("failed") and result["skipped_kinds"] == []


def test_it_steps_aside_while_the_original_runs(scope, management, namespace, add, monkeypatch):
    def selections():
        return len([request for request in proxy.requests if request.path.endswith("/leases")])

    def two_more_selections():
        seen = selections()
        eventually(lambda: selections() > seen + 2)

    monkeypatch.setattr(watch, "SELECT_EVERY", 0.2)
    altered(monkeypatch, KIND, leader_leases=(namespace,))
    with Proxy(management) as proxy, watching(proxy.kubeconfig, **scope):
        add("before")
        lease = hold_lease(management, namespace, namespace)
        two_more_selections()
        control_plane(management, namespace)
        two_more_selections()
        assert management.get(path(namespace)) is None
        management.delete(lease)
        eventually(lambda: management.get(path(namespace)))


def test_a_kind_that_is_installed_later_is_picked_up(account, management, namespace, monkeypatch, unique):
    late = TENANT_CONTROL_PLANE._replace(group=f"{unique}.example.test")
    seen = threading.Event()
    monkeypatch.setattr(watch, "SELECT_EVERY", 0.2)
    altered(monkeypatch, KIND, versions=(late,), serve=lambda *_: seen.set() or [Outcome.ready()])
    with watching(management.config(), kinds=[KIND], namespaces=[namespace]) as result:
        eventually(lambda: management.requests(late.group))
        define(management, late)
        management.post(late.path(namespace), {"apiVersion": late.api_version, "kind": KIND, "metadata": {"name": "a"}})
        assert seen.wait(120)
    management.delete(f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{late.plural}.{late.group}")
    assert result["skipped_kinds"] == [] and result["kinds"][KIND]["ready"] == 1


def test_many_namespaces_share_a_watch_and_others_stay_untouched(account, management, namespace):
    control_plane(management, namespace, service=False)
    others = [f"{namespace}-{n}" for n in range(5)]
    with Proxy(management) as proxy:
        assert reconcile(proxy.kubeconfig, kinds=[KIND], namespaces=others, duration=2)["resources"] == []
    assert {request.path for request in proxy.requests if is_own_watch(request)} <= {TENANT_CONTROL_PLANE.path()}
    with watching(account, kinds=[KIND], namespaces=[*others, namespace]):
        give_service(management, namespace)
        eventually(lambda: management.get(path(namespace)))


def test_check_mode_does_not_watch(account, scope, management, namespace):
    control_plane(management, namespace)
    assert reconcile(account, **scope, duration=3600, check=True)["changed"]
    assert {request.verb for request in management.requests(namespace=namespace)} == {"list", "get"}


def test_a_watch_goes_on_after_a_bug_beside_its_passes_and_reports_it(account, scope, add, monkeypatch):
    struck = threading.Event()

    def broken(*_):
        struck.set()
        raise ZeroDivisionError

    monkeypatch.setattr(watch, "SELECT_EVERY", 0.1)
    monkeypatch.setattr(watch, "select_kinds", broken)
    with watching(account, **scope) as result:
        assert struck.wait(120)
        add("acme")
    assert result["failed"] and "bug in Berth: ZeroDivisionError" in result["msg"]
    assert by_name(result)["acme"]["changed"] and "in broken" in result["exception"]
