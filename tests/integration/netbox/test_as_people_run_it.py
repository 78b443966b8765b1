"""Slugs, namesakes, ranges that stick out, and the request size that NetBox's own uWSGI settings allow."""

from ipaddress import ip_network
from urllib.parse import urlencode

import pytest

from tests.support.netbox import KINDS, PATHS, TENANTS
from tests.support.proxy import Proxy

UWSGI_BUFFER = 4096
OTHER_VARIABLES = 450  # What nginx's uwsgi_params add, with a long host name and path.


@pytest.mark.parametrize("kind", KINDS)
def test_a_tenant_and_a_site_may_be_given_as_slugs(claims, kind):
    tenant = claims.named(TENANTS, name=f"{claims.namespace} Inc.")
    site = claims.named("dcim/sites/", name=f"{claims.namespace} North")
    args = {"parent_prefix": claims.parent(), "tenant": tenant["slug"]} | (
        {"site": site["slug"]} if kind == "prefix" else {}
    )
    plan = claims.plan(kind, **args)
    first = claims.ok(kind, planned=plan, **args)
    assert claims.get(kind, first)["tenant"]["id"] == tenant["id"]
    assert not claims.ok(kind, **args)["changed"] and not claims.ok(kind, check=True, **args)["changed"]
    claims.edit(kind, first, tenant=None)
    assert claims.ok(kind, **args)["changed"] and claims.get(kind, first)["tenant"]["id"] == tenant["id"]


def test_a_name_wins_over_anothers_slug(claims):
    claims.named(TENANTS, name=f"{claims.namespace} Inc.")
    named = claims.named(TENANTS, "-2", name=claims.namespace)
    served = claims.ok("address", parent_prefix=claims.parent(), tenant=claims.namespace)
    assert claims.get("address", served)["tenant"]["id"] == named["id"]


def test_of_two_machines_with_one_name_the_tenants_own_gets_the_address(claims):
    netbox, site, interfaces = claims.netbox, claims.named("dcim/sites/")["id"], {}
    for label in "ab":
        tenant = claims.named(TENANTS, label)
        machine = {"name": claims.namespace, "site": site, "tenant": tenant["id"]}
        number = netbox.post("virtualization/virtual-machines/", machine)["id"]
        interfaces[tenant["name"]] = netbox.post(
            "virtualization/interfaces/", {"virtual_machine": number, "name": "eth0"}
        )
    args = {"parent_prefix": claims.parent(), "netbox_token": netbox.token}
    args["interface"] = {"name": "eth0", "virtual_machine": claims.namespace}
    assert "Set tenant" in claims.refused("address", "InterfaceAmbiguous", **args)
    for tenant, interface in interfaces.items():
        served = claims.ok("address", name=tenant, tenant=tenant, **args)
        assert claims.get("address", served)["assigned_object_id"] == interface["id"]


@pytest.mark.netbox_from((4, 6), "keeping out of a range needs If-Match")
def test_a_populated_range_across_the_parents_edge_is_kept_out_of(claims):
    whole = ip_network(claims.network(24))
    parent = str(list(whole.subnets(new_prefix=28))[1])
    claims.netbox.post(PATHS["prefix"], {"prefix": parent})
    ends = {"start_address": f"{whole[10]}/24", "end_address": f"{whole[28]}/24"}
    claims.netbox.post(PATHS["range"], ends | {"mark_populated": True})
    args = {"parent_prefix": parent, "claims": [{"name": name} for name in "abc"]}
    for check in (True, False):
        *served, third = claims.run("address", check=check, **args)["claims"]
        assert [claim["ip"] for claim in served] == [str(whole[29]), str(whole[30])]
        assert third["reason"] == "Exhausted" and "is marked populated" in third["msg"]


def test_no_request_of_many_claims_outgrows_the_buffer_of_uwsgi(claims):
    listed = [{"name": f"node-{number}"} for number in range(150)]
    with Proxy(claims.netbox) as proxy:
        args = {"netbox_url": proxy.url, "parent_prefix": claims.parent(), "claims": listed}
        for state in ("present", "present", "absent"):
            claims.ok("address", state=state, **args)
    for request in proxy.requests:
        headers = sum(len(f"HTTP_{name}{value}") + 4 for name, value in dict(request.headers).items())
        assert 2 * len(urlencode(request.query, doseq=True)) + headers + OTHER_VARIABLES < UWSGI_BUFFER, request.path
