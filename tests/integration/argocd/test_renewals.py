"""Renewals alone, and previews beside real runs, through both backends."""

from datetime import timedelta

from ansible_collections.berth.infra.plugins.module_utils._argocd.api import CLUSTERS
from ansible_collections.berth.infra.plugins.module_utils._argocd.target import steps
from ansible_collections.berth.infra.plugins.module_utils._core import clock
from tests.support.argocd import Tenant, context_for, put_kubeconfig, token_of


def maintain(argo, item, check=False):
    context = context_for(check, **argo.connection)
    _, spec = CLUSTERS.read(context, item | {"argocd_namespace": argo.args.get("argocd_namespace")})
    [outcome] = CLUSTERS.maintain(context, [spec])
    assert outcome.status == "ready", outcome.msg
    return [change.title for change in outcome.changes]


def test_a_due_token_is_renewed_from_the_stored_kubeconfig_and_no_edit_is_applied(argo, tenant, monkeypatch):
    source = put_kubeconfig(argo.management, argo.namespace, "admin", tenant.config)
    applied = {"cluster_kubeconfig": None, "kubeconfig_secret": source, "token_lifetime": 86400}
    edits = {"kubeconfig_secret": source | {"name": "other"}, "token_lifetime": 600, "labels": {"tier": "gold"}}
    edited = tenant.item | applied | edits | {"namespaces": []}
    argo.ensure(tenant, **applied)
    before, in_target = argo.working(tenant), tenant.leftovers()
    assert maintain(argo, edited) == []
    then = clock.now() + timedelta(hours=13)
    monkeypatch.setattr(clock, "now", lambda: then)

    assert maintain(argo, edited, check=True) == maintain(argo, edited) == [f"Argo CD cluster {tenant.name}"]

    after = argo.working(tenant)
    assert token_of(after) != token_of(before) and tenant.leftovers() == in_target
    for entry in (before, after):
        del entry["config"]["bearerToken"], entry["annotations"]["berth.infra/registration"]
    assert after == before
    assert not argo.ensure(tenant, **applied)["changed"]


def test_a_preview_names_the_writes_of_the_real_run_also_in_a_cluster_that_is_left(argo, tenant, lab, monkeypatch):
    elsewhere = Tenant.on(lab.tenants["b"])
    moved = elsewhere.item | {"name": tenant.name}
    for task in ({}, {"labels": {"tier": "gold"}}, {"rotate_token": True}, {"token_lifetime": 3600}, moved):
        if task is moved:
            monkeypatch.setattr(steps, "FILL_WAIT", 0.05)  # That cluster has no token controller.
        previewed, real = (argo.ensure(tenant, check=check, **task)["diff"] for check in (True, False))
        titles = [change["after_header"] for change in real]
        assert [change["after_header"] for change in previewed] == titles != []
        argo.entries()
    assert any(tenant.server in title for title in titles) == (argo.backend == "secret")
