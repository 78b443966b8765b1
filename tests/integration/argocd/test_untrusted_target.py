"""A tenant's cluster may answer anything. Only its own item suffers, and with a reason."""

import random
from base64 import b64encode

import pytest

from ansible_collections.berth.infra.plugins.module_utils._argocd.target import quota, steps
from ansible_collections.berth.infra.plugins.module_utils._core.engine import driver
from ansible_collections.berth.infra.plugins.module_utils._core.http import retry
from tests.support.argocd import Tenant, only_secrets, token_of
from tests.support.argocd_stand_in import secret_of
from tests.support.odd_values import ODD, editing, paths, replaced
from tests.support.proxy import Proxy

ROUNDS = 8


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    for module in (retry, driver):
        monkeypatch.setattr(module, "back_off", lambda attempt: 0)


@only_secrets
def test_no_spoilt_field_is_taken_for_a_bug(argo, tenant, monkeypatch):
    monkeypatch.setattr(steps, "FILL_WAIT", 0.2)
    chance, reasons = random.Random(10), set()

    def spoil(method, path, answer):
        if chance.random() > 0.15:
            return answer
        fields = [each for each in paths(answer) if "managedFields" not in each]
        return replaced(answer, chance.choice(fields), chance.choice([*ODD, "\ud800", "9" * 5000]))

    with editing(tenant.cluster, spoil) as url:
        for _ in range(ROUNDS):
            each = Tenant.on(tenant.cluster, url)
            for args in ({}, {}, {"token_lifetime": 3600}, {"state": "absent"}):
                result = argo.run(each, **args)
                assert result["reason"] != "InternalError", result["msg"]
                reasons.add(result["reason"])
            argo.management.delete(argo.path)
    assert {"Ready", "Absent", "Malformed"} <= reasons


@only_secrets
@pytest.mark.parametrize(
    ("suffix", "field", "value", "args"),
    [
        ("-token", "data", {"token": "not base64"}, {}),
        ("-token", "data", {"token": b64encode(b"two\nlines").decode()}, {}),
        (
            "/token",
            "status",
            {"token": "Ready", "expirationTimestamp": "2999-01-01T00:00:00Z"},
            {"token_lifetime": 600},
        ),
        (
            "/token",
            "status",
            {"token": ".".join(["a" * 9] * 3), "expirationTimestamp": "soon"},
            {"token_lifetime": 600},
        ),
    ],
)
def test_an_odd_token_is_never_stored(argo, tenant, suffix, field, value, args):
    with editing(tenant.cluster, lambda _, path, got: got | {field: value} if path.endswith(suffix) else got) as url:
        result = argo.run(tenant.at(url), **args)
    assert (result["reason"], result["changed"], argo.secrets()) == ("Malformed", True, [])


@only_secrets
@pytest.mark.parametrize(
    ("limit", "value", "said"),
    [("REQUESTS", 1, "21 requests"), ("TIMEOUTS", 0, "request_timeout")],
)
def test_an_endless_list_ends_at_a_limit_and_stops_no_removal(argo, tenant, monkeypatch, limit, value, said):
    endless, pages = False, iter(range(10**6))

    def edit(method, path, answer):
        return answer | {"metadata": {"continue": str(next(pages))}} if endless and "items" in answer else answer

    with editing(tenant.cluster, edit) as url:
        argo.ensure(tenant.at(url))
        endless = True
        monkeypatch.setattr(quota, limit, value)
        result = argo.run(tenant.at(url), rotate_token=True)
        assert result["reason"] == "TargetOverLimit" and said in result["msg"]
        assert "may remain" in argo.ensure(tenant.at(url), state="absent")["warnings"][0]


def test_a_proxy_that_forbids_the_managers_token_is_not_ready_and_costs_no_working_token(argo, tenant):
    def like_rancher(request):
        return None if tenant.cluster.token in request.headers["Authorization"] else 403

    with Proxy(tenant.cluster, before=like_rancher) as proxy:
        behind = tenant.at(proxy.url)
        assert (argo.run(behind)["reason"], argo.secrets()) == ("TokenRejected", [])
        proxy.before = None
        argo.ensure(behind)
        token, proxy.before = token_of(argo.working(behind)), like_rancher
        assert [argo.run(behind, rotate_token=rotate)["reason"] for rotate in (False, True)] == ["TokenRejected"] * 2
        proxy.before = None
        assert token_of(argo.working(behind)) == token


@only_secrets
def test_a_forged_entry_in_a_tenants_namespace_stops_no_other_offboarding(argo, tenant, namespace, unique):
    argo.ensure(tenant, part_of=tenant.name, installation=unique)
    marks = {"berth.infra/installation": unique, "berth.infra/component": "argocd", "berth.infra/tenant": "odd"}
    notes = {"berth.infra/item": "odd", "berth.infra/registration": "[" * 100_000}
    forged = secret_of(
        {"name": "odd", "server": "https://odd.example.test", "config": {}, "labels": marks, "annotations": notes}
    )
    forged["data"]["config"] = b64encode(b'{"a":' * 900 + b"1" + b"}" * 900).decode()
    argo.management.post(f"/api/v1/namespaces/{namespace}/secrets", forged)
    for name in (tenant.name, "odd"):
        assert [outcome.status for outcome in argo.offboard(name, installation=unique)] == ["absent"]
