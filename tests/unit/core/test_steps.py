import json
import random

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError
from ansible_collections.berth.infra.plugins.module_utils._core.kube import merge, writes
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET, SERVICE
from ansible_collections.berth.infra.plugins.module_utils._core.kube.marks.ownership import Owner

REF = SERVICE.ref("acme", "api")
OWNER = Owner("default", "ingress", "api", "acme")


def made(wanted, live=None, owner=OWNER, ref=REF, **options):
    planned = writes.ensure(ref, wanted, live, owner, **options)
    return planned[0].predicted if planned else live


def test_the_stored_marks_keep_their_format():
    assert made({"spec": {"type": "ClusterIP", "ports": [{"port": 1}]}})["metadata"] == {
        "name": "api",
        "namespace": "acme",
        "labels": {
            "berth.infra/installation": "default",
            "berth.infra/component": "ingress",
            "berth.infra/tenant": "acme",
        },
        "annotations": {
            "berth.infra/item": "api",
            "berth.infra/fields": '{"metadata":{"annotations":{"berth.infra/item":0},"labels":'
            '{"berth.infra/component":0,"berth.infra/installation":0,"berth.infra/tenant":0}},'
            '"spec":{"ports":"8926b790","type":0}}',
        },
    }


def test_what_the_server_fills_in_is_no_change():
    wanted = {"spec": {"ports": [{"port": 1}], "selector": {}, "publishNotReadyAddresses": False}}
    live = made(wanted) | {"spec": {"ports": [{"port": 1, "protocol": "TCP"}], "clusterIP": "10.0.0.1"}}
    assert writes.ensure(REF, wanted, live, OWNER) == []


def test_a_dropped_field_goes_and_a_foreign_one_stays():
    live = made(
        {"metadata": {"labels": {"a": "1"}}, "spec": {"selector": {"ours": "1"}, "ports": [{"port": 1, "x": 2}]}}
    )
    live = merge.merged(live, {"metadata": {"labels": {"theirs": "1"}}, "spec": {"selector": {"theirs": "1"}}})
    after = made({"spec": {"ports": [{"port": 1}]}}, live)
    assert after["spec"] == {"selector": {"theirs": "1"}, "ports": [{"port": 1}]}
    assert after["metadata"]["labels"] == {"theirs": "1", **OWNER.labels}


def test_an_empty_label_value_is_written():
    assert made({"metadata": {"labels": {"flag": ""}}}, made({}))["metadata"]["labels"]["flag"] == ""


@pytest.mark.parametrize(
    "other",
    [Owner("staging", "ingress", "api"), Owner("default", "memcached", "api"), Owner("default", "ingress", "api", "b")],
)
def test_another_owners_object_needs_adopt_and_is_never_removed(other):
    live = made({}, owner=other)
    with pytest.raises(BerthError, match="adopt: true"):
        writes.ensure(REF, {}, live, OWNER)
    assert writes.remove(REF, live, OWNER) == []
    assert Owner.of(made({}, live, adopt=True)) == OWNER


def test_a_task_without_a_tenant_keeps_the_tenants_mark():
    assert writes.ensure(REF, {}, made({}), Owner("default", "ingress", "api")) == []


def test_a_secrets_diff_says_which_key_changes_but_not_how():
    ref = SECRET.ref("acme", "tls")
    live = made({"data": {"kept": "MARKER1", "moved": "MARKER2"}}, ref=ref)
    live["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] = "MARKER2"
    [step] = writes.ensure(ref, {"data": {"kept": "MARKER1", "moved": "MARKER3"}}, live, OWNER)
    assert "MARKER" not in json.dumps([step.describe().before, step.describe().after])
    assert step.describe().after["data"] == {"kept": "********", "moved": "******** (new)"}
    assert step.body == {"data": {"moved": "MARKER3"}}


def tree(rng, depth=3):
    def value():
        choice = rng.randrange(4) if depth else 0
        return (
            (rng.choice("xyz"), rng.randint(1, 3))[choice]
            if choice < 2
            else tree(rng, depth - 1)
            if choice < 3
            else [tree(rng, depth - 1)]
        )

    return {key: value() for key in rng.sample("abcd", rng.randint(1, 3))}


@pytest.mark.parametrize("seed", range(5))
def test_any_sequence_of_wishes_ends_in_exactly_the_last_and_then_rests(seed):
    rng, live = random.Random(seed), None
    for _ in range(200):
        wanted = {"spec": tree(rng)}
        live = made(wanted, live)
        assert live["spec"] == wanted["spec"]
        assert writes.ensure(REF, wanted, live, OWNER) == []
