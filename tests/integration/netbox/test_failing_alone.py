"""Whatever one claim of a list brings, the others are served, and no write is hidden."""

import json

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine import driver
from ansible_collections.berth.infra.plugins.module_utils._netbox.model import content
from tests.support.netbox import KINDS, WRITTEN
from tests.support.netbox_gateway import Gateway, as_netbox
from tests.support.proxy import Proxy


@pytest.fixture(autouse=True)
def _no_pause_between_rounds(monkeypatch):
    monkeypatch.setattr(driver, "back_off", lambda attempt: 0)


def reasons(result):
    return [claim["reason"] for claim in result["claims"]]


def test_values_that_netbox_cannot_store_or_search_for_fail_before_any_write(claims):
    tenant, tag = claims.named("tenancy/tenants/"), claims.named("extras/tags/")["name"]
    parent, long = claims.parent(tenant=tenant["id"]), "x" * 9000
    claims.custom_field("text")
    good = {"tenant": tenant["name"], "tags": [tag], "parent_prefix": parent}
    cases = [
        ("Ready", good),
        *(("InvalidInput", good | {name: "a\0b"}) for name in ("tenant", "site", "description", "comments")),
        *(("InvalidInput", good | {name: "a\ud800"}) for name in ("site", "description", "comments")),
        *(("InvalidInput", good | {"tags": [odd]}) for odd in ("a\0b", "a\ud800")),
        *(("InvalidInput", good | {"custom_fields": {"test_text": odd}}) for odd in ("a\0b", [float("nan")])),
        ("TenantNotFound", good | {"tenant": long}),
        ("TagNotFound", good | {"tags": [long]}),
        *(("ParentNotFound", good | {"vrf": odd}) for odd in ("a\0b", long)),
        *(("InvalidInput", {"parent_prefix_selector": {"test_text": odd}}) for odd in ("a\0b", long)),
        ("InvalidInput", {"parent_prefix_selector": {"tenant": "a\0b"}}),
    ]
    items = [{"name": f"n{number}", **item} for number, (_, item) in enumerate(cases)]
    with Proxy(claims.netbox) as proxy:
        for check in (True, False):
            result = claims.run("prefix", check=check, claims=items, netbox_url=proxy.url)
            assert reasons(result) == [reason for reason, _ in cases]
            assert all(claim["msg"].isprintable() and len(claim["msg"]) < 400 for claim in result["claims"])
        assert len(proxy.writes) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_list_that_is_refused_without_a_position_is_split(claims, kind):
    refusals = {
        "invalid": (as_netbox(400, {"detail": "Refused by a custom validator"}), "Rejected"),
        "long": ((413, [], b"<html>Too large</html>"), "Rejected"),
        "crash": (as_netbox(500, {"error": "Broken", "exception": "DataError"}), "ServerError"),
        "blocked": ((403, [], b"<html>Blocked</html>"), "Forbidden"),
    }

    def refuse(request):
        body = json.dumps(request.body)
        return next((answer for word, (answer, _) in refusals.items() if f"// {word} //" in body), None)

    parent, names = claims.parent(), ["first", *refusals, "last"]
    with Gateway(claims.netbox, refuse) as gateway:
        items = [{"name": name, "description": name} for name in names]
        result = claims.run(kind, parent_prefix=parent, claims=items, netbox_url=gateway.url)
    assert reasons(result) == ["Ready", *(reason for _, reason in refusals.values()), "Ready"]
    assert [claim["changed"] for claim in result["claims"]] == [name not in refusals for name in names]
    assert len(claims.records(kind, parent)) == 2


def test_a_claim_outside_a_permissions_constraint_fails_alone(claims):
    parent = claims.parent()
    claims.ok("address", parent_prefix=parent, claims=[{"name": "edited"}, {"name": "released"}])
    inside = {"description__contains": "// inside //"}
    permissions = [
        {"object_types": WRITTEN, "actions": ["view"]},
        {"object_types": WRITTEN, "actions": ["add", "change", "delete"], "constraints": inside},
    ]
    items = [
        {"name": "a", "description": "inside"},
        {"name": "b", "description": "outside"},
        {"name": "edited", "description": "new"},
        {"name": "released", "state": "absent"},
    ]
    token = claims.netbox.account(claims.namespace, permissions)
    result = claims.run("address", parent_prefix=parent, claims=items, netbox_token=token)
    assert reasons(result) == ["Ready", "Forbidden", "Forbidden", "Forbidden"]
    assert len(claims.records("address", parent)) == 3


def test_a_refusal_of_every_post_is_not_narrowed_down(claims):
    with Proxy(claims.netbox, before=lambda request: 403 if request.is_write else None) as proxy:
        items = [{"name": f"n{number}"} for number in range(8)]
        result = claims.run("address", parent_prefix=claims.parent(), claims=items, netbox_url=proxy.url)
        assert set(reasons(result)) == {"Forbidden"} and len(proxy.writes) == 2


def test_a_name_that_a_gateway_will_not_look_up_fails_alone(claims):
    items = [{"name": "a", "tenant": claims.named("tenancy/tenants/")["name"]}, {"name": "b", "tenant": "blocked"}]
    with Proxy(
        claims.netbox, before=lambda request: 403 if "blocked" in request.query.get("name", ()) else None
    ) as proxy:
        result = claims.run("address", parent_prefix=claims.parent(), claims=items, netbox_url=proxy.url)
    assert reasons(result) == ["Ready", "Forbidden"]


@pytest.mark.netbox_from((4, 5, 1), "a picked address takes a second write, for its mask")
def test_a_bug_fails_one_claim_and_its_new_record_is_a_change(claims, monkeypatch):
    values = content.values

    def broken(kind, row, parent):
        return values(kind, row, parent) if "/b //" not in row["description"] else 1 // 0

    monkeypatch.setattr(content, "values", broken)
    result = claims.run("address", diff=True, parent_prefix=claims.parent(), claims=[{"name": "a"}, {"name": "b"}])
    assert [(claim["reason"], claim["changed"]) for claim in result["claims"]] == [
        ("Ready", True),
        ("InternalError", True),
    ]
    assert "ZeroDivisionError" in result["exception"] and len(result["diff"]) == 2


@pytest.mark.parametrize("answer", [None, "lose"])
def test_a_record_that_cannot_be_read_back_is_a_change(claims, answer):
    parent = claims.parent()
    with Proxy(claims.netbox, after=lambda request: answer if request.is_write else None) as proxy:
        proxy.before = lambda request: 401 if any(write.status for write in proxy.writes) else None
        result = claims.run("address", parent_prefix=parent, netbox_url=proxy.url)
    assert (result["reason"], result["changed"]) == ("Unauthorized", True)
    assert len(claims.records("address", parent)) == 1
