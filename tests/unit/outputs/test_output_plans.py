"""What is published for a value, and the write that a ConfigMap needs."""

from datetime import date

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError, InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._core.kube.merge import merged
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._outputs.plan import plan, report
from ansible_collections.berth.infra.plugins.module_utils._outputs.spec import OPTIONS, parse

BEING_DELETED = {"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z", "finalizers": ["example.test/hold"]}}


def spec_of(**options):
    item = {"name": "acme", "namespace": "acme", "part_of": "acme", **options}
    return parse(validate(OPTIONS, item) | {"installation": "default"})


def stored(**values):
    [write] = plan(spec_of(values=values), {})
    return write.predicted


@pytest.mark.parametrize(
    ("value", "text"),
    [
        *((text, text) for text in ("", " a\r\nb\n", "007", "1.30", "yes", "[a]", "{{ a }}", "Zoë", "token=none")),
        ("ssh://git@example.test:22/a@b", "ssh://git@example.test:22/a@b"),
        (None, ""),
        (0, "0"),
        (False, "false"),
        ([], "[]"),
        (["10.0.0.0/8", 1, True, None], '["10.0.0.0/8",1,true,null]'),
        ({"b": ["ë"], 1: {}}, '{"1":{},"b":["ë"]}'),
    ],
)
def test_text_stays_text_and_the_rest_is_json(value, text):
    assert spec_of(values={"a": value}).values == {"a": text}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "values is required"),
        ({"values": ["a"]}, "values must be a mapping"),
        ({"values": {"version": 1.30}}, "The output version must be text, not a float. Put it in quotes."),
        ({"values": {"days": [date(2030, 1, 1)]}}, "The output days must be text, not a date. Put it in quotes."),
        ({"values": {"a": {True: 1}}}, "The output a has a key that must be text, not a bool. Put it in quotes."),
        ({"values": {"a": "\ud800"}}, "not valid Unicode"),
        *(({"values": {name: 1}}, "is not valid") for name in ("", "a b", "_a", "a.", "example.com/a", "ë", "a" * 64)),
        ({"keep": ["a b"]}, "is not valid"),
        ({"values": {"managed-by": "us"}}, "Argo CD's own"),
        ({"values": {f"n{number}": 1 for number in range(201)}}, "201 outputs; the limit is 200"),
        ({"values": {"a": "x", "b": "ë" * 32768}}, "the limit is 65,536. The largest is b."),
        ({"values": {"key": ["-----BEGIN EC PRIVATE KEY-----\nhunter2"]}}, "The output key holds a private key"),
        ({"values": {"db": "postgres://app:hunter2@db/app"}}, "The output db holds a URL with a password"),
    ],
)
def test_what_cannot_be_published_is_refused_without_quoting_it(options, message):
    with pytest.raises(InvalidInput) as refusal:
        spec_of(**options)
    assert message in refusal.value.msg and "hunter2" not in refusal.value.msg


def test_a_host_name_that_no_config_map_can_have_gets_a_name_of_its_own():
    names = [spec_of(name=name, values={}).ref.name for name in ("a.b-c", "A_b", "a_b")]
    assert names == ["a.b-c-outputs", "a-b-08eb65ad-outputs", "a-b-648fa9b3-outputs"]


@pytest.mark.parametrize(
    ("options", "writes", "values"),
    [
        ({"values": {"a": 1, "b": ""}}, [], {"a": "1", "b": ""}),
        ({"values": {"a": 2, "b": ""}}, ["patch"], {"a": "2", "b": ""}),
        ({"values": {"a": "", "b": ""}}, ["patch"], {"a": "", "b": ""}),
        ({"values": {"a": 1}}, ["patch"], {"a": "1"}),
        ({"values": {}}, ["patch"], {}),
        ({"keep": ["a", "b"]}, [], {"a": "1", "b": ""}),
        ({"keep": ["a", "b", "never"]}, [], {"a": "1", "b": ""}),
        ({"keep": ["a"]}, ["patch"], {"a": "1"}),
        ({"values": {"a": 2, "c": 3}, "keep": ["a", "c"]}, ["patch"], {"a": "1", "c": "3"}),
    ],
)
def test_dropped_names_go_and_kept_ones_and_other_peoples_stay(options, writes, values):
    spec = spec_of(**options)
    live = {spec.ref: merged(stored(a=1, b=""), {"data": {"theirs": "x"}})}
    planned = plan(spec, live)
    live |= {write.ref: write.predicted for write in planned}
    assert [write.verb for write in planned] == writes
    assert live[spec.ref]["data"] == values | {"theirs": "x"}
    assert report(spec, live).values["values"] == values
    assert plan(spec, live) == []


@pytest.mark.parametrize("metadata", [{"labels": None}, {"labels": {"berth.infra/tenant": "globex"}}])
def test_a_foreign_config_map_is_neither_changed_nor_removed(metadata):
    spec = spec_of(keep=["a"])
    live = {spec.ref: merged(stored(a=1), {"metadata": metadata})}
    with pytest.raises(BerthError) as refusal:
        plan(spec, live)
    assert refusal.value.reason == "NotOwned"
    assert plan(spec_of(state="absent"), live) == []
    assert [write.verb for write in plan(spec_of(keep=["a"], adopt=True), live)] == ["patch"]


def test_a_config_map_that_a_finalizer_holds_is_not_absent():
    spec = spec_of(state="absent")
    outcome = report(spec, {spec.ref: merged(stored(a=1), BEING_DELETED)})
    assert (outcome.status, outcome.reason) == ("waiting", "Terminating")
