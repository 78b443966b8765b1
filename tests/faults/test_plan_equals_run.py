"""For random inventories and starting states, the real run's changes equal the plan.

BERTH_SEED chooses other cases. Each round edits every tenant's variables and disturbs what it has.
"""

import json
import os
import random
import re

import pytest

from tests.support.fleet import serve
from tests.support.saved_plans import apply_plan, make_plan, planned, told, troubles

SEED = int(os.environ.get("BERTH_SEED", "13"))
TENANTS = 6
DISTURBED = (
    "/api/v1/services",
    "/api/v1/configmaps",
    "/apis/apps/v1/statefulsets",
    "/apis/networking.k8s.io/v1/ingresses",
)


def some_of(rng, options):
    return {name: value for name, value in options.items() if rng.random() < 0.5}


def random_variables(rng, whole):
    """`whole` are the variables of a tenant with every section."""

    def claims(variable, names, **more):
        [first, *_] = whole[variable].values()
        notes = {"description": rng.choice(["blue", "{{ green }}"]), "comments": rng.choice(["one", "two\nlines"])}
        chosen = {name: first | some_of(rng, notes | more) for name in rng.sample(names, rng.randint(0, len(names)))}
        return {name: claim | ({"state": "absent"} if rng.random() < 0.15 else {}) for name, claim in chosen.items()}

    labels = {"labels": {"tier": rng.choice(["gold", "tin"])}, "annotations": {"note": rng.choice("xy")}}
    instance = {"replicas": rng.randint(1, 3), "cache_size": rng.choice([64, 128])}
    pool = {"reuse_grace_period": rng.choice([0, 86400]), "record_in_netbox": True, **labels}
    variables = {
        "tenant_netbox_addresses": claims("tenant_netbox_addresses", ["web", "db"], dns_name="a.example.test"),
        "tenant_netbox_prefixes": claims("tenant_netbox_prefixes", ["pods"]),
        "tenant_netbox_ranges": claims("tenant_netbox_ranges", ["lb"]),
        "tenant_pools": {"nodes": whole["tenant_pools"]["nodes"] | some_of(rng, pool)},
        "tenant_pool_claims": {name: {"pool": "nodes"} for name in rng.sample(["n0", "n1", "n2"], rng.randint(0, 3))},
        "tenant_outputs": some_of(rng, {"ip": "${netbox_addresses.api.ip}", "id": "${netbox_addresses.api.id}"}),
    }
    variables["tenant_netbox_addresses"] |= whole["tenant_netbox_addresses"]
    optional = {
        "tenant_argocd": whole["tenant_argocd"] | some_of(rng, labels | {"token_lifetime": rng.choice([3600, 7200])}),
        "tenant_memcached": {
            "tls": {"enabled": rng.random() < 0.3},
            "instances": {name: some_of(rng, instance) for name in rng.sample(["a", "b"], rng.randint(1, 2))},
        },
        "tenant_ingress": whole["tenant_ingress"] | some_of(rng, labels),
        "tenant_prune": True,
        "tenant_release_after": "1h",
    }
    if rng.random() < 0.15:
        return variables | {"tenant_state": "absent"}
    return variables | some_of(rng, optional) | {"tenant_protected": rng.random() < 0.2}


def disturb(rng, fleet):
    """Delete some objects and records, and edit others, as people do."""
    selector = f"berth.infra/tenant in ({','.join(fleet.hosts)})"
    for collection in DISTURBED:
        group, _, plural = collection.rpartition("/")
        for obj in fleet.management.items(collection, labelSelector=selector):
            path = f"{group}/namespaces/{obj['metadata']['namespace']}/{plural}/{obj['metadata']['name']}"
            if (luck := rng.random()) < 0.15:
                fleet.management.delete(path)
            elif luck < 0.3:
                fleet.management.patch(path, {"metadata": {"labels": {"tier": "edited"}}})
    for row in fleet.lab.netbox.items("ipam/ip-addresses/", parent=fleet.parents["address"]):
        if (luck := rng.random()) < 0.1:
            fleet.lab.netbox.delete(f"ipam/ip-addresses/{row['id']}/")
        elif luck < 0.3:
            fleet.lab.netbox.patch(f"ipam/ip-addresses/{row['id']}/", {"dns_name": "edited.example.test"})


def are_equal(planned_entries, real_entries):
    """Only a new record's id is not known to the plan."""
    parts = json.dumps(planned_entries).split("(known after apply)")
    return re.fullmatch(r"\d+".join(map(re.escape, parts)), json.dumps(real_entries))


@pytest.mark.parametrize("rounds", [2, pytest.param(12, marks=pytest.mark.soak)])
def test_the_changes_of_the_real_run_equal_the_plan(fleet, rounds):
    rng, connection = random.Random(SEED), fleet.connection()
    wholes = {name: fleet.hosts[name] for name in [fleet.add(f"t{index}") for index in range(TENANTS)]}
    serve({name: random_variables(rng, whole) for name, whole in list(wholes.items())[1:]}, connection)
    actions = set()
    for _ in range(rounds):
        disturb(rng, fleet)
        hosts = {name: random_variables(rng, whole) for name, whole in wholes.items()}
        plan = make_plan(hosts, connection)
        results = apply_plan(plan, hosts, connection)

        assert troubles(results).keys() == {each["name"] for each in plan["tenants"] if each["status"] == "failed"}, (
            troubles(results)
        )
        for name, result in results.items():
            saved = planned(plan, name)
            assert result["reason"] != "PlanChanged", result["msg"]
            assert are_equal(saved["entries"], result["plan"]["entries"]), (saved["entries"], result["plan"]["entries"])
            assert told(result, saved["values"]) == saved["values"]
            written = {diff["after_header"] for diff in result["diff"]}
            assert {write["object"] for write in saved.get("writes", ())} <= written
            actions |= {entry["action"] for entry in saved["entries"]}
    again = apply_plan(plan, hosts, connection)
    assert {name: result["msg"] for name, result in again.items() if result["reason"] == "PlanChanged"} == {}
    assert [name for name, result in again.items() if result["changed"]] == []
    assert actions >= {"+", "~", "-"}
