"""Which writes count as those of a plan."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Change
from ansible_collections.berth.infra.plugins.module_utils._tenants.saved.writes import UNKNOWN, Reviewed, planned_writes

UID, OTHER_UID = "11111111-2222-3333-4444-555555555555", "aaaaaaaa-2222-3333-4444-555555555555"
PENDING = {"metadata": {"annotations": {"berth.infra/pending": "true"}}}


def create(after, title="X"):
    return Change(title, None, after)


def update(before, after):
    return Change("X", before, after)


def delete(before):
    return Change("X", before, None)


def spec(**fields):
    return {"spec": fields}


def digest(value):
    return {"metadata": {"annotations": {"berth.infra/tls-digest": value}}}


def marked(words, text=""):
    return {"comments": f"{text}\n\nberth.infra: claim=a/b installation=default {words}"}


SCALE = update(spec(replicas=1, image="a"), spec(replicas=3, image="a"))
ALLOWED = {
    "the same creation": ([create(spec(a=1))], create(spec(a=1))),
    "with an owner that has its uid now": (
        [create({"metadata": {"ownerReferences": [{"uid": "(new)"}]}})],
        create({"metadata": {"ownerReferences": [{"uid": UID}]}}),
    ),
    "with another fresh key": ([create(digest("one"))], create(digest("two"))),
    "a renewal with another fresh key": ([update(digest("old"), digest("one"))], update(digest("old"), digest("two"))),
    "a value that only the apply knows": ([create(spec(id=f"id {UNKNOWN}", a=1))], create(spec(id="id 7", a=1))),
    "an update to such a value": ([update(spec(id="6"), spec(id=UNKNOWN))], update(spec(id="6"), spec(id="7"))),
    "the same update, beside another's edit": (
        [SCALE],
        update(spec(replicas=1, image="b"), spec(replicas=3, image="b")),
    ),
    "the rest of an update": ([update(spec(a=1, b=1), spec(a=2, b=2))], update(spec(a=2, b=1), spec(a=2, b=2))),
    "two steps in one": (
        [update(spec(a=1), spec(a=2)), update(spec(a=2), spec(a=3))],
        update(spec(a=1), spec(a=3)),
    ),
    "confirming a planned address": ([create(spec(a=1))], update(PENDING, {"metadata": {"finalizers": ["f"]}})),
    "taking back a pending address": ([], delete(PENDING)),
    "an interim write": ([], Change("X", {"id": 1}, None, is_interim=True)),
    "a status": ([], update({"status": {"used": 1}}, {"status": {"used": 2}})),
    "a new namespace's uid in a mark": ([], update(marked(f"home={UID}/"), marked(f"home={UID}/{OTHER_UID}"))),
    "a hold that ends later": (
        [update(marked(""), marked("state=held until=2030-01-01T00:00:00Z"))],
        update(marked(f"home={UID}/"), marked(f"home={UID}/ state=held until=2030-01-02T00:00:00Z")),
    ),
    "a deletion after its finalizer has gone": (
        [delete(spec(a=1) | {"metadata": {"finalizers": ["f"]}})],
        delete(spec(a=1)),
    ),
}
REFUSED = {
    "another object": ([create(spec(a=1))], create(spec(a=1), "Y"), "Y would be created, which the plan does not show"),
    "other content": ([create(spec(a=1))], create(spec(a=2)), "other content"),
    "more content": ([create(spec(a=1))], create(spec(a=1, b=1)), "other content"),
    "other content beside an unknown": ([create(spec(id=UNKNOWN, a=1))], create(spec(id="7", a=2)), "other content"),
    "taking over what was to be created": ([create(spec(a=1))], update(spec(a=2), spec(a=1)), "not show: spec.a."),
    "making again what was to be changed": ([SCALE], create(spec(replicas=3)), "would be created"),
    "another value": ([SCALE], update(spec(replicas=1), spec(replicas=4)), "not show: spec.replicas."),
    "from another value": ([SCALE], update(spec(replicas=2), spec(replicas=3)), "since the plan: spec.replicas."),
    "the way back": ([SCALE], update(spec(replicas=3), spec(replicas=1)), "not show: spec.replicas."),
    "one more field": ([SCALE], update(spec(replicas=1, image="b"), spec(replicas=3, image="a")), "spec.image."),
    "a roll of the pods": ([SCALE], update(digest("old"), digest("new")), "tls-digest"),
    "a new key": ([SCALE], update({"data": {"k": "***"}}, {"data": {"k": "*** (new)"}}), "data.k"),
    "a deletion": ([SCALE], delete(spec(a=1)), "would be deleted"),
    "deleting another record": ([delete({"id": 1})], delete({"id": 2}), "no longer what the plan deletes"),
    "a finalizer of an unplanned object": ([], update({}, {"metadata": {"finalizers": ["f"]}}), "its marks"),
    "a NetBox status": ([SCALE], update({}, {"status": "active"}), "not show: status."),
    "a move": ([], update(marked(f"home={UID}/"), marked(f"home={OTHER_UID}/")), "mark.home.system"),
    "people's comments": (
        [update(marked(""), marked("protected=true"))],
        update(marked("", "theirs"), marked("protected=true")),
        "not show: comments.",
    ),
}


@pytest.mark.parametrize(("plan", "write"), ALLOWED.values(), ids=ALLOWED)
def test_allowed(plan, write):
    assert Reviewed(planned_writes(plan)).difference(write) is None


@pytest.mark.parametrize(("plan", "write", "words"), REFUSED.values(), ids=REFUSED)
def test_refused(plan, write, words):
    assert words in Reviewed(planned_writes(plan)).difference(write)


def test_a_plan_holds_no_value_of_a_write():
    writes = planned_writes([create(spec(a="hush")), update(spec(a="hush"), spec(a="hush2")), delete(spec(a="hush"))])
    assert len(writes) == 3 and "hush" not in repr(writes)
