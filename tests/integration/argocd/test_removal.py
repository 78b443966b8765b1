"""What stops a removal, and the evidence that it needs."""

import itertools

import pytest

from ansible_collections.berth.infra.plugins.module_utils._argocd.api import CLUSTERS
from ansible_collections.berth.infra.plugins.module_utils._core.http import retry
from tests.support.argocd import context_for, only_secrets, put_kubeconfig
from tests.support.argocd_stand_in import Api
from tests.support.proxy import Proxy


def owned_by(context, tenant):
    (found,) = (each for each in CLUSTERS.owned(context) if each.tenant == tenant.name)
    return found


def test_applications_are_obstacles_unless_forced_or_generated(argo, tenant):
    argo.ensure(tenant, part_of=tenant.name)
    argo.add_application("by-hand", name=tenant.name)
    argo.add_application("from-a-set", generated=True, server=tenant.server)
    context, mark = context_for(**argo.connection), tenant.cluster.mark()
    found = owned_by(context, tenant)
    before = argo.secrets()

    refused, forced = CLUSTERS.obstacles(context, [found.removal, found.forced])
    assert (refused.reason, forced.status) == ("InUse", "absent")
    assert "by-hand" in refused.msg and "offboard_force" in refused.msg and "from-a-set" not in refused.msg
    assert argo.secrets() == before and tenant.cluster.requests(tenant.name, since=mark) == []

    argo.management.delete(f"{argo.applications}/by-hand")
    removed = argo.ensure(tenant, state="absent")
    assert "from-a-set" in removed["warnings"][0] and argo.secrets() == []


@only_secrets
@pytest.mark.parametrize("fault", [403, 500])
def test_after_any_failed_read_one_clean_run_finishes_the_job(argo, tenant, namespace, monkeypatch, fault):
    monkeypatch.setattr(retry, "_TRIES", 1)
    secret = put_kubeconfig(argo.management, namespace, "admin", tenant.config)
    with Proxy(argo.management) as proxy:
        argo.ensure(tenant, cluster_kubeconfig=None, kubeconfig_secret=secret, part_of=tenant.name)
        removal = owned_by(context_for(**argo.connection), tenant).removal
        before = tenant.leftovers()
        for nth in itertools.count(1):
            proxy.clear()
            for later in (nth, nth + 1):  # A forbidden Secret is asked for twice.
                proxy.fail(later, fault, lambda request: request.method == "GET")
            (outcome,) = CLUSTERS.serve(context_for(kubeconfig=proxy.kubeconfig), [removal])
            if proxy.pending == 2:
                break
            assert (outcome.status, len(argo.secrets()), tenant.leftovers()) == ("failed", 1, before)
    assert nth > 4 and (outcome.status, outcome.warnings) == ("absent", ())
    assert (argo.secrets(), tenant.leftovers()) == ([], [])


@pytest.mark.parametrize("argo", ["rest"], indirect=True)
@pytest.mark.parametrize(
    "request_line", ["GET /api/v1/clusters", "GET /api/v1/applications", "DELETE /api/v1/clusters"]
)
def test_a_gateways_answer_is_not_argocds(argo, tenant, monkeypatch, request_line):
    argo.ensure(tenant)
    answer = Api.answer

    def gateway(self, method, path, *rest):
        return {} if f"{method} {path}".startswith(request_line) else answer(self, method, path, *rest)

    monkeypatch.setattr(Api, "answer", gateway)
    assert (argo.run(tenant, state="absent")["reason"], len(argo.secrets())) == ("WrongServer", 1)


@only_secrets
def test_an_entry_that_a_finalizer_holds_is_neither_absent_nor_ready(argo, tenant):
    argo.ensure(tenant)
    argo.edit({"metadata": {"finalizers": ["example.test/hold"]}})
    results = [argo.run(tenant, state=state) for state in ("absent", "absent", "present")]
    assert [(each["reason"], each["changed"]) for each in results] == [
        ("Terminating", True),
        *[("Terminating", False)] * 2,
    ]
    argo.edit({"metadata": {"finalizers": None}})
    assert argo.run(tenant, state="absent")["status"] == "absent"


@only_secrets
def test_a_removal_says_when_there_was_no_argocd_to_search(argo, tenant):
    assert "argocd_url" in argo.ensure(tenant, state="absent", argocd_namespace="nowhere")["warnings"][0]
