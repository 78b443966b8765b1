"""Races, kills and broken requests for the values that Berth chooses itself, and for the tenants that it creates.

`make soak` gives each request every fault. `make test` takes addresses as its sample, and loses each write's reply.
"""

from ipaddress import ip_network

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.http import retry
from tests.support.netbox import KINDS, TENANTS, VALUE, claims_fixture, tenant_token  # noqa: F401
from tests.support.netbox_runs import FORK, History, finish, interrupted, kill_at_request, start
from tests.support.proxy import Proxy

SAMPLE_KINDS = ["address", *(pytest.param(kind, marks=pytest.mark.soak) for kind in ("prefix", "range"))]


def is_post(request):
    return request.method == "POST"


def is_confirmation(request):
    return request.method == "PATCH"


def lax_parent(claims):
    """In a VRF that allows duplicates, so that only Berth's own protocol prevents one."""
    return claims.parent(vrf=claims.named("ipam/vrfs/", enforce_unique=False)["id"])


@pytest.mark.parametrize("reserve_first", [None, 1], ids=["picked by NetBox", "chosen by Berth"])
def test_a_chosen_address_moves_on_when_another_claim_lands_on_it(claims, reserve_first):
    parent = lax_parent(claims)
    args, hosts = {"parent_prefix": parent}, ip_network(parent)
    claims.ok("address", name="first", **args)
    with interrupted(claims, is_post, lambda: claims.ok("address", name="b", reserve_first=reserve_first, **args)) as (
        url,
        rival,
    ):
        slower = claims.ok("address", reserve_first=1, netbox_url=url, **args)
    assert (rival[0]["ip"], slower["ip"]) == (str(hosts[2]), str(hosts[3]))
    assert len(claims.records("address", parent)) == 3


@pytest.mark.netbox_from((4, 6), "planned values need If-Match")
@pytest.mark.parametrize("kind", SAMPLE_KINDS)
@pytest.mark.parametrize("name", ["a", "b"], ids=["the same claim", "another claim"])
def test_an_apply_that_is_overtaken_tells_no_other_value(claims, kind, name):
    """The rival has no plan. The same claim gets a lower value than the planned one, and another gets that one."""
    parent = lax_parent(claims)
    listed = [{"name": "b"}, {"name": "a"}] if name == "a" else [{"name": "a"}]
    plan = claims.plan(kind, parent_prefix=parent, claims=listed)
    with interrupted(claims, is_post, lambda: claims.ok(kind, name=name, parent_prefix=parent)) as (url, rival):
        result = claims.run(kind, planned=plan, parent_prefix=parent, netbox_url=url)
    assert (result["reason"], result[VALUE[kind]]) == ("PlanChanged", None)
    assert [record["id"] for record in claims.records(kind, parent)] == [rival[0]["id"]]


def test_a_stalled_apply_does_not_confirm_what_another_plan_has_replaced(claims):
    args = {"parent_prefix": claims.parent()}
    plan, other = claims.plan("address", **args), claims.plan("address", reserve_first=9, **args)
    with interrupted(claims, is_confirmation, lambda: claims.ok("address", planned=other, **args)) as (url, _):
        claims.refused("address", "PlanChanged", planned=plan, netbox_url=url, **args)
    assert [record["address"] for record in claims.records("address", args["parent_prefix"])] == [other["a"]["address"]]


@pytest.mark.netbox_from((4, 5, 1), "a picked address takes a second write, for its mask")
def test_the_slower_of_two_runs_uses_the_quicker_ones_tenant(claims):
    args = {"parent_prefix": claims.parent(), "tenant": claims.namespace, "create_tenant": True}
    args["netbox_token"] = tenant_token(claims.netbox)
    with interrupted(claims, is_post, lambda: claims.ok("address", name="b", **args)) as (url, _):
        slower = claims.ok("address", netbox_url=url, diff=True, **args)
    assert claims.tenants() == {claims.namespace: claims.namespace}
    assert len(slower["diff"]) == 1 and not slower.get("warnings")


def test_a_slug_that_is_taken_at_the_last_moment_gives_another(claims):
    args = {"parent_prefix": claims.parent(), "tenant": claims.namespace, "create_tenant": True}
    with interrupted(claims, is_post, lambda: claims.named(TENANTS, " Ltd", slug=claims.namespace)) as (url, _):
        result = claims.ok("address", netbox_url=url, netbox_token=tenant_token(claims.netbox), **args)
    assert claims.get("address", result)["tenant"]["name"] == claims.namespace
    assert f"{claims.namespace} Ltd" in result["warnings"][0]


def at_once(works):
    gate = FORK.Barrier(len(works))

    def run(work):
        gate.wait(300)
        work()

    finish([start(run, work) for work in works])


