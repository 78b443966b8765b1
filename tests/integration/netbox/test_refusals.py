"""Bad input and bad surroundings: a message that names the cause, and no partial object."""

from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import pytest

from ansible_collections.berth.infra.plugins.module_utils._netbox.field import ensure_hash_field
from tests.support.netbox import WRITTEN, context_for
from tests.support.proxy import Proxy


@pytest.mark.parametrize(
    ("kind", "length", "amount", "size"),
    [("address", 30, {}, 2), ("prefix", 24, {"prefix_length": 25}, 256), ("range", 26, {"size": 30}, 62)],
)
def test_the_claims_that_fit_are_served_and_the_rest_fail_by_name(claims, kind, length, amount, size):
    parent = claims.parent(length)
    with Proxy(claims.netbox) as proxy:
        args = {
            "parent_prefix": parent,
            "netbox_url": proxy.url,
            "claims": [{"name": name} for name in "abc"],
            **amount,
        }
        for check in (True, False):
            result = claims.run(kind, check=check, **args)
            assert [claim["reason"] for claim in result["claims"]] == ["Ready", "Ready", "Exhausted"]
            assert f"c: {parent}, with a size of {size} " in result["msg"]
        assert len([request for request in proxy.writes if request.method == "POST"]) == 2
    assert len(claims.records(kind, parent)) == 2


def test_each_bad_item_fails_alone(claims):
    parent, twice = claims.parent(), f"{claims.namespace}twice"
    for label in "ab":
        claims.named("tenancy/tenants/", label, name=twice, group=claims.named("tenancy/tenant-groups/", label)["id"])
    claims.custom_field("integer")
    items = {
        "TenantNotFound": {"tenant": claims.namespace},
        "TenantAmbiguous": {"tenant": twice},
        "TagNotFound": {"tags": [claims.namespace]},
        "ParentNotFound": {"parent_prefix": claims.network(24)},
        "InvalidInput": {"address": str(ip_network(parent)[0])},
        "Rejected": {"custom_fields": {"test_integer": 10**6}},
        "Ready": {},
    }
    listed = [{"name": reason.lower(), **item} for reason, item in items.items()] + [{"name": "twice"}] * 2
    served = claims.run("address", parent_prefix=parent, claims=listed)["claims"]
    assert [claim["reason"] for claim in served] == [*items, "Duplicate", "Duplicate"]
    assert "test_integer" in served[5]["msg"] and len(claims.records("address", parent)) == 1


def test_a_token_without_permission_is_told_which_it_lacks(claims):
    parent = claims.parent()
    first = claims.ok("address", parent_prefix=parent)
    reader = claims.netbox.account(claims.namespace, [{"object_types": WRITTEN, "actions": ["view"]}])
    args = {"parent_prefix": parent, "netbox_token": reader}
    assert not claims.ok("address", **args)["changed"]
    assert "permission to add" in claims.refused("address", "Forbidden", name="b", **args)
    assert "permission to change" in claims.refused("address", "Forbidden", description="new", **args)
    assert "permission to delete" in claims.refused("address", "Forbidden", state="absent", **args)
    assert [record["id"] for record in claims.records("address", parent)] == [first["id"]]


def test_a_range_that_may_not_be_confirmed_is_taken_back(claims):
    parent = claims.parent()
    with Proxy(claims.netbox, before=lambda request: 403 if request.body == {} else None) as proxy:
        assert "add" in claims.refused("range", "Forbidden", parent_prefix=parent, netbox_url=proxy.url)
    assert claims.records("range", parent) == []


def test_a_server_that_cannot_be_asked_is_never_absent(claims):
    token = "nbt_abcdefghijkl.markermarkermarker"
    result = claims.run("address", state="absent", netbox_token=token)
    assert result["reason"] == "Unauthorized" and "marker" not in str(result)
    claims.refused("address", "WrongServer", state="absent", netbox_url=f"{claims.netbox.url}/elsewhere")
    with Proxy(claims.netbox, before=lambda request: "cut") as proxy:
        claims.refused("address", "Unreachable", state="absent", netbox_url=proxy.url)


def test_an_unusable_hash_field_touches_nothing_and_setup_repairs_it(claims):
    netbox, parent, field = claims.netbox, claims.parent(), claims.namespace
    netbox.post("ipam/ip-addresses/", [{"address": f"{ip_network(parent)[n]}/24"} for n in range(1, 6)])
    args = {"parent_prefix": parent, "hash_field": field}
    many = [{"name": f"n{number}"} for number in range(12)]

    def setup(check=False):
        return ensure_hash_field(context_for(netbox.url, netbox.token, check, hash_field=field, request_timeout=120))

    def assert_refused(fault):
        for state in ("absent", "present"):
            msg = claims.refused("address", "HashFieldUnusable", state=state, **args)
            assert field in msg and fault in msg
        assert claims.run("address", claims=many, **args)["claims"][0]["reason"] == "HashFieldUnusable"
        assert len(claims.records("address", parent)) == 5

    assert setup(check=True).changes
    assert_refused("does not exist")
    assert claims.ok("address", check=True, **args)["ip"] == str(ip_network(parent)[6])
    with ThreadPoolExecutor(4) as pool:
        assert {outcome.status for outcome in pool.map(setup, [False] * 4)} == {"ready"}
    (stored,) = netbox.items("extras/custom-fields/", name=field)
    path = f"extras/custom-fields/{stored['id']}/"
    try:
        netbox.patch(path, {"filter_logic": "disabled"})
        assert_refused("filtering")
        assert setup().changes and not setup().changes
        netbox.patch(path, {"filter_logic": "loose"})
        assert [claims.ok("address", claims=many, **args)["changed"] for _ in range(2)] == [True, False]
    finally:
        netbox.delete(path)


def test_a_certificate_is_verified_against_ca_cert_unless_that_is_turned_off(claims, management):
    """The lab's NetBox has no TLS, so its API server plays the part: past the handshake, it refuses the token."""
    args = {"state": "absent", "netbox_url": management.server, "netbox_token": "not-a-token"}
    claims.refused("address", "UntrustedServer", **args)
    claims.refused("address", "Forbidden", ca_cert=str(management.ca_file), **args)
    claims.refused("address", "Forbidden", validate_certs="no", **args)
