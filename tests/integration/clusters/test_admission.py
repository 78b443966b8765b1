"""Under a real mutating webhook a second run writes nothing, and real drift is still repaired."""

import re
from datetime import timedelta

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube.admission import ADMITTED
from ansible_collections.berth.infra.plugins.module_utils._memcached.kinds import (
    CERTIFICATE,
    ISSUER,
    MEMCACHED,
    STATEFUL_SET,
)
from tests.support import ingress
from tests.support.admission import company_policy, mutating
from tests.support.memcached import READY, Place, cluster_with_kinds
from tests.support.pools import Yard
from tests.support.proxy import Proxy

ONE = {"instances": {"a": {"resources": {"limits": {"memory": "1024Mi", "cpu": "0.5"}}}}}


@pytest.fixture(scope="module")
def cluster(lab):
    with cluster_with_kinds(lab) as scratch:
        yield scratch


@pytest.fixture
def place(cluster, unique):
    made = Place(cluster, unique, backend="native", **ONE)
    with mutating(cluster, unique, company_policy):
        yield made


def pods_come_up(place, name="a"):
    place.set_status(STATEFUL_SET, name, replicas=1, readyReplicas=1, updatedReplicas=1)


def server(place):
    return place.pod_template("a")["spec"]["containers"][1]


def settled(place, **options):
    """The result of a run that must change nothing, and neither may its preview."""
    with place.writing_nothing():
        preview, result = place.run(check=True, **options), place.run(**options)
    assert not preview["changed"] and not result["changed"] and "warnings" not in result
    return result


def test_without_a_policy_no_note_is_written(cluster, unique):
    place = Place(cluster, unique, backend="native", **ONE)
    assert "warnings" not in place.run(tls={})
    assert {write.verb for write in cluster.writes(namespace=unique)} == {"create"}


def test_a_rewritten_cache_is_told_of_once_and_is_then_ready(place):
    (warning,) = place.run()["warnings"]
    assert "spec.template.spec.containers of StatefulSet" in warning
    assert server(place)["image"].startswith("mirror.example.test/")
    pods_come_up(place)
    result = settled(place)
    assert (result["status"], result["image_match"]) == ("ready", True)


def test_an_account_that_only_reads_sees_no_drift_either(place):
    place.run()
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]
    assert not place.run(check=True, kubeconfig=place.cluster.account("reader", rules))["changed"]


def test_drift_in_an_altered_field_is_repaired(place):
    place.run()
    containers = place.pod_template("a")["spec"]["containers"]
    containers[1]["args"] = ["-m", "1"]
    place.patch(STATEFUL_SET, "a", spec={"template": {"spec": {"containers": containers}}})
    assert place.run(check=True)["changed"] and place.run()["changed"]
    assert server(place)["args"][:2] == ["-m", "64"]
    settled(place)


def test_new_options_are_applied_and_one_beside_the_altered_field_rolls_no_pod(place):
    place.run()
    template, more = place.pod_template("a"), {"instances": {"a": ONE["instances"]["a"] | {"replicas": 2}}}
    (diff,) = place.run(**more)["diff"]
    assert "docker.io" not in str(diff) and place.pod_template("a") == template
    settled(place, **more)
    assert place.run(image="docker.io/library/memcached:1.7")["changed"]
    assert server(place)["image"] == "mirror.example.test/library/memcached:1.7"


def test_a_policy_that_comes_later_settles_in_the_run_that_meets_it_and_its_note_goes_with_it(cluster, unique):
    place = Place(cluster, unique, backend="native")
    place.run(instances={"a": {}})
    with mutating(cluster, unique, company_policy):
        place.run(instances={"a": {"replicas": 2}})
        settled(place, instances={"a": {"replicas": 2}})
    assert place.run(instances={"a": {"cache_size": 32}})["changed"]
    assert ADMITTED not in place.get(STATEFUL_SET, "a")["metadata"]["annotations"]


@pytest.mark.parametrize("fault", ["cut", "lose", 403, 500])
def test_a_lost_note_costs_at_most_one_more_write(place, fault):
    with Proxy(place.cluster) as proxy:
        proxy.fail(1, fault, when=lambda request: request.method == "PATCH")
        result = place.run(kubeconfig=proxy.kubeconfig)
        assert result["changed"] and result["status"] == "waiting" and not proxy.pending
    template = place.pod_template("a")
    place.run()
    settled(place)
    assert place.pod_template("a") == template


def test_a_change_of_ca_comes_to_an_end(place):
    tls = {"ca_overlap": "0"}
    place.run(tls=tls)
    place.cluster.delete(f"/api/v1/namespaces/{place.namespace}/secrets/acme-memcached-ca")
    phases = []
    for _ in range(3):
        pods_come_up(place)
        phases.append(place.run(tls=tls)["ca_rotation"])
    assert phases == ["trusting", "retiring", None]
    settled(place, tls=tls)


def test_a_certificate_and_a_memcached_settle(place):
    options = {"backend": "operator", "tls": {"issuer": "company"}, "instances": {"a": {"plain_port": True}}}
    place.create(ISSUER, "company", spec={"selfSigned": {}})
    place.run(**options)
    assert place.get(CERTIFICATE, "a-svc")["spec"]["duration"] == "720h"
    settled(place, **options)
    place.issue("a-svc", timedelta(days=30))
    place.run(**options)
    place.set_status(MEMCACHED, "a", conditions=[READY])
    assert settled(place, **options)["image_match"]


def test_an_ingress_settles_beside_paths_of_others_and_its_host_is_still_repaired(place):
    cluster, path = place.cluster, ingress.path(place.namespace)
    item = ingress.ITEM | {"namespace": place.namespace, "hostname": f"{ingress.HOST}:443"}
    item |= {"ingress_class_name": "nginx", "labels": {"team": "acme"}}

    def run():
        return ingress.ingress(cluster.config(), **item)

    assert "metadata.labels.team, spec.ingressClassName" in run()["warnings"][0]
    assert not run()["changed"]
    (rule,) = cluster.get(path)["spec"]["rules"]
    rule["http"]["paths"].append(rule["http"]["paths"][0] | {"path": "/theirs"})
    cluster.patch(path, {"spec": {"rules": [rule | {"host": "other.example.test"}]}})
    assert run()["changed"] and not run()["changed"]
    assert cluster.get(path)["spec"]["rules"] == [rule]


def test_an_altered_pool_is_never_accepted(management, pool_account):
    def narrow(obj):
        if obj["kind"] == "InClusterIPPool":
            obj["spec"]["addresses"] = ["10.30.0.8/29"]

    with Yard(management, pool_account) as yard, mutating(management, yard.namespace, narrow):
        for _ in range(2):
            result = yard.pool()
            assert result["reason"] == "FieldNotKept" and "did not keep addresses" in result["msg"]


def test_a_whole_tenant_settles_for_the_role_its_saved_plan_and_the_audit(fleet, tmp_path):
    name = fleet.add("acme")
    plan = str(tmp_path / "plan.json")
    with mutating(fleet.management, name, company_policy):
        fleet.run("onboard", "--check", tenant_plan_out=plan)
        fleet.run("onboard", tenant_plan=plan)
        before = fleet.state(name)
        assert fleet.run("onboard").recap[name]["changed"] == 0
        assert fleet.state(name) == before
        assert not fleet.serve(name, check=True)["changed"]
        pods_come_up(Place(fleet.management, name), "sessions")
        audit = fleet.start("audit", audit_report_dir=str(tmp_path)).wait().output
    assert "Tenants audited: 1" in audit and not re.search(f"^\\w+ +{name}", audit, re.MULTILINE), audit
