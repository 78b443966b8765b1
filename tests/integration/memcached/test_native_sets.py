import json
from datetime import timedelta

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET, SERVICE
from ansible_collections.berth.infra.plugins.module_utils._memcached.api import SETS
from ansible_collections.berth.infra.plugins.module_utils._memcached.kinds import BUDGET, NATIVE_KINDS, STATEFUL_SET
from tests.support.memcached import Place, context_for, outside_certificate
from tests.support.proxy import Proxy

TWO = {"tls": {"enabled": True}, "instances": {"a": {"replicas": 2, "verify_mode": "Require"}, "b": {}}}
SHARED = ["acme-memcached-ca", "acme-memcached-trust"]


def everything(place):
    return [name for kind in (SECRET, *NATIVE_KINDS) for name in place.names(kind)]


def test_a_set_says_how_to_reach_it_and_that_no_pod_has_started(place):
    result = place.run(**TWO)
    assert (result["changed"], result["status"], result["reason"]) == (True, "waiting", "NoPodStarted")
    assert "a: no pod has started" in result["msg"]
    assert result["instances"]["a"] == {
        "status": "waiting",
        "reason": "NoPodStarted",
        "ready_replicas": 0,
        "servers": [f"a-{index}.a.{place.namespace}.svc:11212" for index in (0, 1)],
        "tls_port": 11212,
        "plain_port": None,
        "verify_mode": "Require",
        "server_secret": "cert-a-svc",
        "client_secret": "cert-a-mtls",
        "ca_secret": "acme-memcached-trust",
    }
    assert result["certificates_expire_at"] == f"{place.certificate('cert-a-svc').not_valid_after_utc:%FT%TZ}"
    (read,) = place.info()["sets"]
    assert read["instances"]["a"].items() > result["instances"]["a"].items()
    assert all(read[key] == result[key] for key in ("name", "status", "msg", "backend", "certificates_expire_at"))
    assert place.info(name="other")["sets"] == place.info(part_of="nobody")["sets"] == []


def test_a_second_run_writes_nothing_whatever_the_server_filled_in(place):
    sized = {"resources": {"limits": {"memory": "1024Mi", "cpu": 0.5}}, "plain_port": True}
    options = {"tls": {}, "node_selector": {"disk": "ssd"}, "instances": TWO["instances"] | {"c": sized}}
    assert place.run(**options)["changed"]
    with place.writing_nothing():
        for check in (False, True):
            again = place.run(check=check, **options)
            assert (again["changed"], again["diff"]) == (False, [])


def test_check_mode_plans_in_a_namespace_that_does_not_exist_yet(place, unique):
    mark = place.cluster.mark()
    result = place.run(check=True, namespace=unique, **TWO)
    assert (result["changed"], result["status"], len(result["diff"])) == (True, "waiting", 11)
    assert result["instances"]["b"]["servers"] == [f"b-0.b.{unique}.svc:11212"]
    assert place.cluster.writes(namespace=unique, since=mark) == []


def test_no_key_reaches_the_result_or_the_diff(place):
    shown = json.dumps(place.run(**TWO)) + json.dumps(place.info())
    stored = [value for name in place.names(SECRET) for value in place.get(SECRET, name)["data"].values()]
    shown += json.dumps(place.run(state="absent"))
    assert "PRIVATE KEY" not in shown and not any(value[40:100] in shown for value in stored)


def test_bad_names_fail_before_any_write(place):
    with place.writing_nothing():
        result = place.run(instances={"a" * 53: {}, "My_Cache": {}, "good": {}})
    assert result["failed"] and "at most 52" in result["msg"] and "lower-case" in result["msg"]


def test_what_is_no_longer_wanted_goes_and_what_is_not_the_sets_stays(place):
    place.create(SERVICE, "foreign", spec={"ports": [{"port": 1}]})
    place.run(name="other", instances={"theirs": {}})
    before = everything(place)
    place.run(**TWO)
    place.run(tls={}, instances={"a": {}})
    assert place.names(SECRET) == [*SHARED, "cert-a-svc"]
    assert place.names(STATEFUL_SET) == place.names(BUDGET) == ["a", "theirs"]
    plain = place.run(instances={"a": {}})
    assert (plain["instances"]["a"]["plain_port"], plain["certificates_expire_at"]) == (11211, None)
    assert place.names(SECRET) == [] and "volumes" not in place.pod_template("a")["spec"]
    assert "volumeMounts" not in place.pod_template("a")["spec"]["containers"][0]
    assert not place.run(instances={"a": {}})["changed"]
    disabled = place.run(enabled=False, instances={"a": {}, "theirs": {}, "foreign": {}})
    assert (disabled["status"], disabled["reason"], disabled["image_match"]) == ("absent", "Disabled", True)
    assert everything(place) == before


def test_an_empty_set_prunes_only_with_allow_empty(place):
    place.run(**TWO)
    assert place.run(instances={})["failed"] and place.names(STATEFUL_SET) == ["a", "b"]
    assert place.run(instances={}, allow_empty=True)["status"] == "ready"
    assert everything(place) == []


