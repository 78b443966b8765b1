"""What would disturb other tests: no definitions, the upstream ones, Clusters, the provider's Lease and webhooks."""

import pytest
import yaml

from ansible_collections.berth.infra.plugins.module_utils._pools.api import CLAIMS, POOLS
from ansible_collections.berth.infra.plugins.module_utils._pools.definitions import RULES
from ansible_collections.berth.infra.plugins.module_utils._pools.serve import claims
from tests.lab.processes import free_port
from tests.support import eventually
from tests.support.pools import (
    GROUP,
    NODES,
    PAUSED,
    Yard,
    ips,
    named,
    ok,
    posts_address,
    provider_lease,
    ready_of,
    stalled,
)

CLAIM = "IPAddressClaim"


@pytest.fixture(scope="module")
def scratch(lab):
    with lab.scratch_cluster(controllers=False) as cluster:
        yield cluster


def test_without_definitions_a_preview_works_and_a_run_names_the_fix(scratch):
    yard = Yard(scratch)
    assert ok(yard.pool(check=True))["changed"] and ok(yard.claim("a", check=True))["changed"]
    (exact,) = POOLS.run(
        yard.context(check=True, exact=True), [{"name": "nodes", "namespace": yard.namespace, **NODES}]
    )
    assert yard.pool()["reason"] == exact.reason == "KindNotInstalled"
    assert [yard.pool(state="absent")["status"], yard.claim("a", state="absent")["status"]] == ["absent"] * 2
    assert yard.info() == POOLS.owned(yard.context()) == CLAIMS.owned(yard.context()) == []


@pytest.fixture(scope="module", params=["v1beta1", "v1beta2"])
def upstream(request, scratch, upstream_crds, tmp_path_factory):
    """The upstream definitions. For v1beta1 they are cut down to that version, as in an older Cluster API."""
    folder = tmp_path_factory.mktemp("crds")
    for path in (upstream_crds / "cluster-api").glob("*.yaml"):
        crd = yaml.load(path.read_text(), yaml.CSafeLoader)
        if request.param == "v1beta1":
            crd["spec"]["versions"] = [v | {"storage": True} for v in crd["spec"]["versions"] if v["name"] == "v1beta1"]
        (folder / path.name).write_text(yaml.dump(crd, Dumper=yaml.CSafeDumper))
    scratch.install_crds([folder, upstream_crds / "ipam-in-cluster"])
    return scratch.account("pools", list(RULES)), request.param


@pytest.fixture
def yard(scratch, upstream):
    made = Yard(scratch, *upstream)
    ok(made.pool())
    return made


def test_the_upstream_schemas_accept_a_whole_life_and_a_rerun_writes_nothing(yard):
    def run():
        ok(yard.pool(addresses=["10.30.0.2-10.30.0.3"], gateway=None, reuse_grace_period=0))
        ok(yard.pool("pods", prefixes=["fd00::/48"], gateway="fd00::1"))
        served = ok(yard.claim(claims=[*named(2), {"name": "block", "pool": "pods"}]))
        return ips(served), yard.serve(CLAIM)["late"].reason

    yard.make_claim("late")
    assert run() == (["10.30.0.2", "10.30.0.3", "fd00::"], "PoolExhausted")
    mark = yard.cluster.mark()
    run()
    assert yard.writes(mark) == []
    ok(yard.claim(claims=[*named(2), {"name": "block"}], state="absent"))
    assert yard.serve(CLAIM)["late"].values["ip"] == "10.30.0.2"
    status = yard.get(CLAIM, "late")["status"]
    assert status["conditions"][0]["status"] == status.get("v1beta2", status)["conditions"][0]["status"] == "True"
    assert ok(yard.pool("pods", state="absent"))["changed"]


@pytest.mark.parametrize("pause", [{"spec": {"paused": True}}, {"metadata": {"annotations": {PAUSED: ""}}}])
def test_a_paused_cluster_stops_its_claims_and_a_missing_one_stops_only_allocation(yard, pause):
    clusters = f"/apis/cluster.x-k8s.io/{yard.version}/namespaces/{yard.namespace}/clusters"
    head = {"apiVersion": f"cluster.x-k8s.io/{yard.version}", "kind": "Cluster"}
    assert yard.claim("a", cluster_name="acme")["reason"] == "ClusterNotFound"
    yard.cluster.post(clusters, head | {"metadata": {"name": "acme"}, "spec": {"paused": False}})
    label = {"cluster.x-k8s.io/cluster-name": "acme"}
    ok(yard.claim(claims=[{"name": "a", "cluster_name": "acme"}, {"name": "b", "labels": label}]))
    assert [label.items() <= each["metadata"]["labels"].items() for each in yard.all("IPAddress").values()] == [0, 1]
    yard.cluster.patch(f"{clusters}/acme", pause)
    yard.make_claim("c", labels=label)
    yard.delete(CLAIM, "a")
    mark = yard.cluster.mark()
    assert [outcome.reason for outcome in yard.serve(CLAIM).values()] == ["ClusterPaused", "Ready", "ClusterPaused"]
    assert yard.writes(mark) == []
    yard.cluster.delete(f"{clusters}/acme")
    assert [outcome.reason for outcome in yard.serve(CLAIM).values()] == ["Absent", "Ready", "ClusterNotFound"]


def test_a_stalled_run_cannot_bring_back_an_address_that_was_released_and_reused(yard):
    """No garbage collector runs here, so removing the stale proposal is up to Berth."""
    meanwhile = [lambda: ok(yard.claim("a")), lambda: ok(yard.claim("a", state="absent")), lambda: ok(yard.claim("c"))]
    with stalled(yard, posts_address, *meanwhile) as slow:
        assert slow.claim("a")["ip"] == "10.30.0.3"
    assert yard.held() == {"a": "10.30.0.3", "c": "10.30.0.2"}


def test_while_the_providers_lease_is_live_only_claims_are_written(yard, monkeypatch):
    monkeypatch.setattr(claims, "PROVIDER_PATIENCE", 0.1)
    ok(yard.claim("old"))
    mark = yard.cluster.mark()
    with provider_lease(yard.cluster):
        result = yard.claim(
            claims=[{"name": "new"}, {"name": "old", "state": "absent"}, {"name": "x", "address": "10.30.0.9"}]
        )
        assert [each["reason"] for each in result["claims"]] == ["ProviderRunning"] * 2 + ["RequestUnsupported"]
        assert {(write.resource, write.subresource) for write in yard.writes(mark)} == {("ipaddressclaims", "")}
    assert ok(yard.claim("new"))["ip"] == "10.30.0.3" and ready_of(yard.get(CLAIM, "new")) == "Ready"


def test_a_dead_webhook_is_named_with_the_way_out(yard):
    hook = {
        "name": f"validation.inclusterippool.{GROUP}",
        "clientConfig": {"url": f"https://127.0.0.1:{free_port()}/"},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": yard.namespace}},
        "rules": [{"apiGroups": [GROUP], "apiVersions": ["*"], "resources": ["inclusterippools"], "operations": ["*"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    yard.cluster.apply(head | {"metadata": {"name": yard.namespace}, "webhooks": [hook]})
    tries = iter(range(1000))
    refused = eventually(lambda: (result := yard.pool(f"p{next(tries)}")).get("failed") and result)
    assert refused["reason"] == "WebhookUnavailable"
    assert "delete capi-ipam-in-cluster-validating-webhook-configuration" in refused["msg"]
    assert yard.claim("a")["ip"] == "10.30.0.2"
