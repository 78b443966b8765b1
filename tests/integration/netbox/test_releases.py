"""A release checks that nothing uses the value, and may hold it for a while."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import site
from tests.support.fleet import serve
from tests.support.netbox import KINDS, PATHS, VALUE
from tests.support.proxy import Proxy


def expire(claims, kind, result):
    comments = re.sub(r"until=\S+", "until=2020-01-01T00:00:00Z", claims.get(kind, result)["comments"])
    claims.edit(kind, result, comments=comments)


@pytest.mark.parametrize("kind", KINDS)
def test_a_held_value_goes_to_nobody_else_and_back_to_its_claim(claims, kind):
    parent, value = claims.parent(), VALUE[kind]
    first = claims.ok(kind, parent_prefix=parent)
    preview = claims.ok(kind, state="absent", release_after="14d", check=True)
    assert preview["changed"] and preview["held_until"] and claims.get(kind, first)["status"]["value"] == "active"

    released = claims.ok(kind, state="absent", release_after="14d")
    left = datetime.fromisoformat(released["held_until"]) - datetime.now(UTC)
    assert released["status"] == "absent" and timedelta(days=13) < left <= timedelta(days=14, seconds=1)
    assert claims.get(kind, first)["status"]["value"] == "deprecated"
    for again in ({}, {"release_after": "1h"}, {"release_after": "90d"}):
        result = claims.ok(kind, state="absent", **again)
        assert (result["changed"], result["held_until"]) == (False, released["held_until"])
    [info] = claims.ok("info")["claims"]
    assert (info["state"], info["held_until"]) == ("held", released["held_until"])

    assert claims.ok(kind, name="b", parent_prefix=parent)[value] != first[value]
    claims.refused(kind, "ValueTaken", name="c", parent_prefix=parent, adopt=True, **{value: first[value]})
    assert claims.ok(kind, parent_prefix=parent)["id"] == first["id"]
    assert claims.get(kind, first)["status"]["value"] == "active"
    assert not claims.ok(kind, parent_prefix=parent)["changed"]

    claims.ok(kind, state="absent", release_after="1h")
    expire(claims, kind, first)
    assert claims.ok(kind, state="absent", release_after="1h")["changed"] and claims.get(kind, first) is None


def test_a_held_address_loses_its_name_and_interface_until_it_comes_back(claims, netbox):
    machine = netbox.post(
        "virtualization/virtual-machines/", {"name": claims.namespace, "site": claims.named("dcim/sites/")["id"]}
    )
    netbox.post("virtualization/interfaces/", {"virtual_machine": machine["id"], "name": "eth0"})
    interface = {"virtual_machine": machine["name"], "name": "eth0"}
    claim = {"parent_prefix": claims.parent(), "dns_name": "api.example.test", "interface": interface}
    first = claims.ok("address", **claim)
    claims.edit("address", first, status="dhcp")

    def seen():
        row = claims.get("address", first)
        return row["status"]["value"], row["dns_name"], bool(row["assigned_object"])

    claims.ok("address", state="absent", release_after="1h")
    assert seen() == ("deprecated", "", False)
    claims.ok("address", **claim)
    assert seen() == ("dhcp", "api.example.test", True)

    netbox.patch(f"virtualization/virtual-machines/{machine['id']}/", {"primary_ip4": first["id"]})
    assert "with its interface" in claims.ok("address", state="absent", release_after="1h")["warnings"][0]
    assert seen() == ("deprecated", "", True)


def test_a_hold_goes_by_netboxs_clock(claims, netbox):
    class Behind(Proxy):
        def rewrite_headers(self, headers):
            return [(name, "Wed, 01 Jan 2020 00:00:00 GMT" if name == "Date" else value) for name, value in headers]

    claims.ok("address", parent_prefix=claims.parent())
    with Behind(netbox) as proxy:
        held = claims.ok("address", state="absent", release_after="14d", netbox_url=proxy.url)
        assert held["held_until"].startswith("2020-01-15T00:0")
        assert not claims.ok("address", state="absent", netbox_url=proxy.url)["changed"]


@pytest.mark.netbox_from((4, 6), "holds need If-Match")
def test_a_replaced_value_is_held_and_the_claim_can_return_to_it(claims):
    old, new = claims.parent(), claims.parent()
    replacing = {"on_change": "replace", "release_after": "1h"}
    first = claims.ok("address", parent_prefix=old)
    second = claims.ok("address", parent_prefix=new, **replacing)
    assert claims.get("address", first)["status"]["value"] == "deprecated"
    assert not claims.ok("address", parent_prefix=new, **replacing)["changed"]
    assert first["ip"] in claims.refused("address", "ClaimChanged", parent_prefix=old)
    assert claims.ok("address", parent_prefix=old, **replacing)["id"] == first["id"]
    assert claims.get("address", second)["status"]["value"] == "deprecated"


def test_a_claim_can_ask_for_another_value_while_its_own_is_held(claims):
    parent = claims.parent()
    first = claims.ok("address", parent_prefix=parent)
    claims.ok("address", state="absent", release_after="1h")
    wanted = first["ip"] + "0"
    assert claims.ok("address", parent_prefix=parent, address=wanted)["ip"] == wanted
    assert not claims.ok("address", parent_prefix=parent)["changed"]
    assert claims.get("address", first)["status"]["value"] == "deprecated"


@pytest.mark.netbox_from((4, 6), "holds need If-Match")
def test_any_onboarding_frees_the_expired_holds_of_its_installation_and_home(claims, lab, fleet, unique):
    ours, other = {"installation": unique}, {"installation": unique, "kubeconfig": lab.tenants["a"].config()}
    gone, recent, late = (fleet.add_small(short, tenant_release_after="14d") for short in ("gone", "recent", "late"))
    first = {name: fleet.serve(name, via=ours)["netbox_addresses"]["api"] for name in fleet.hosts}
    for name in fleet.hosts:
        assert fleet.remove(name, via=ours)["removed"][-1]["held_until"]
    assert not fleet.remove(gone, via=ours, listed=False)["changed"]
    for name in (gone, late):
        expire(claims, "address", first[name])

    bystander = {f"{unique}-bystander": {}}
    serve(bystander, fleet.connection(**other))
    serve(bystander, fleet.connection(installation=f"{unique}-other"))
    serve(bystander, fleet.connection(**ours), skip=["netbox"])
    serve(bystander, fleet.connection(**ours), check=True)
    assert all(claims.get("address", claim) for claim in first.values())
    result = fleet.serve(late, via=ours, skip=["ingress"])
    assert result["netbox_addresses"]["api"]["id"] == first[late]["id"]
    assert [name for name, claim in first.items() if claims.get("address", claim)] == [recent, late]


def test_a_prefix_stays_while_a_claim_lies_inside_it(claims):
    outer = claims.ok("prefix", parent_prefix=claims.parent(), prefix_length=26)["prefix"]
    claims.ok("prefix", name="inner", parent_prefix=outer)
    lodger = claims.ok("address", name="lodger", parent_prefix=outer, address=outer.replace(".0/26", ".40"))
    both = {"state": "absent", "claims": [{"name": "a"}, {"name": "inner"}]}
    for check in (True, False):
        msg = claims.refused("prefix", "InUse", state="absent", force=True, check=check)
        assert lodger["ip"] in msg and "/inner" in msg
    claims.ok("address", name="lodger", state="absent")
    claims.ok("prefix", **both)
    assert claims.netbox.items(PATHS["prefix"], within_include=outer) == []


def test_a_tenants_prefix_outlasts_its_own_values_in_it(claims, fleet, unique):
    acme, via = fleet.add_small("acme", tenant_ingress={}), {"installation": unique}
    variables = fleet.hosts[acme]
    variables["tenant_netbox_prefixes"] = {"nodes": {"parent_prefix": fleet.parents["prefix"], "prefix_length": 28}}
    prefix = fleet.serve(acme, via=via)["netbox_prefixes"]["nodes"]
    claim = variables["tenant_netbox_addresses"]["gateway"] = {"parent_prefix": prefix["prefix"]}
    gateway = fleet.serve(acme, via=via)["netbox_addresses"]["gateway"]
    assert fleet.remove(acme, via=via, check=True)["status"] == "absent"
    for keeping in ({"preserve_in_netbox": True}, {"release_after": "1h"}):
        variables["tenant_netbox_addresses"]["gateway"] = claim | keeping
        result = fleet.remove(acme, via=via)
        assert (result["reason"], result["changed"]) == ("InUse", False)

    assert fleet.remove(acme, via=via, tenant_release_after="1h")["status"] == "absent"
    expire(claims, "prefix", prefix)
    fleet.remove(acme, via=via)
    assert claims.get("prefix", prefix)
    expire(claims, "address", gateway)
    fleet.remove(acme, via=via)
    assert (claims.get("prefix", prefix), claims.get("address", gateway)) == (None, None)


@pytest.fixture
def in_cluster(management, monkeypatch, claims):
    """The claims' namespace, in the cluster that the environment names."""
    monkeypatch.setenv("KUBECONFIG", str(management.kubeconfig))
    site.add_namespace(management, claims.namespace)
    yield
    management.remove_namespace(claims.namespace)


