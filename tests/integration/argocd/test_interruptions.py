"""Runs that are killed, lose a reply or are overtaken, at each of their writes in turn."""

import itertools
from contextlib import contextmanager

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine import driver
from tests.support.argocd import Tenant, only_secrets, put_kubeconfig, token_secret
from tests.support.proxy import Proxy

pytestmark = only_secrets
JOBS = {"register": {}, "rotate": {"rotate_token": True}, "remove": {"state": "absent"}}


@pytest.fixture
def proxies(argo, tenant, monkeypatch):
    monkeypatch.setattr(driver, "back_off", lambda attempt: 0)
    with Proxy(argo.management) as management, Proxy(tenant.cluster) as target:
        yield management, target


@contextmanager
def at_write(proxies, nth, strike, *, from_then_on=False):
    """Gives a list that holds the requests that were struck."""
    count, struck = itertools.count(1), []

    def before(request):
        if (struck and from_then_on) or (request.is_write and next(count) == nth):
            struck.append(request)
            return strike()
        return None

    for proxy in proxies:
        proxy.before = before
    yield struck
    for proxy in proxies:
        proxy.before = None


def rounds(argo, tenant, proxies, job, strike, **how):
    """Run the job struck at its first write, its second and so on. Gives each time the tenant and the result."""
    for nth in itertools.count(1):
        each = Tenant.on(tenant.cluster, proxies[1].url)
        secret = put_kubeconfig(argo.management, argo.namespace, "admin", each.config)
        args = {"cluster_kubeconfig": None, "kubeconfig_secret": secret, "part_of": each.name}
        if job != "register":
            argo.ensure(each, **args)
        with at_write(proxies, nth, lambda: strike(each), **how) as struck:  # noqa: B023  # Used within this round.
            result = argo.run(each, kubeconfig=proxies[0].kubeconfig, **args, **JOBS[job])
        if not struck:
            assert nth > 4
            return
        yield each, result
        argo.management.delete(argo.path)


def assert_finished(argo, tenant, job):
    if job == "remove":
        assert (tenant.leftovers(), len(argo.management.items(argo.path))) == ([], 1)
    else:
        assert tenant.names("secrets") == [token_secret(argo.working(tenant))]


def killed(tenant):
    """With every further request refused, a run leaves what it would if it died there."""
    return 403


@pytest.mark.parametrize("job", JOBS)
def test_the_next_run_finishes_a_killed_one(argo, tenant, proxies, job):
    for each, _ in rounds(argo, tenant, proxies, job, killed, from_then_on=True):
        if job == "rotate":
            argo.working(each)
        argo.ensure(each, **{} if job == "rotate" else JOBS[job])
        assert_finished(argo, each, job)


def test_offboarding_finds_what_a_killed_registration_left(argo, tenant, proxies):
    for each, _ in rounds(argo, tenant, proxies, "register", killed, from_then_on=True):
        assert argo.secrets() == []
        argo.offboard(each.name)
        assert_finished(argo, each, "remove")


@pytest.mark.parametrize("job", JOBS)
def test_a_lost_reply_changes_nothing_about_the_outcome(argo, tenant, proxies, job):
    for each, result in rounds(argo, tenant, proxies, job, lambda each: "lose"):
        assert result["changed"] and result["status"] == ("absent" if job == "remove" else "ready"), result
        assert_finished(argo, each, job)


@pytest.mark.parametrize("job", ["register", "rotate"])
def test_a_run_overtaken_by_a_rotation_never_stores_a_revoked_token(argo, tenant, proxies, job):
    def overtake(each):
        argo.ensure(each, rotate_token=True)
        argo.ensure(each, rotate_token=True)
        proxies[0].after = proxies[1].after = lambda request: check(each, request)

    def check(each, request):
        if request.is_write and request.status < 300:
            assert token_secret(argo.entries()[0]) in each.names("secrets")

    for each, result in rounds(argo, tenant, proxies, job, overtake):
        proxies[0].after = proxies[1].after = None
        assert result["status"] == "ready", result
        assert_finished(argo, each, job)
