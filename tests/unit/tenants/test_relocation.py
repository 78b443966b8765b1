"""What an edit of ``tenant_namespace``, here from "old" to "acme", does to a tenant's claims and objects."""

import pytest

from tests.support.netbox_plans import claim, record, relocate, relocate_item

A, B = "10.0.0.1", "10.0.0.2"
WEB, KEEPS, REPLACES = claim(), claim(on_change="keep"), claim(on_change="replace")
OLD = claim(namespace="old")
OLD_WITH_HOME = OLD | {"part_of": "acme", "cluster": "east"}
REFUSED = "refuse ClaimChanged"

CLAIMS = {
    "a new tenant": ([WEB], [], ["create"]),
    "no edit": ([WEB], [record(A, WEB)], [f"keep {A}"]),
    "an edit": ([WEB], [record(A, OLD)], REFUSED),
    "keep takes the value along": ([KEEPS], [record(A, OLD)], [f"keep {A}"]),
    "replace takes a new one": ([REPLACES], [record(A, OLD)], [f"create; later release {A}"]),
    "each claim must agree": ([KEEPS, claim("db")], [record(A, OLD), record(B, OLD | {"name": "db"})], REFUSED),
    "renamed as well": ([claim("api", previous_name="web")], [record(A, OLD)], REFUSED),
    "renamed as well, with keep": ([KEEPS | {"name": "api", "previous_name": "web"}], [record(A, OLD)], [f"keep {A}"]),
    "a replacement is finished": ([REPLACES], [record(A, OLD_WITH_HOME), record(B, WEB)], [f"release {A}; keep {B}"]),
    "replace spares a namesake that a module made": ([REPLACES], [record(A, OLD), record(B, WEB)], [f"keep {B}"]),
    "it has a value in both namespaces": ([WEB], [record(A, OLD_WITH_HOME), record(B, WEB)], [f"keep {B}"]),
    "the old one is still listed": ([OLD, WEB], [record(A, OLD)], [f"keep {A}", "create"]),
    "a record of another name": ([WEB], [record(A, OLD | {"name": "db"})], ["create"]),
    "a record of another kind": ([WEB], [record("10.0.0.0/28", OLD | {"prefix_length": 28})], ["create"]),
    "an absent claim follows nothing": ([claim(state="absent")], [record(A, OLD)], ["absent"]),
}


@pytest.mark.parametrize(("claims", "in_use", "decisions"), CLAIMS.values(), ids=list(CLAIMS))
def test_a_claim_gets_no_second_value_unasked(claims, in_use, decisions):
    assert relocate(claims, in_use) == decisions


ITEMS = {
    "new": ("acme", "present", [], "go on"),
    "no edit": ("acme", "present", ["acme/web"], "go on"),
    "an edit": ("acme", "present", ["old/web"], "refuse NamespaceChanged"),
    "the item names the old namespace": ("old", "present", ["old/web"], "go on"),
    "it exists in both": ("acme", "present", ["acme/web", "old/web"], "go on"),
    "an object of another name": ("acme", "present", ["old/db"], "go on"),
    "a cluster-wide object": ("acme", "present", ["/web"], "go on"),
    "an absent item": ("acme", "absent", ["old/web"], "go on"),
}


@pytest.mark.parametrize(("namespace", "state", "existing", "decision"), ITEMS.values(), ids=list(ITEMS))
def test_an_object_is_not_made_a_second_time(namespace, state, existing, decision):
    assert relocate_item(namespace, existing, state=state) == decision
