from datetime import timedelta

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core import durations
from ansible_collections.berth.infra.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._memcached.options import INSTANCE_OPTIONS, OPTIONS, parse
from ansible_collections.berth.infra.plugins.module_utils._memcached.workloads import units
from ansible_collections.berth.infra.plugins.modules.memcached_set import DOCUMENTATION


def spec(**options):
    given = {"name": "acme", "namespace": "acme", "instances": {"a": {}}} | options
    return parse(validate(OPTIONS, given) | {"installation": "default"})


def one(**options):
    return {"instances": {"a": options}}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"instances": {"a" * 53: {}}}, "at most 52"),
        ({"instances": {"My_Cache": {}}}, "lower-case letters"),
        ({"instances": {"1st": {}}}, "start with a letter"),
        ({"instances": {"a": {}, "a ": {}}}, "lists a twice"),
        ({"instances": {}}, "allow_empty"),
        ({"instances": None}, "instances is required"),
        ({"instances": {"a": [1]}}, "instances.a must be a mapping"),
        (one(replicas=0), "instances.a.replicas is 0; use a number from 1 to 32"),
        (one(replicas=33), "from 1 to 32"),
        (one(replica=3), "Did you mean replicas"),
        (one(verify_mode="Require"), "needs TLS"),
        (one(plain_port=False), "leaves no port"),
        (one(cache_size=512, resources={"limits": {"memory": "512Mi"}}), "would be killed"),
        (one(resources={"limits": {"cpu": "lots"}}), "resources.limits.cpu 'lots' is not a quantity"),
        (one(resources={"limits": {"cpu": 1}, "requests": {"cpu": 2}}), "more cpu than its limit"),
        (one(ca_secret="mine") | {"tls": {}}, "needs a server_secret"),
        ({"tls": {"duration": "30d", "renew_before": "720h"}}, "must be shorter"),
        (one(run_as_user=0), "instances.a.run_as_user is 0; use a number from 1"),
        ({"fs_group": -1}, "fs_group is -1"),
        ({"tolerations": ["cache"]}, r"tolerations\[0\] must be a mapping"),
        ({"tolerations": [{"effect": "NoSchedule"}]}, "has no key"),
        ({"tolerations": [{"key": "a", "operator": "Exists", "value": "b"}]}, "Exists ignores"),
        ({"tolerations": [{"key": "a", "tolerationSeconds": 5}]}, "needs effect: NoExecute"),
        ({"tolerations": [{"key": "a", "toleration_seconds": 5}]}, "Did you mean tolerationSeconds"),
        ({"tls": {"issuer": "a", "issuer_kind": "StepIssuer"}}, "set tls.issuer_group too"),
        ({"tls": {"issuer_group": "certmanager.step.sm"}}, "but no issuer"),
        ({"tls": {"with_common_name": True}}, "for a cert-manager issuer"),
        ({"tls": {"duration": "59m"}}, "from 1h"),
        ({"tls": {"renew_before": "4m"}}, "from 5m"),
        ({"tls": {"duration": "1 year"}}, "not a duration"),
        ({"tls": {"ca_duration": "9999999999d"}}, "to 36500d"),
    ],
)
def test_bad_input_names_the_rule_it_breaks(options, said):
    with pytest.raises(InvalidInput, match=said):
        spec(**options)


def test_every_bad_instance_is_named_at_once():
    with pytest.raises(InvalidInput, match=r"My_Cache.*instances\.b\.replicas"):
        spec(instances={"b": {"replicas": 0}, "My_Cache": {}, "good": {}})


def test_the_limits_themselves_are_accepted_and_instances_are_sorted():
    found = spec(instances={"z" * 52: {"replicas": 32}, "a": None}).instances
    assert [(each.name, each.replicas) for each in found] == [("a", 1), ("z" * 52, 32)]


def test_text_from_a_survey_means_the_same_as_typed_values():
    typed = spec(tls={"enabled": True, "duration": "2160h"}, **one(replicas=3, verify_mode="Require"))
    assert (
        spec(tls='{"enabled": "yes", "duration": "90d"}', instances="a: {replicas: '3', verify_mode: require}") == typed
    )


@pytest.mark.parametrize(
    ("top", "own", "wanted"),
    [({"a": "1"}, None, {"a": "1"}), ({"a": "1"}, {}, {}), ({"a": "1"}, {"b": "2"}, {"b": "2"}), ({}, None, {})],
)
def test_a_node_selector_is_inherited_or_replaced_and_never_merged(top, own, wanted):
    assert spec(node_selector=top, **one(node_selector=own)).instances[0].node_selector == wanted


@pytest.mark.parametrize("size", [2, 64, 9932])
def test_memory_fits_the_cache_unless_the_user_sets_it(size):
    resources = spec(**one(cache_size=size)).instances[0].resources
    assert resources["requests"] == resources["limits"]
    assert size < int(resources["limits"]["memory"].removesuffix("Mi")) < size * 1.2 + 100
    own = {"requests": {"memory": "1Gi"}}
    assert spec(**one(cache_size=size, resources=own)).instances[0].resources == own


def test_removal_needs_no_valid_instances():
    assert spec(state="absent", **one(replicas=0)).instances == ()
    assert spec(enabled=False, instances=None).absent == "Disabled"


def test_durations_and_quantities_are_compared_by_value():
    assert durations.duration_text(timedelta(hours=43800), "43800h") == "43800h"
    assert durations.duration_text(timedelta(minutes=90), "2h") == "1h30m0s"
    wanted, stored = {"limits": {"memory": "1024Mi", "cpu": "2"}}, {"limits": {"memory": "1Gi", "cpu": "1"}}
    assert units.resources_as_stored(wanted, stored) == {"limits": {"memory": "1Gi", "cpu": "2"}}


def test_every_key_of_an_instance_is_documented():
    assert [name for name in INSTANCE_OPTIONS if f"C({name})" not in DOCUMENTATION] == []
