"""`tenant_maintain_only` renews what is due, and reports every other change without making it."""

import json
from copy import deepcopy
from datetime import timedelta

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core import clock
from tests.support.fleet import serve
from tests.support.saved_plans import apply_plan, make_plan, troubles

ONLY = {"tenant_maintain_only": True}
RENEWED = {"cert-sessions-svc", "cert-sessions-mtls", "sessions"}


@pytest.fixture
def hours_pass(monkeypatch):
    def move(hours):
        then = clock.now() + timedelta(hours=hours)
        monkeypatch.setattr(clock, "now", lambda: then)

    return move


def add_short_lived(fleet, short):
    """Its token and certificates are due after 13 hours."""
    name = fleet.add(short)
    variables = fleet.hosts[name]
    variables["tenant_argocd"]["token_lifetime"] = 86400
    variables["tenant_memcached"]["tls"]["duration"] = "18h"
    del variables["tenant_netbox_prefixes"], variables["tenant_netbox_ranges"]
    return name


def written(before, after):
    """The names of the objects that differ. No object may have come or gone, and no record have changed."""
    assert set(before[0]) == set(after[0]) and before[1] == after[1]
    names = {path.rpartition("/")[2] for path in before[0] if before[0][path] != after[0][path]}
    return {"entry" if name.startswith("cluster-") else name for name in names}


def test_only_renewals_are_made_whatever_the_inventory_asks_for(fleet, hours_pass):
    edited, leaving, dropped, same = (
        add_short_lived(fleet, short) for short in ("edited", "leaving", "dropped", "same")
    )
    connection = fleet.connection()
    first = serve(fleet.hosts, connection)
    assert not any(result["failed"] for result in first.values())
    applied = deepcopy(fleet.hosts)
    new = fleet.add_small("new")
    variables = fleet.hosts[edited]
    variables["tenant_netbox_addresses"]["more"] = {"parent_prefix": fleet.parents["address"]}
    variables["tenant_pool_claims"] |= {"node-1": {"pool": "nodes", "state": "absent"}, "node-2": {"pool": "nodes"}}
    variables["tenant_argocd"] |= {"labels": {"tier": "gold"}, "token_lifetime": 600}
    variables["tenant_memcached"]["instances"] = {"sessions": {"replicas": 3}, "pages": {}}
    variables |= {"tenant_protected": True, "tenant_outputs": {"more": "${netbox_addresses.more.ip}"}}
    fleet.hosts[leaving]["tenant_state"] = "absent"
    fleet.hosts[dropped] |= {
        "tenant_prune": True,
        "tenant_memcached": {},
        "tenant_argocd": {},
        "tenant_pool_claims": {},
    }
    before = {name: fleet.state(name) for name in fleet.hosts}

    early = serve(fleet.hosts, connection, **ONLY)
    hours_pass(13)
    previewed = serve(fleet.hosts, connection, check=True, **ONLY)
    assert {name: fleet.state(name) for name in fleet.hosts} == before
    results = serve(fleet.hosts, connection, **ONLY)

    assert not any(result["changed"] for result in early.values())
    for name in fleet.hosts:
        assert written(before[name], fleet.state(name)) == (set() if name == new else {*RENEWED, "entry"})
        for result in (previewed[name], results[name]):
            assert (result["status"], result["failed"], result["changed"]) == ("waiting", False, name != new)
            assert (result["reason"] == "ChangesPending") == (name != same), result["msg"]
    assert before[new] == ({}, {}) and results[new]["netbox_addresses"]["api"]["address"] is None

    result = results[edited]
    assert result["netbox_addresses"]["api"] == first[edited]["netbox_addresses"]["api"] | {"changed": False}
    assert result["pool_claims"]["node-1"]["status"] == "waiting"
    assert list(result["memcached"]["instances"]) == ["sessions"]
    would_get = serve({edited: variables}, connection, check=True)[edited]
    for predicted in (would_get["netbox_addresses"]["more"]["ip"], would_get["pool_claims"]["node-2"]["address"]):
        assert f'"{predicted}' not in json.dumps(result)
    assert not any(result["changed"] for result in serve(applied, connection).values())