@pytest.mark.usefixtures("in_cluster")
def test_a_value_that_a_load_balancer_uses_is_neither_released_nor_given_up_for_another(claims, management):
    first = claims.ok("address", parent_prefix=claims.parent())
    service = site.add_load_balancer(management, claims.namespace, "api", first["ip"])
    assert f"Service {claims.namespace}/api" in claims.refused("address", "InUse", state="absent", release_after="1h")

    replacing = {"parent_prefix": claims.parent(), "on_change": "replace"}
    second = claims.ok("address", **replacing)
    assert (second["status"], second["reason"]) == ("waiting", "InUse") and second["ip"] != first["ip"]
    assert claims.get("address", first)
    management.patch(service, {"spec": {"loadBalancerIP": second["ip"]}})
    assert claims.ok("address", **replacing)["status"] == "ready" and claims.get("address", first) is None
    assert claims.ok("address", state="absent", force=True)["changed"]


def test_a_module_releases_a_tenants_value_only_on_the_word_of_its_cluster(claims, fleet, lab, monkeypatch):
    acme = fleet.add_small("acme")
    fleet.serve(acme)
    release = {"name": "api", "namespace": acme, "state": "absent"}
    assert "no cluster is given" in claims.refused("address", "WrongCluster", **release)
    monkeypatch.setenv("KUBECONFIG", str(lab.tenants["a"].kubeconfig))
    assert "is another" in claims.refused("address", "WrongCluster", **release)
    monkeypatch.setenv("KUBECONFIG", str(lab.management.kubeconfig))
    assert claims.ok("address", **release)["changed"] and fleet.records(acme) == {}


@pytest.mark.parametrize("kind", KINDS)
def test_adopting_never_takes_another_netbox_tenants_value_silently(claims, netbox, kind):
    theirs, ours = claims.named("tenancy/tenants/", "-theirs"), claims.named("tenancy/tenants/", "-ours")
    parent = claims.parent()
    base = parent.removesuffix("0/24")
    places = {
        "address": {"address": f"{base}8/32"},
        "prefix": {"prefix": f"{base}8/29"},
        "range": {"start_address": f"{base}8/32", "end_address": f"{base}11/32"},
    }
    record = netbox.post(PATHS[kind], places[kind] | {"tenant": theirs["id"]})
    adopting = {"parent_prefix": parent, "adopt": True, VALUE[kind]: places[kind][VALUE[kind]]}
    assert theirs["name"] in claims.refused(kind, "NotOwned", tenant=ours["name"], **adopting)
    assert claims.get(kind, record)["last_updated"] == record["last_updated"]
    assert theirs["name"] in claims.ok(kind, **adopting)["warnings"][0]
    assert claims.get(kind, record)["tenant"]["id"] == theirs["id"]
