"""create_tenant."""

import pytest

from tests.support.netbox import KINDS, TENANTS, tenant_token
from tests.support.proxy import Proxy


@pytest.fixture
def creating(claims):
    """The options of a claim whose token may add tenants, and neither change nor delete them."""
    return {"parent_prefix": claims.parent(), "create_tenant": True, "netbox_token": tenant_token(claims.netbox)}


def test_a_tenant_is_previewed_made_once_and_outlives_its_claims(claims, creating):
    name = f"{claims.namespace} Zürich, Inc."
    args = creating | {"tenant": name, "claims": [{"name": "a"}, {"name": "b"}], "diff": True}
    preview = claims.ok("address", check=True, **args)
    assert claims.tenants() == {}
    real = claims.ok("address", **args)
    assert claims.tenants() == {name: f"{claims.namespace}-zurich-inc"}
    for result in (preview, real):
        assert sum(f"NetBox tenant {name}" in diff["after_header"] for diff in result["diff"]) == 1
    assert [claim["ip"] for claim in preview["claims"]] == [claim["ip"] for claim in real["claims"]]
    assert [claims.get("address", claim)["tenant"]["name"] for claim in real["claims"]] == [name, name]

    with Proxy(claims.netbox) as proxy:
        assert not claims.ok("address", netbox_url=proxy.url, **args)["changed"]
        assert claims.ok("address", netbox_url=proxy.url, state="absent", **args)["changed"]
    assert not [request for request in proxy.requests if TENANTS in request.path]
    assert list(claims.tenants()) == [name]


@pytest.mark.parametrize("kind", KINDS)
def test_a_lists_tenants_are_made_in_one_request(claims, creating, kind):
    items = [{"name": letter, "tenant": f"{claims.namespace}-{letter}"} for letter in "abc"]
    with Proxy(claims.netbox) as proxy:
        claims.ok(kind, claims=items, netbox_url=proxy.url, **creating)
    assert [request.method for request in proxy.requests if TENANTS in request.path] == ["GET", "GET", "POST"]
    assert list(claims.tenants()) == [item["tenant"] for item in items]


def test_a_slug_that_another_tenant_has_is_explained(claims, creating):
    other = claims.named(TENANTS, " Ltd", slug=claims.namespace)["name"]
    results = [claims.ok("address", check=check, tenant=claims.namespace, **creating) for check in (True, False)]
    slug = claims.tenants()[claims.namespace]
    for result in results:
        [warning] = result["warnings"]
        assert f"has the slug {slug}, as the tenant {other} has {claims.namespace}" in warning


def test_a_tenant_in_a_group_is_used(claims, creating):
    tenant = claims.named(TENANTS, group=claims.named("tenancy/tenant-groups/")["id"])
    result = claims.ok("address", tenant=tenant["name"], **creating)
    assert claims.get("address", result)["tenant"]["id"] == tenant["id"]


def test_a_claim_that_cannot_be_served_makes_no_tenant_and_fails_alone(claims, creating):
    def item(name, **options):
        return {"name": name, "tenant": f"{claims.namespace}-{name}", **options}

    items = [
        item("tag", tags=[claims.namespace]),
        item("parent", parent_prefix=claims.network(24)),
        item("long", tenant=claims.namespace.ljust(101, "x")),
        item("unasked", create_tenant=False),
        item("good"),
    ]
    preview, real = (claims.run("address", check=check, claims=items, **creating)["claims"] for check in (True, False))
    assert [claim["reason"] for claim in real] == [
        "TagNotFound",
        "ParentNotFound",
        "InvalidInput",
        "TenantNotFound",
        "Ready",
    ]
    assert "create_tenant: true" in real[3]["msg"]
    assert preview[-1]["ip"] == real[-1]["ip"]
    assert list(claims.tenants()) == [f"{claims.namespace}-good"]


def test_a_token_that_may_not_add_tenants_is_told_so(claims):
    items = [{"name": letter, "tenant": f"{claims.namespace}-{letter}"} for letter in "ab"]
    result = claims.run("address", parent_prefix=claims.parent(), create_tenant=True, claims=[*items, {"name": "c"}])
    assert [claim["reason"] for claim in result["claims"]] == ["Forbidden", "Forbidden", "Ready"]
    assert "tenant" in result["claims"][0]["msg"] and claims.tenants() == {}