def test_a_tenant_with_nothing_pending_is_ready_and_its_neighbour_is_served_as_usual(fleet):
    kept, other = fleet.add_small("kept"), fleet.add_small("other")
    fleet.serve(kept)
    fleet.hosts[kept] |= ONLY

    results = serve(fleet.hosts, fleet.connection())

    assert [(results[name]["status"], results[name]["changed"]) for name in (kept, other)] == [
        ("ready", False),
        ("ready", True),
    ]


def test_nothing_is_renewed_in_another_cluster_or_for_invalid_variables(fleet, lab, hours_pass):
    cache = {"tls": {"duration": "18h"}, "instances": {"sessions": {}}, "backend": "native"}
    name = fleet.add_small("acme", tenant_memcached=cache, tenant_ingress=None)
    copy = {"kubeconfig": lab.tenants["b"].config()}
    fleet.serve(name)
    assert fleet.serve(name, via=copy, skip=["netbox"])["changed"]
    before = fleet.state(name)
    hours_pass(13)

    refused = fleet.serve(name, via=copy, **ONLY)
    moved = fleet.serve(name, via=copy, tenant_move=True, **ONLY)
    invalid = fleet.serve(name, tenant_ingress={"hostnam": "x"}, **ONLY)
    down = fleet.serve(name, via={"netbox_token": "wrong"}, **ONLY)

    assert (refused["reason"], refused["changed"]) == ("WrongCluster", False)
    assert (moved["reason"], moved["changed"]) == ("ChangesPending", False)
    assert (invalid["reason"], invalid["changed"]) == ("InvalidInput", False)
    assert down["failed"] and written(before, fleet.state(name)) == {"cert-sessions-svc", "sessions"}
    lab.tenants["b"].remove_namespace(name)


def test_a_plan_renews_what_was_due_when_it_was_made_and_leaves_the_rest_to_the_next_run(fleet, hours_pass):
    name, connection = add_short_lived(fleet, "acme"), fleet.connection()
    assert troubles(apply_plan(make_plan(fleet.hosts, connection), fleet.hosts, connection)) == {}
    fleet.hosts[name]["tenant_ingress"]["ingress_class_name"] = "other"
    before, early = fleet.state(name), make_plan(fleet.hosts, connection)
    hours_pass(13)

    assert troubles(apply_plan(early, fleet.hosts, connection)) == {}
    edited, late = fleet.state(name), make_plan(fleet.hosts, connection)
    assert troubles(apply_plan(late, fleet.hosts, connection)) == {}

    assert written(before, edited) == {name}
    assert written(edited, fleet.state(name)) == {*RENEWED, "entry"}


def test_a_renewal_between_a_plan_and_its_apply_does_not_spoil_the_plan(fleet, hours_pass):
    name, connection = add_short_lived(fleet, "acme"), fleet.connection()
    variables = fleet.hosts[name]
    variables["tenant_argocd"]["labels"] = {"api": "${netbox_addresses.api.ip}"}
    assert not fleet.serve(name)["failed"]
    variables["tenant_argocd"]["labels"]["tier"] = "gold"
    variables["tenant_memcached"]["instances"]["sessions"]["replicas"] = 3
    before, early = fleet.state(name), make_plan(fleet.hosts, connection)
    hours_pass(13)
    late = make_plan(fleet.hosts, connection)
    fleet.serve(name, **ONLY)
    assert written(before, fleet.state(name)) == {*RENEWED, "entry"}

    assert troubles(apply_plan(late, fleet.hosts, connection, check=True)) == {}
    assert troubles(apply_plan(early, fleet.hosts, connection)) == {}

    assert not fleet.serve(name)["changed"]