def test_all_failures_are_reported_together_and_stop_no_other_instance(place):
    place.create(SERVICE, "taken", spec={"ports": [{"port": 1}]})
    refused = {"resources": {"limits": {"no-such-resource": 1}}}
    result = place.run(tls={}, instances={"a": {}, "refused": refused, "taken": {}, "z": {}})
    reasons = {name: each["reason"] for name, each in result["instances"].items()}
    assert reasons == {"a": "NoPodStarted", "refused": "Rejected", "taken": "NotOwned", "z": "NoPodStarted"}
    assert result["failed"] and result["msg"].startswith("refused: ") and "adopt: true" in result["msg"]
    assert place.names(STATEFUL_SET) == ["a", "z"] and "cert-taken-svc" not in place.names(SECRET)


def test_one_ready_instance_hides_no_other_and_a_new_image_matches_only_once_it_runs(place):
    def ready(name):
        place.set_status(STATEFUL_SET, name, replicas=1, readyReplicas=1, updatedReplicas=1)

    instances = {"a": {}, "b": {}}
    place.run(instances=instances)
    ready("a")
    result = place.run(instances=instances)
    assert (result["status"], result["image_match"], result["msg"][:3]) == ("waiting", False, "b: ")
    ready("b")
    assert place.run(instances=instances)["image_match"]
    for check in (True, False, False):
        result = place.run(check=check, instances=instances, image="registry.example.test/memcached:2")
        assert (result["reason"], result["image_match"]) == ("PodsStarting", False)


def test_the_users_own_secret_is_waited_for_and_rolls_the_pods_once_when_replaced(place):
    own = {"instances": {"a": {"server_secret": "mine"}}}
    assert place.run(**own)["reason"] == "SecretMissing" and everything(place) == []
    place.put_secret("mine", {"tls.crt": b"x"})
    assert "has no tls.key" in place.run(**own)["msg"]
    for generation in (1, 2):
        place.put_secret("mine", outside_certificate(["a"], timedelta(days=1)))
        assert [place.run(**own)["changed"] for _ in range(2)] == [True, False]
        assert place.get(STATEFUL_SET, "a")["metadata"]["generation"] == generation
    place.run(state="absent")
    assert everything(place) == ["mine"]


def test_a_workload_left_by_infra_operator_is_adopted_in_place(place):
    labels = {"app": "a", "service": "a", "cr": "a", "owner": "infra-operator"}
    container = {"name": "memcached", "image": "old", "command": ["/usr/bin/dumb-init"], "env": [{"name": "POD_IPS"}]}
    pod = {"containers": [container], "volumes": [{"name": "config-data", "configMap": {"name": "a-config-data"}}]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"serviceName": "a", "selector": {"matchLabels": labels}, "template": template}
    before = place.create(STATEFUL_SET, "a", spec=spec)
    ports = [{"name": "memcached-tls", "port": 11212}]
    place.create(SERVICE, "a", spec={"clusterIP": "None", "selector": {"app": "a", "service": "a"}, "ports": ports})
    with place.writing_nothing():
        assert place.run(instances={"a": {}})["reason"] == "NotOwned"
    adopted = place.run(instances={"a": {}}, adopt=True)
    assert adopted["status"] == "waiting", adopted["msg"]
    after = place.get(STATEFUL_SET, "a")
    assert (after["metadata"]["uid"], after["spec"]["selector"]) == (before["metadata"]["uid"], spec["selector"])
    assert "dumb-init" not in str(after["spec"]) and "config-data" not in str(after["spec"])
    assert not place.run(instances={"a": {}})["changed"]


@pytest.mark.parametrize("writes", [1, 3, 99])
def test_offboarding_finds_a_set_by_its_marks_even_half_made(place, unique, writes):
    with Proxy(place.cluster) as proxy:
        proxy.before = lambda request: 403 if request.is_write and len(proxy.writes) > writes else None
        place.run(kubeconfig=proxy.kubeconfig, installation=unique, part_of="tenant", **TWO)
    context = context_for(place.kubeconfig, installation=unique)
    (found,) = SETS.owned(context)
    assert (found.tenant, found.namespace, found.name) == ("tenant", place.namespace, "acme")
    assert [outcome.status for outcome in SETS.serve(context, [found.removal])] == ["absent"]
    assert everything(place) == SETS.owned(context) == []


def test_a_task_that_names_no_tenant_leaves_new_objects_with_the_sets_tenant(place):
    place.run(part_of="tenant", instances={"a": {}})
    place.run(instances={"b": {}})
    assert place.get(STATEFUL_SET, "b")["metadata"]["labels"]["berth.infra/tenant"] == "tenant"


def test_reads_do_not_grow_with_the_fleet_and_results_stay_small(management, unique):
    places = [Place(management, f"{unique}-{index}") for index in range(12)]
    reads = []
    try:
        with Proxy(management) as proxy:
            for some in (places[:6], places[6:], places):
                proxy.clear()
                sets = [{"namespace": each.namespace} for each in some]
                options = {"installation": unique, "backend": "native", "tls": {}, "instances": {"sessions": {}}}
                result = places[0].run(kubeconfig=proxy.kubeconfig, sets=sets, **options)
                reads.append(len(proxy.requests) - len(proxy.writes))
            assert proxy.writes == []
        assert reads[2] <= 8 and max(reads) <= 16
        assert len(json.dumps(result["sets"])) < 700 * len(places)
    finally:
        for each in places:
            management.remove_namespace(each.namespace)