CROWDS = [4, pytest.param(16, marks=pytest.mark.soak)]


@pytest.mark.parametrize("count", CROWDS)
def test_a_crowd_makes_one_tenant_and_keeps_out_of_what_is_reserved(claims, tmp_path, count):
    history, parent = History(claims, tmp_path / "history"), lax_parent(claims)
    args = {"parent_prefix": parent, "reserve_first": 9, "tenant": claims.namespace, "create_tenant": True}
    args["netbox_token"] = tenant_token(claims.netbox)
    at_once([lambda number=number: history.claim("address", [f"n{number // 2}"], **args) for number in range(count)])
    assert history.events("failure") == [] and len(history.check()) == count // 2
    history.check_against_netbox({"address": parent})
    assert min(history.check().values())[0] >= int(ip_network(parent)[10])
    assert list(claims.tenants()) == [claims.namespace]


@pytest.mark.parametrize("kind", SAMPLE_KINDS)
def test_plans_that_give_one_value_to_several_claims_are_applied_at_once(claims, tmp_path, kind):
    history, args = History(claims, tmp_path / "history"), {"parent_prefix": lax_parent(claims)}
    planned = claims.plan(kind, **args)["a"]
    at_once([lambda name=name: history.claim(kind, [name], planned={name: planned}, **args) for name in "aabc"])
    assert {failure["reason"] for failure in history.events("failure")} == {"PlanChanged"}
    history.check_against_netbox({kind: args["parent_prefix"]})
    [record] = claims.records(kind, args["parent_prefix"])
    assert record[VALUE[kind]] == planned[VALUE[kind]]


class Trial:
    """One claim with a new tenant, in a parent of its own. Its value is not the one that NetBox would pick."""

    def __init__(self, claims, way):
        self.claims, self.parent = claims, claims.parent(27)
        self.kind = "address" if way == "reserve_first" else way
        self.name = f"n{int(ip_network(self.parent)[0])}"
        self.args = {
            "parent_prefix": self.parent,
            "tenant": f"{claims.namespace}-{self.name}",
            "create_tenant": True,
            "netbox_token": tenant_token(claims.netbox),
        }
        if way == "reserve_first":
            self.args["reserve_first"] = 9
            plan = claims.plan(self.kind, name=self.name, **self.args)
        else:
            plan = claims.plan(self.kind, claims=[{"name": "first"}, {"name": self.name}], **self.args)
            self.args["planned"] = plan
        self.value = plan[self.name][VALUE[self.kind]]

    def run(self, url=None):
        return self.claims.run(self.kind, name=self.name, netbox_url=url or self.claims.netbox.url, **self.args)

    def requests(self):
        with Proxy(self.claims.netbox) as proxy:
            self.run(proxy.url)
        return proxy.requests

    def check_next_run(self):
        """It tells the foreseen value, and NetBox has just that, confirmed and with its tenant."""
        result = self.run()
        assert result[VALUE[self.kind]] == self.value, result
        [record] = self.claims.records(self.kind, self.parent)
        assert (record["id"], record["status"]["value"]) == (result["id"], "active")
        assert [record["tenant"]["id"]] == [
            row["id"] for row in self.claims.netbox.items(TENANTS, name=self.args["tenant"])
        ]


WAYS = ("reserve_first", *KINDS)
"""A kind stands for a planned value of it."""
SWEEPS = [
    pytest.param("address", "lose", True, id="sample"),
    *(
        pytest.param(way, fault, False, id=f"{way}-{fault}", marks=pytest.mark.soak)
        for way in WAYS
        for fault in ("cut", "lose", 429, 500, "kill")
    ),
]


@pytest.mark.netbox_from((4, 6), "chosen values need If-Match")
@pytest.mark.parametrize(("way", "fault", "only_writes"), SWEEPS)
def test_after_a_fault_at_any_request_the_claim_gets_the_foreseen_value(claims, monkeypatch, way, fault, only_writes):
    monkeypatch.setattr(retry, "back_off", lambda attempt: 0)
    requests = Trial(claims, way).requests()
    assert [request.method for request in requests if request.is_write] == ["POST", "POST", "POST", "PATCH"]
    for nth, request in enumerate(requests, start=1):
        if only_writes and not request.is_write:
            continue
        trial = Trial(claims, way)
        if fault == "kill":
            kill_at_request(claims, trial.run, nth, 0)
        else:
            with Proxy(claims.netbox) as proxy:
                proxy.fail(nth, fault)
                broken = trial.run(proxy.url)
                assert proxy.pending == 0
            assert (broken[VALUE[trial.kind]], broken["changed"]) == (trial.value, True), (nth, broken)
        trial.check_next_run()
